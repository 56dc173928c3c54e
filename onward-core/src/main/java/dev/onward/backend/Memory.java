package dev.onward.backend;

import java.lang.foreign.MemorySegment;

/** A device's memory. It is thread-safe and outlives any model. */
public interface Memory {
    /** An address that is a multiple of {@link dev.onward.kernel.Buffer#ALIGNMENT}, with arbitrary contents. */
    long allocate(long bytes);

    void free(long address);

    /** Returns once the copy is complete. */
    void write(MemorySegment source, long address);

    /** Returns once the copy is complete. */
    void read(long address, MemorySegment target);

    /** The bytes that are allocated now, by all models. */
    long used();
}
