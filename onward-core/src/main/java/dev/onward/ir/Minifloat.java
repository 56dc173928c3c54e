package dev.onward.ir;

import dev.onward.ElementType;

/**
 * A float format of at most 8 bits, with a sign bit.
 *
 * @param largest the code of the largest finite value
 * @param overflow the code for anything larger
 * @param nan the code for NaN; where it is the sign bit the format has no negative zero
 */
public record Minifloat(int bits, int mantissa, int bias, int largest, int overflow, int nan) {
    public static Minifloat of(ElementType type) {
        return switch (type) {
            case FLOAT4E2M1 -> new Minifloat(4, 1, 1, 0x7, 0x7, 0x7);
            case FLOAT8E4M3FN -> new Minifloat(8, 3, 7, 0x7e, 0x7f, 0x7f);
            case FLOAT8E4M3FNUZ -> new Minifloat(8, 3, 8, 0x7f, 0x80, 0x80);
            case FLOAT8E5M2 -> new Minifloat(8, 2, 15, 0x7b, 0x7c, 0x7e);
            case FLOAT8E5M2FNUZ -> new Minifloat(8, 2, 16, 0x7f, 0x80, 0x80);
            default -> throw new IllegalArgumentException(type + " is not a small float");
        };
    }

    /** The largest finite value. */
    public double max() {
        return Scalar.F32.decode(decode(Expr.of(Scalar.I32, largest)).bits());
    }

    private int sign() {
        return 1 << (bits - 1);
    }

    /** The spacing of the subnormal values. */
    private double quantum() {
        return Math.scalb(1.0, 1 - bias - mantissa);
    }

    Expr decode(Expr cell) {
        Expr code = cell.and(sign() - 1);
        Expr normal = code.add((127 - bias) << mantissa).shl(23 - mantissa).bitcast(Scalar.F32);
        Expr size = code.lt(1 << mantissa).select(code.to(Scalar.F32).mul(quantum()), normal);
        Expr notANumber = size.constant(Double.NaN);
        Expr special = overflow == nan
                ? notANumber
                : code.eq(overflow).select(size.constant(Double.POSITIVE_INFINITY), notANumber);
        size = code.gt(largest).select(special, size);
        Expr value = cell.and(sign()).eq(0).select(size, size.neg());
        return nan == sign() ? cell.eq(nan).select(notANumber, value) : value;
    }

    Expr encode(Expr value) {
        Expr size = value.abs();
        Expr normal = Codecs.roundOff(size.bitcast(Scalar.I32), 23 - mantissa).sub((127 - bias) << mantissa);
        Expr subnormal = size.mul(1 / quantum()).round().to(Scalar.I32);
        Expr code = size.lt(Math.scalb(1.0, 1 - bias)).select(subnormal, normal);
        code = code.gt(largest).select(code.constant(overflow), code);
        Expr signed = code.or(value.bitcast(Scalar.I32).shr(31).and(sign()));
        if (nan == sign()) {
            signed = code.eq(0).select(code, signed);
        }
        return value.isNaN().select(code.constant(nan), signed);
    }
}
