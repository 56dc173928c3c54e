package dev.onward.ir;

import dev.onward.ElementType;

/**
 * The types that kernels compute in. A value of any of them travels as the bits in a {@code long}: signed integers
 * sign-extended, everything else zero-extended.
 */
public enum Scalar {
    BOOL,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64;

    /** The type in which elements of a storage type are computed. */
    public static Scalar of(ElementType type) {
        return switch (type) {
            case BOOL -> BOOL;
            case INT64 -> I64;
            case UINT64 -> U64;
            case UINT32 -> U32;
            case FLOAT64 -> F64;
            default -> type.isFloat() ? F32 : I32;
        };
    }

    /** The storage type that holds every value of this type. */
    public ElementType storage() {
        return switch (this) {
            case BOOL -> ElementType.BOOL;
            case I32 -> ElementType.INT32;
            case U32 -> ElementType.UINT32;
            case I64 -> ElementType.INT64;
            case U64 -> ElementType.UINT64;
            case F32 -> ElementType.FLOAT32;
            case F64 -> ElementType.FLOAT64;
        };
    }

    public boolean isFloat() {
        return this == F32 || this == F64;
    }

    public boolean isInteger() {
        return this != BOOL && !isFloat();
    }

    public boolean isUnsigned() {
        return this == U32 || this == U64;
    }

    public boolean isWide() {
        return this == I64 || this == U64 || this == F64;
    }

    /** Cuts bits to this type's width and extends them again. */
    public long normalise(long bits) {
        return switch (this) {
            case BOOL -> bits & 1;
            case I32 -> (int) bits;
            case U32, F32 -> bits & 0xffffffffL;
            case I64, U64, F64 -> bits;
        };
    }

    /** The number that the bits of a float type stand for. */
    public double decode(long bits) {
        return this == F32 ? Float.intBitsToFloat((int) bits) : Double.longBitsToDouble(bits);
    }

    /** The bits of the nearest value of a float type. */
    public long encode(double value) {
        return this == F32 ? normalise(Float.floatToRawIntBits((float) value)) : Double.doubleToRawLongBits(value);
    }
}
