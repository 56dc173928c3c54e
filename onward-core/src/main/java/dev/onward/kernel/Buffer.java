package dev.onward.kernel;

import dev.onward.ElementType;
import dev.onward.ir.Dim;

/** A stretch of device memory whose address the plan decides. Buffers are compared by identity. */
public final class Buffer {
    /** Each buffer starts at a multiple of this many bytes, and at least as many after its end may be read. */
    public static final int ALIGNMENT = 128;

    private final ElementType type;
    private final Dim count;

    public Buffer(ElementType type, Dim count) {
        this.type = type;
        this.count = count;
    }

    public ElementType type() {
        return type;
    }

    public Dim count() {
        return count;
    }
}
