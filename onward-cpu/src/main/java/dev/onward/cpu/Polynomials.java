package dev.onward.cpu;

import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import org.jspecify.annotations.Nullable;

/**
 * Exp, tanh and erf of a float, from operations that round alike in scalars and vectors and in every JIT tier. The
 * coefficients are minimax fits whose own error is below a tenth of an ulp, or for erf(x) + 1 below an ulp of 1.
 */
record Polynomials(Code code) {
    private static final float LOG2_E = 1.442695f;
    private static final float LN2_HIGH = 0.6933594f;
    private static final float LN2_LOW = -2.1219444E-4f;

    /** Adding this rounds a float to an integer, which is then in the low bits. */
    private static final float ROUNDER = 0x1.8p23f;

    private static final int MANTISSA_BITS = 23;
    private static final int EXPONENT_BIAS = 127;

    /** e^r for |r| up to ln(2)/2. */
    private static final float[] EXP = {0.0013814558f, 0.008368736f, 0.04166839f, 0.16666521f, 0.49999994f, 1, 1};

    /** (tanh(x)/x - 1) / s in s = x^2, for |x| up to 0.625. */
    private static final float[] TANH = {-0.005717037f, 0.020650579f, -0.053743497f, 0.13331491f, -0.33333284f};

    /** erf(x)/x - 1 in x^2, for |x| up to 1. */
    private static final float[] ERF = {
        7.889119E-5f, -8.020841E-4f, 0.005189535f, -0.026854444f, 0.112836f, -0.37612626f, 0.12837917f
    };

    /** ln(erfc(1 + t)), for t from 0 to 3. */
    private static final float[] LOG_ERFC = {
        1.8557489E-4f, -0.0018261664f, 0.009890896f, -0.04150069f, -0.8431183f, -2.6389668f, -1.8496056f
    };

    /** log2(erfc(x)) / x, for x from 0 to 4, and closest where erfc is large. */
    private static final float[] LOG2_ERFC = {
        1.0021396E-4f, -4.6153434E-4f, -0.002302316f, 0.029452588f, -0.1489637f, -0.91832864f, -1.6279137f
    };

    /** -(2^r) for |r| up to 1/2. */
    private static final float[] MINUS_EXP2 = {
        -0.0013264739f, -0.009671517f, -0.055507336f, -0.24022242f, -0.693147f, -1
    };

    static boolean covers(Prim prim, Scalar type) {
        return type == Scalar.F32 && (prim == Prim.EXP || prim == Prim.TANH || prim == Prim.ERF);
    }

    Formula apply(Prim prim, Formula operand) {
        Formula x = code.reusable(operand);
        return prim == Prim.EXP ? exp(x) : prim == Prim.TANH ? tanh(x) : erf(x);
    }

    private static Formula horner(Formula x, float[] coefficients) {
        Formula sum = Formula.of(coefficients[0]);
        for (int i = 1; i < coefficients.length; i++) {
            sum = sum.fma(x, Formula.of(coefficients[i]));
        }
        return sum;
    }

    /** A power of e as {@code fraction} times 2 to an integer, which is in the low bits of {@code exponent}. */
    private record Split(Formula fraction, Formula exponent) {}

    /** With the fraction multiplied by {@code scale}, a power of two. */
    private Split split(Formula x, float scale) {
        float[] coefficients = new float[EXP.length];
        for (int i = 0; i < EXP.length; i++) {
            coefficients[i] = scale * EXP[i];
        }
        Formula rounded = code.let(x.fma(Formula.of(LOG2_E), Formula.of(ROUNDER)));
        Formula whole = code.let(rounded.sub(Formula.of(ROUNDER)));
        Formula rest = code.let(whole.fma(Formula.of(-LN2_LOW), whole.fma(Formula.of(-LN2_HIGH), x)));
        return new Split(horner(rest, coefficients), rounded.bitcast(Scalar.I32));
    }

    private static Formula powerOfTwo(Formula exponent) {
        return powerOfTwo(exponent, 0);
    }

    private static Formula powerOfTwo(Formula exponent, int more) {
        return exponent.add(EXPONENT_BIAS + more)
                .with(Prim.SHL, Formula.of(MANTISSA_BITS))
                .bitcast(Scalar.F32);
    }

    /** Scales in two steps, so that results overflow and turn subnormal where they should. */
    private Formula exp(Formula x) {
        // Zeros are chosen rather than computed, as underflow is slow on some processors and masks cause a lot of it.
        Formula vanishes = code.let(x.lt(Formula.of(-104f)));
        Split split = split(code.let(vanishes.select(Formula.of(0f), x.with(Prim.MIN, Formula.of(89f)))), 1);
        Formula exponent = code.let(split.exponent.sub(Formula.of(Float.floatToRawIntBits(ROUNDER))));
        Formula half = code.let(exponent.with(Prim.SHR, Formula.of(1)));
        return vanishes.select(
                Formula.of(0f), split.fraction.mul(powerOfTwo(half)).mul(powerOfTwo(exponent.sub(half))));
    }

    /** The exp or erf to which an operation adds 1, as in a sigmoid or a GELU. */
    static Formula.@Nullable Operation plusOne(Formula.Operation sum) {
        int one = sum.prim() == Prim.ADD ? sum.operands().indexOf(Formula.of(1f)) : -1;
        return one >= 0
                        && sum.operands().get(1 - one) instanceof Formula.Operation term
                        && (term.prim() == Prim.EXP || term.prim() == Prim.ERF)
                ? term
                : null;
    }

    Formula applyPlusOne(Prim prim, Formula operand) {
        return prim == Prim.EXP ? expPlusOne(operand) : erfPlusOne(code.reusable(operand));
    }

    /** Within two ulps of 1. Beside 1, a small erf needs no polynomial of its own. */
    private Formula erfPlusOne(Formula x) {
        Formula size = code.let(x.unary(Prim.ABS).with(Prim.MIN, Formula.of(4f)));
        Formula slope = code.let(horner(size, LOG2_ERFC));
        Formula rounded = code.let(slope.fma(size, Formula.of(ROUNDER + EXPONENT_BIAS)));
        Formula rest =
                code.let(slope.fma(size, Formula.of(ROUNDER + EXPONENT_BIAS).sub(rounded)));
        Formula power = rounded.bitcast(Scalar.I32)
                .with(Prim.SHL, Formula.of(MANTISSA_BITS))
                .bitcast(Scalar.F32);
        return withSignOf(x, horner(rest, MINUS_EXP2).fma(power, Formula.of(1f)))
                .add(1);
    }

    /** The same bits as {@link #exp} and an addition give. Beside 1, tiny powers need no care. */
    private Formula expPlusOne(Formula x) {
        Split split = split(code.let(x.with(Prim.MAX, Formula.of(-80f)).with(Prim.MIN, Formula.of(89f))), 2);
        return split.fraction.fma(powerOfTwo(split.exponent, -1), Formula.of(1f));
    }

    /** The power of e for a score's distance below the largest. What is far too small to matter beside 1 is 0. */
    Formula weight(Formula distance) {
        Formula x = code.let(distance);
        Formula vanishes = code.let(x.lt(Formula.of(-69f)));
        return vanishes.select(Formula.of(0f), moderateExp(vanishes.select(Formula.of(0f), x)));
    }

    /** For powers that are known to be normal floats. */
    private Formula moderateExp(Formula x) {
        Split split = split(code.reusable(x), 1);
        return split.fraction.mul(powerOfTwo(split.exponent));
    }

    private Formula tanh(Formula x) {
        Formula size = code.let(x.unary(Prim.ABS).with(Prim.MIN, Formula.of(10f)));
        Formula square = code.let(size.mul(size));
        Formula near = horner(square, TANH).mul(square).fma(size, size);
        Formula far = Formula.of(1f)
                .sub(Formula.of(2f).with(Prim.DIV, moderateExp(size.add(size)).add(1)));
        return withSignOf(x, size.lt(Formula.of(0.625f)).select(near, far));
    }

    private Formula erf(Formula x) {
        Formula size = code.let(x.unary(Prim.ABS).with(Prim.MIN, Formula.of(4f)));
        Formula near = horner(code.let(size.mul(size)), ERF).fma(size, size);
        Formula far = Formula.of(1f).sub(moderateExp(horner(code.let(size.sub(Formula.of(1f))), LOG_ERFC)));
        return withSignOf(x, size.lt(Formula.of(1f)).select(near, far));
    }

    static Formula withSignOf(Formula x, Formula size) {
        Formula sign = x.bitcast(Scalar.I32).with(Prim.AND, Formula.of(Integer.MIN_VALUE));
        return size.bitcast(Scalar.I32).with(Prim.OR, sign).bitcast(Scalar.F32);
    }
}
