package dev.onward;

import java.util.Locale;

/** The type of a tensor's elements. Types narrower than a byte are held one to a byte, in its low bits. */
public enum ElementType {
    BOOL(Family.OTHER, 8),
    INT2(Family.SIGNED, 2),
    INT4(Family.SIGNED, 4),
    INT8(Family.SIGNED, 8),
    INT16(Family.SIGNED, 16),
    INT32(Family.SIGNED, 32),
    INT64(Family.SIGNED, 64),
    UINT2(Family.UNSIGNED, 2),
    UINT4(Family.UNSIGNED, 4),
    UINT8(Family.UNSIGNED, 8),
    UINT16(Family.UNSIGNED, 16),
    UINT32(Family.UNSIGNED, 32),
    UINT64(Family.UNSIGNED, 64),
    FLOAT4E2M1(Family.FLOAT, 4),
    FLOAT8E4M3FN(Family.FLOAT, 8),
    FLOAT8E4M3FNUZ(Family.FLOAT, 8),
    FLOAT8E5M2(Family.FLOAT, 8),
    FLOAT8E5M2FNUZ(Family.FLOAT, 8),
    FLOAT8E8M0(Family.FLOAT, 8),
    FLOAT16(Family.FLOAT, 16),
    BFLOAT16(Family.FLOAT, 16),
    FLOAT32(Family.FLOAT, 32),
    FLOAT64(Family.FLOAT, 64),
    /** Text. Inside a running model each element is a 32-bit handle. */
    STRING(Family.OTHER, 32);

    private enum Family {
        SIGNED,
        UNSIGNED,
        FLOAT,
        OTHER
    }

    private final Family family;
    private final int bits;

    ElementType(Family family, int bits) {
        this.family = family;
        this.bits = bits;
    }

    public int bits() {
        return bits;
    }

    /** The bytes that one element takes in memory. */
    public int bytes() {
        return Math.ceilDiv(bits, 8);
    }

    public boolean isFloat() {
        return family == Family.FLOAT;
    }

    public boolean isInteger() {
        return family == Family.SIGNED || family == Family.UNSIGNED;
    }

    public boolean isUnsigned() {
        return family == Family.UNSIGNED;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
