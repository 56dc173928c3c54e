package dev.onward.ir;

/**
 * The scalar operations. Each is total, and means the same on every executor; {@link ScalarMath} is the reference.
 * Integers wrap, and a product is never contracted into a sum unless {@link #FMA} says so.
 */
public enum Prim {
    ADD,
    SUB,
    MUL,
    /** Integers truncate, and give 0 for a divisor of 0. */
    DIV,
    /** Takes the dividend's sign. Integers give the dividend for a divisor of 0. */
    REM,
    /** {@link #DIV} of an index that is not negative by a size that is positive, so it needs no guard. */
    INDEX_DIV,
    /** {@link #REM} on the terms of {@link #INDEX_DIV}. */
    INDEX_REM,
    NEG,
    ABS,
    /** NaN if either operand is; -0 is less than 0. */
    MIN,
    /** NaN if either operand is; 0 is greater than -0. */
    MAX,
    FMA,
    LT,
    LE,
    EQ,
    SELECT,
    AND,
    OR,
    XOR,
    /** A count that is negative or at least the width shifts every bit out. */
    SHL,
    /** Arithmetic for signed types. Counts are as in {@link #SHL}. */
    SHR,
    /** Floats truncate and saturate towards an integer, with NaN as 0; integers wrap; anything but zero is true. */
    CONVERT,
    BITCAST,
    /** The low 16 bits of an I32, read as an IEEE half. */
    HALF_TO_FLOAT,
    /** The nearest IEEE half, in the low 16 bits of an I32. */
    FLOAT_TO_HALF,
    FLOOR,
    CEIL,
    /** Halves go to the even neighbour. */
    ROUND,
    TRUNC,
    SQRT,
    EXP,
    EXPM1,
    LOG,
    LOG1P,
    /** As C's {@code pow}, so 1 to any power is 1. */
    POW,
    SIN,
    COS,
    TAN,
    ATAN2,
    TANH,
    ERF;

    /** A rough price in simple instructions, for deciding what may be computed twice. */
    public int cost() {
        return switch (this) {
            case DIV, REM, SQRT -> 4;
            case EXP, EXPM1, LOG, LOG1P, POW, SIN, COS, TAN, ATAN2, TANH, ERF -> 16;
            default -> 1;
        };
    }
}
