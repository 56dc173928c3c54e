package dev.onward.ops;

import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import java.util.List;
import java.util.function.Function;

/**
 * What a sort moves and compares: an entry for each position of a row, with that position in its low 32 bits. Ties go
 * by position, so no two entries of a row are equal.
 */
interface Ranks {
    Scalar type();

    /** The entry at an index, whose last axis runs along a row. */
    Expr entry(List<Dim> index);

    Expr precedes(List<Dim> row, Expr a, Expr b);

    /** Entries that are only positions, below {@code length}, and are looked up for each comparison. */
    static Ranks of(Dim length, Sorts.Order order) {
        return new Positions(length, order);
    }

    /** The order of {@link Sorts#less}, or its reverse. A key of up to 32 bits travels in its entry. */
    static Ranks byKey(List<Dim> shape, Function<List<Dim>, Expr> key, boolean descending) {
        Scalar type = key.apply(Axes.over(shape).index()).type();
        if (type == Scalar.F32 || type == I32) {
            Function<List<Dim>, Expr> bits = key.andThen(Ranks::ordinal);
            return new Packed(descending ? bits.andThen(Expr::not) : bits);
        }
        return of(
                shape.getLast(),
                (row, a, b) -> Sorts.less(
                        key.apply(Tuples.appended(row, descending ? b : a)),
                        key.apply(Tuples.appended(row, descending ? a : b))));
    }

    /** A 32-bit integer in the order of its key. Both zeros are alike, and so are all NaNs. */
    private static Expr ordinal(Expr key) {
        if (key.type() == I32) {
            return key;
        }
        Expr bits = key.bitcast(I32);
        Expr size = bits.and(Integer.MAX_VALUE);
        return key.isNaN().select(Expr.of(I32, Integer.MAX_VALUE), bits.lt(0).select(size.neg(), size));
    }

    record Packed(Function<List<Dim>, Expr> ordinal) implements Ranks {
        @Override
        public Scalar type() {
            return I64;
        }

        @Override
        public Expr entry(List<Dim> index) {
            return ordinal.apply(index)
                    .to(I64)
                    .shl(Integer.SIZE)
                    .or(index.getLast().to(I64));
        }

        @Override
        public Expr precedes(List<Dim> row, Expr a, Expr b) {
            return a.lt(b);
        }
    }

    record Positions(Dim length, Sorts.Order order) implements Ranks {
        @Override
        public Scalar type() {
            return I32;
        }

        @Override
        public Expr entry(List<Dim> index) {
            return index.getLast().to(I32);
        }

        @Override
        public Expr precedes(List<Dim> row, Expr a, Expr b) {
            return a.lt(b).xor(order.before(row, Dim.clamped(a.max(b), length), Dim.clamped(a.min(b), length)));
        }
    }
}
