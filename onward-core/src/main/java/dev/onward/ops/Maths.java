package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import java.util.List;
import java.util.function.UnaryOperator;

/** Scalar functions that are written in terms of the primitive ones. */
public final class Maths {
    /** Beyond this, {@code x * x + 1} is {@code x * x} even in 64 bits. */
    private static final double LARGE = 0x1p28;

    private Maths() {}

    /** The least value of a type, which for a float is minus infinity. */
    public static Expr lowest(ElementType type) {
        if (type.isFloat()) {
            return Expr.of(Scalar.of(type), Double.NEGATIVE_INFINITY);
        }
        return Expr.literal(Scalar.of(type), type.isInteger() && !type.isUnsigned() ? -1L << (type.bits() - 1) : 0);
    }

    /** The greatest value of a type, which for a float is infinity. */
    public static Expr highest(ElementType type) {
        if (type.isFloat()) {
            return lowest(type).neg();
        }
        return type.isUnsigned()
                ? Expr.literal(Scalar.of(type), -1L >>> (64 - type.bits()))
                : lowest(type).not();
    }

    /** Applies a function of floats. An integer goes through 64 bits and is truncated again. */
    public static Expr inFloats(Expr x, UnaryOperator<Expr> function) {
        return x.type().isFloat()
                ? function.apply(x)
                : function.apply(x.to(Scalar.F64)).to(x.type());
    }

    /** Zeros and NaN stay as they are. */
    public static Expr sign(Expr x) {
        return x.gt(0).select(x.constant(1), x.lt(0).select(x.constant(-1), x));
    }

    /** Integers truncate, and fail the call for a divisor of zero. */
    public static Expr divide(GraphBuilder g, Expr a, Expr b) {
        return nonZero(g, b, a.div(b));
    }

    /** The remainder with the dividend's sign, as in C. */
    public static Expr remainder(GraphBuilder g, Expr a, Expr b) {
        return nonZero(g, b, a.rem(b));
    }

    /** The remainder with the divisor's sign, as in Python. */
    public static Expr modulo(GraphBuilder g, Expr a, Expr b) {
        Expr rest = a.rem(b);
        Expr opposite = rest.lt(0).and(b.gt(0)).or(rest.gt(0).and(b.lt(0)));
        return nonZero(g, b, opposite.select(rest.add(b), rest));
    }

    private static Expr nonZero(GraphBuilder g, Expr divisor, Expr result) {
        return result.type().isFloat() ? result : g.checked(divisor.ne(0), result, "integer division by zero");
    }

    /** A power of the base's type, whatever the exponent's. Integer powers of integers are exact, or wrap. */
    public static Expr power(Expr base, Expr exponent) {
        if (exponent.isLiteral()) {
            double value = Scalar.F64.decode(exponent.to(Scalar.F64).bits());
            if (value == 1 || value == 2 || value == 3) {
                return value == 1
                        ? base
                        : value == 2 ? base.mul(base) : base.mul(base).mul(base);
            }
        }
        if (base.type().isInteger() && exponent.type().isInteger()) {
            return integerPower(base, exponent);
        }
        boolean fits = exponent.type() == base.type()
                || (exponent.isLiteral() && base.type().isFloat());
        Scalar type = fits ? base.type() : Scalar.F64;
        return base.to(type).pow(exponent.to(type)).to(base.type());
    }

    /** By repeated squaring. A negative exponent truncates to zero, unless the base is 1 or -1. */
    private static Expr integerPower(Expr base, Expr exponent) {
        Expr product = Fold.serial(
                        Dim.list(exponent.type().isWide() ? 64 : 32),
                        List.of(base.constant(1), base, exponent.abs()),
                        (_, state) -> List.of(
                                state.get(2)
                                        .and(1)
                                        .eq(0)
                                        .select(state.get(0), state.get(0).mul(state.get(1))),
                                state.get(1).mul(state.get(1)),
                                state.get(2).shr(1)))
                .getFirst();
        return exponent.lt(0).and(base.abs().ne(1)).select(base.constant(0), product);
    }

    public static Expr asin(Expr x) {
        return x.atan2(otherLeg(x));
    }

    public static Expr acos(Expr x) {
        return otherLeg(x).atan2(x);
    }

    /** {@code sqrt(1 - x * x)}, without cancellation near 1. */
    private static Expr otherLeg(Expr x) {
        return x.constant(1).sub(x).mul(x.add(1)).sqrt();
    }

    public static Expr atan(Expr x) {
        return x.atan2(x.constant(1));
    }

    public static Expr sinh(Expr x) {
        Expr small = x.expm1().sub(x.neg().expm1()).mul(0.5);
        return x.abs().lt(40).select(small, sign(x).mul(cosh(x)));
    }

    /** Squaring {@code exp(x / 2)} overflows only where the result does. */
    public static Expr cosh(Expr x) {
        Expr root = x.abs().mul(0.5).exp();
        return root.mul(0.5).mul(root).add(x.constant(0.5).div(root).div(root));
    }

    public static Expr asinh(Expr x) {
        Expr size = x.abs();
        Expr square = size.mul(size);
        Expr small = size.add(square.div(square.add(1).sqrt().add(1))).log1p();
        return sign(x).mul(size.gt(LARGE).select(size.log().add(Math.log(2)), small));
    }

    public static Expr acosh(Expr x) {
        Expr excess = x.sub(1);
        Expr small = excess.add(excess.sqrt().mul(x.add(1).sqrt())).log1p();
        return x.gt(LARGE).select(x.log().add(Math.log(2)), small);
    }

    public static Expr atanh(Expr x) {
        return x.log1p().sub(x.neg().log1p()).mul(0.5);
    }

    /** The nearest whole number, with halves going away from zero. */
    public static Expr roundAwayFromZero(Expr x) {
        return x.sub(x.trunc()).abs().ge(0.5).select(x.trunc().add(sign(x)), x.trunc());
    }

    /** Exact for powers of two, which pyramids of features rely on when they round it down. */
    public static Expr log2(Expr x) {
        return x.to(Scalar.F64).log().div(Math.log(2)).to(x.type());
    }
}
