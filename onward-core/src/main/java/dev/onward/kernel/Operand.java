package dev.onward.kernel;

import dev.onward.ir.Scalar;

/** What a statement reads. */
public sealed interface Operand {
    Scalar type();

    /** A variable of the kernel. Numbers start at 0 and leave no gaps; each is written before it is read. */
    record Local(int number, Scalar type) implements Operand {}

    record Literal(Scalar type, long bits) implements Operand {}
}
