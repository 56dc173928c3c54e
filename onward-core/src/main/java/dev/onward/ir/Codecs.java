package dev.onward.ir;

import dev.onward.ElementType;
import java.util.List;

/** How each element type is stored in a {@link Cell}, written once as expressions for all executors. */
public final class Codecs {
    private Codecs() {}

    /** The value of a cell, in the type's compute type. */
    public static Expr decode(ElementType type, Expr cell) {
        int spare = 32 - type.bits();
        return switch (type) {
            case BOOL -> cell.ne(0);
            case INT2, INT4, INT8, INT16 -> cell.shl(spare).shr(spare);
            case UINT2, UINT4 -> cell.and(mask(type));
            case UINT8, UINT16, UINT32, UINT64, INT32, INT64, FLOAT32, FLOAT64, STRING -> cell.to(Scalar.of(type));
            case FLOAT16 -> Expr.apply(Prim.HALF_TO_FLOAT, Scalar.F32, List.of(cell));
            case BFLOAT16 -> cell.shl(16).bitcast(Scalar.F32);
            case FLOAT8E8M0 -> {
                Expr power = cell.eq(0).select(cell.constant(1 << 22), cell.shl(23));
                yield cell.eq(255).select(Expr.of(Scalar.F32, Double.NaN), power.bitcast(Scalar.F32));
            }
            case FLOAT4E2M1, FLOAT8E4M3FN, FLOAT8E4M3FNUZ, FLOAT8E5M2, FLOAT8E5M2FNUZ ->
                Minifloat.of(type).decode(cell);
        };
    }

    /** The cell for a value of the type's compute type. Floats round to nearest even and integers wrap. */
    public static Expr encode(ElementType type, Expr value) {
        value.requireType(Scalar.of(type));
        return switch (type) {
            case INT2, INT4, INT8, INT16, UINT2, UINT4, UINT8, UINT16 -> value.and(mask(type));
            case BOOL, UINT32, UINT64, INT32, INT64, FLOAT32, FLOAT64, STRING ->
                value.to(Cell.of(type).scalar());
            case FLOAT16 -> Expr.apply(Prim.FLOAT_TO_HALF, Scalar.I32, List.of(value));
            case BFLOAT16 -> {
                Expr bits = value.bitcast(Scalar.I32);
                yield value.isNaN()
                        .select(bits.constant(0x7fc0), roundOff(bits, 16).and(0xffff));
            }
            case FLOAT8E8M0 -> {
                Expr bits = value.abs().bitcast(Scalar.I32);
                Expr exponent = bits.le(1 << 22)
                        .select(bits.constant(0), bits.add(1 << 22).shr(23));
                yield value.isNaN().select(bits.constant(255), exponent);
            }
            case FLOAT4E2M1, FLOAT8E4M3FN, FLOAT8E4M3FNUZ, FLOAT8E5M2, FLOAT8E5M2FNUZ ->
                Minifloat.of(type).encode(value);
        };
    }

    /** The value that storing and loading would give. */
    public static Expr round(ElementType type, Expr value) {
        return Scalar.of(type).storage() == type ? value : decode(type, encode(type, value));
    }

    /**
     * A value as the consumer of a tensor that was never stored sees it. The 16-bit floats keep their extra precision
     * there; an operator that must round, such as a cast, says so itself.
     */
    public static Expr unstored(ElementType type, Expr value) {
        return type == ElementType.FLOAT16 || type == ElementType.BFLOAT16 ? value : round(type, value);
    }

    /** Shifts right, rounding to nearest even. */
    static Expr roundOff(Expr bits, int count) {
        return bits.add((1 << (count - 1)) - 1).add(bits.shr(count).and(1)).shr(count);
    }

    private static long mask(ElementType type) {
        return (1L << type.bits()) - 1;
    }
}
