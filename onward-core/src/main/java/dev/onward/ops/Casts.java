package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Cell;
import dev.onward.ir.Codecs;
import dev.onward.ir.Expr;
import dev.onward.ir.Minifloat;
import dev.onward.ir.Scalar;

/** Conversions of single values between element types. Each result is exactly a value of the target type. */
public final class Casts {
    private Casts() {}

    /** Which neighbouring power of two a value goes to. */
    public enum Rounding {
        UP,
        DOWN,
        /** Halves go up. */
        NEAREST
    }

    /** Floats round to nearest even or truncate towards an integer type, and integers wrap. */
    public static Expr convert(Expr value, ElementType type) {
        boolean narrowFloat = type.isFloat() && type.bits() < 32;
        boolean twoRoundings = narrowFloat && value.type() != Scalar.F32 && value.type() != Scalar.BOOL;
        return Codecs.round(type, twoRoundings ? roundToOdd(value.to(Scalar.F64)) : value.to(Scalar.of(type)));
    }

    /** The 32-bit neighbour whose last bit is set if anything was lost, so that rounding it again is correct. */
    private static Expr roundToOdd(Expr wide) {
        Expr near = wide.to(Scalar.F32);
        Expr bits = near.bitcast(Scalar.I32);
        Expr back = near.to(Scalar.F64);
        Expr odd = back.abs().gt(wide.abs()).select(bits.sub(1), bits).or(1);
        return back.eq(wide).select(near, odd.bitcast(Scalar.F32));
    }

    /** Converts to a signed float of at most 8 bits, where anything too large becomes the largest finite value. */
    public static Expr saturate(Expr value, ElementType type) {
        double largest = Minifloat.of(type).max();
        Expr real = value.type().isFloat() ? value : value.to(Scalar.F64);
        return convert(real.max(-largest).min(largest), type);
    }

    /** The nearest value of an integer type to a float, with halves going to the even one. */
    public static Expr nearestInteger(Expr value, ElementType type) {
        return value.round().to(Scalar.of(type)).max(Maths.lowest(type)).min(Maths.highest(type));
    }

    /** Converts a magnitude to {@link ElementType#FLOAT8E8M0}. Without saturation, one out of range gives NaN. */
    public static Expr powerOfTwo(Expr value, Rounding rounding, boolean saturate) {
        Expr size = value.to(Scalar.F64).abs();
        long carry = switch (rounding) {
            case UP -> (1L << 52) - 1;
            case DOWN -> 0;
            case NEAREST -> 1L << 51;
        };
        Expr bits = size.bitcast(Scalar.I64).add(Expr.of(Scalar.I64, carry));
        Expr power = bits.and(0x7ffL << 52).bitcast(Scalar.F64);
        Expr clamped = power.max(0x1p-127).min(0x1p127);
        Expr invalid = saturate ? size.isNaN() : size.isNaN().or(clamped.ne(power));
        return invalid.select(size.constant(Double.NaN), clamped).to(Scalar.F32);
    }

    /** Reads the bits of a value of one type as another of the same width. */
    public static Expr reinterpret(Expr value, ElementType from, ElementType to) {
        if (from.bits() != to.bits() || from == ElementType.STRING || to == ElementType.STRING) {
            throw new OnwardException("expected numeric types of one width, but found " + from + " and " + to);
        }
        return Codecs.decode(to, Codecs.encode(from, value).bitcast(Cell.of(to).scalar()));
    }
}
