package dev.onward.cpu;

import org.jspecify.annotations.Nullable;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import static dev.onward.cpu.Formula.of;

/**
 * Exp, tanh and erf of a float, from operations that round alike in scalars and vectors and in every JIT tier. The
 * coefficients are minimax fits whose own error is below a tenth of an ulp.
 */
record Polynomials(Code code) {
    private static final float LOG2_E = 1.44269504f;
    private static final float LN2_HIGH = 0.693359375f;
    private static final float LN2_LOW = -2.12194440e-4f;

    /** Adding this rounds a float to an integer, which is then in the low bits. */
    private static final float ROUNDER = 0x1.8p23f;

    private static final int MANTISSA_BITS = 23;
    private static final int EXPONENT_BIAS = 127;

    /** e^r for |r| up to ln(2)/2. */
    private static final float[] EXP = {0.0013814558f, 0.00836873613f, 0.041668389f, 0.166665211f, 0.49999994f, 1, 1};

    /** (tanh(x)/x - 1) / s in s = x^2, for |x| up to 0.625. */
    private static final float[] TANH = {-0.00571703678f, 0.0206505787f, -0.0537434965f, 0.133314908f, -0.333332837f};

    /** erf(x)/x - 1 in x^2, for |x| up to 1. */
    private static final float[] ERF = {
        7.8891193e-05f, -0.000802084105f, 0.00518953521f, -0.0268544443f, 0.112836003f, -0.37612626f, 0.128379166f
    };

    /** ln(erfc(1 + t)), for t from 0 to 3. */
    private static final float[] LOG_ERFC = {
        0.000185574885f, -0.00182616641f, 0.00989089627f, -0.0415006913f, -0.84311831f, -2.6389668f, -1.84960556f
    };

    static boolean covers(Prim prim, Scalar type) {
        return type == Scalar.F32 && (prim == Prim.EXP || prim == Prim.TANH || prim == Prim.ERF);
    }

    Formula apply(Prim prim, Formula operand) {
        Formula x = code.reusable(operand);
        return prim == Prim.EXP ? exp(x) : prim == Prim.TANH ? tanh(x) : erf(x);
    }

    private static Formula horner(Formula x, float[] coefficients) {
        Formula sum = of(coefficients[0]);
        for (int i = 1; i < coefficients.length; i++) {
            sum = sum.fma(x, of(coefficients[i]));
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
        Formula rounded = code.let(x.fma(of(LOG2_E), of(ROUNDER)));
        Formula whole = code.let(rounded.sub(of(ROUNDER)));
        Formula rest = code.let(whole.fma(of(-LN2_LOW), whole.fma(of(-LN2_HIGH), x)));
        return new Split(horner(rest, coefficients), rounded.bitcast(Scalar.I32));
    }

    private static Formula powerOfTwo(Formula exponent) {
        return exponent.add(EXPONENT_BIAS).with(Prim.SHL, of(MANTISSA_BITS)).bitcast(Scalar.F32);
    }

    /** Scales in two steps, so that results overflow and turn subnormal where they should. */
    private Formula exp(Formula x) {
        // Zeros are chosen rather than computed, as underflow is slow on some processors and masks cause a lot of it.
        Formula vanishes = code.let(x.lt(of(-104f)));
        Split split = split(code.let(vanishes.select(of(0f), x.with(Prim.MIN, of(89f)))), 1);
        Formula exponent = code.let(split.exponent.sub(of(Float.floatToRawIntBits(ROUNDER))));
        Formula half = code.let(exponent.with(Prim.SHR, of(1)));
        return vanishes.select(of(0f), split.fraction.mul(powerOfTwo(half)).mul(powerOfTwo(exponent.sub(half))));
    }

    /** The x of an operation that is {@code exp(x) + 1}, as in a sigmoid. */
    static @Nullable Formula powerPlusOne(Formula.Operation sum) {
        int one = sum.prim() == Prim.ADD ? sum.operands().indexOf(of(1f)) : -1;
        return one >= 0 && sum.operands().get(1 - one) instanceof Formula.Operation term && term.prim() == Prim.EXP
                ? term.operands().getFirst()
                : null;
    }

    /** The same bits as {@link #exp} and an addition give. Beside 1, tiny powers need no care. */
    Formula expPlusOne(Formula x) {
        Split split = split(code.let(x.with(Prim.MAX, of(-80f)).with(Prim.MIN, of(89f))), 2);
        return split.fraction.fma(powerOfTwo(split.exponent.add(-1)), of(1f));
    }

    /** For powers that are known to be normal floats. */
    private Formula moderateExp(Formula x) {
        Split split = split(code.reusable(x), 1);
        return split.fraction.mul(powerOfTwo(split.exponent));
    }

    private Formula tanh(Formula x) {
        Formula size = code.let(x.unary(Prim.ABS).with(Prim.MIN, of(10f)));
        Formula square = code.let(size.mul(size));
        Formula near = horner(square, TANH).mul(square).fma(size, size);
        Formula far = of(1f).sub(of(2f).with(Prim.DIV, moderateExp(size.add(size)).add(1)));
        return withSignOf(x, size.lt(of(0.625f)).select(near, far));
    }

    private Formula erf(Formula x) {
        Formula size = code.let(x.unary(Prim.ABS).with(Prim.MIN, of(4f)));
        Formula near = horner(code.let(size.mul(size)), ERF).fma(size, size);
        Formula far = of(1f).sub(moderateExp(horner(code.let(size.sub(of(1f))), LOG_ERFC)));
        return withSignOf(x, size.lt(of(1f)).select(near, far));
    }

    private static Formula withSignOf(Formula x, Formula size) {
        Formula sign = x.bitcast(Scalar.I32).with(Prim.AND, of(Integer.MIN_VALUE));
        return size.bitcast(Scalar.I32).with(Prim.OR, sign).bitcast(Scalar.F32);
    }
}
