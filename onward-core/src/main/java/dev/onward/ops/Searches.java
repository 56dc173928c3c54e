package dev.onward.ops;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.Function;

/** Binary search inside an expression. */
public final class Searches {
    private Searches() {}

    /** The number of bits of a size that is not negative: 0 for 0, 3 for 4 to 7. */
    static Dim bitLength(Dim size) {
        Expr exponent = size.to(F64).bitcast(I64).shr(52).sub(1022);
        return size.isHost()
                ? Dim.of(exponent).max(0).min(Integer.SIZE - 1)
                : Dim.clamped(exponent, Dim.of(Integer.SIZE));
    }

    /** How many positions satisfy a test that holds for a leading part of the range, as a 32-bit integer. */
    public static Expr leading(Dim length, Function<Dim, Expr> holds) {
        List<Expr> bounds = List.of(Expr.of(I32, 0), length.to(I32));
        return Fold.serial(List.of(bitLength(length)), bounds, (_, range) -> {
                    Expr low = range.get(0);
                    Expr high = range.get(1);
                    Expr middle = middle(low, high);
                    Expr onward = low.lt(high).and(holds.apply(Dim.clamped(middle, length)));
                    return List.of(onward.select(middle.add(1), low), onward.select(high, middle));
                })
                .getFirst();
    }

    static Expr middle(Expr low, Expr high) {
        return low.add(high.sub(low).shr(1));
    }

    /** The position of a value in a vector that is in the order of {@link Sorts#less}, or -1. NaN equals NaN. */
    public static Expr find(Val sorted, Expr value) {
        Dim length = sorted.dim(0);
        Expr position = leading(length, i -> Sorts.less(sorted.at(i), value));
        Expr found = Expr.when(
                position.lt(length.to(I32)),
                () -> Sorts.less(value, sorted.at(Dim.clamped(position, length)))
                        .not(),
                () -> Expr.FALSE);
        return found.select(position, position.constant(-1));
    }
}
