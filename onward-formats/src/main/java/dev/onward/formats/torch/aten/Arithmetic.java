package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ops.Extents;
import dev.onward.ops.Maths;
import java.util.function.BinaryOperator;

/** Arithmetic that stays in the algebra of sizes where its operands live there, so that shapes can be compared. */
final class Arithmetic {
    private Arithmetic() {}

    private static boolean areSizes(Expr a, Expr b) {
        return a.type() == I64 && a.isHost() && b.isHost() && isModest(a) && isModest(b);
    }

    /** Scripts use the largest integer for "no limit", which the algebra would overflow on. */
    private static boolean isModest(Expr value) {
        return !value.isLiteral() || (value.bits() < 1L << 40 && value.bits() > -(1L << 40));
    }

    private static Expr either(Expr a, Expr b, BinaryOperator<Dim> ofSizes, BinaryOperator<Expr> ofNumbers) {
        return areSizes(a, b) && !(a.isLiteral() && b.isLiteral())
                ? ofSizes.apply(Dim.of(a), Dim.of(b)).to(I64)
                : ofNumbers.apply(a, b);
    }

    static Expr add(Expr a, Expr b) {
        return a.type() == Scalar.BOOL ? a.or(b) : either(a, b, Dim::plus, Expr::add);
    }

    static Expr subtract(Expr a, Expr b) {
        return either(a, b, Dim::minus, Expr::sub);
    }

    static Expr multiply(Expr a, Expr b) {
        return a.type() == Scalar.BOOL ? a.and(b) : either(a, b, Dim::times, Expr::mul);
    }

    static Expr min(Expr a, Expr b) {
        if (a.type() == I64 && a.isLiteral() && a.bits() == Long.MAX_VALUE) {
            return b;
        }
        return a.type() == Scalar.BOOL ? a.and(b) : either(a, b, Dim::min, Expr::min);
    }

    static Expr max(Expr a, Expr b) {
        return a.type() == Scalar.BOOL ? a.or(b) : either(a, b, Dim::max, Expr::max);
    }

    private static boolean dividesSizes(GraphBuilder g, Expr a, Expr b) {
        if (!areSizes(a, b)
                || !Extents.isOfSizes(Dim.of(b))
                || Dim.of(b).range().max() <= 0) {
            return false;
        }
        g.check(Dim.ZERO.lt(Dim.of(b)), "expected a divisor above 0, but found %s", Dim.of(b));
        return true;
    }

    static Expr floorDivide(GraphBuilder g, Expr a, Expr b) {
        if (dividesSizes(g, a, b)) {
            return Dim.of(a).floorDiv(Dim.of(b)).to(I64);
        }
        Expr whole = Maths.divide(g, a.sub(Maths.modulo(g, a, b)), b);
        return a.type().isFloat() ? b.eq(0).select(a.div(b), whole.round()) : whole;
    }

    static Expr truncatingDivide(GraphBuilder g, Expr a, Expr b) {
        if (areSizes(a, b) && Dim.ZERO.isAtMost(Dim.of(a)) && dividesSizes(g, a, b)) {
            return Dim.of(a).floorDiv(Dim.of(b)).to(I64);
        }
        return a.type().isFloat() ? a.div(b).trunc() : Maths.divide(g, a, b);
    }

    static Expr modulo(GraphBuilder g, Expr a, Expr b) {
        return dividesSizes(g, a, b) ? Dim.of(a).mod(Dim.of(b)).to(I64) : Maths.modulo(g, a, b);
    }
}
