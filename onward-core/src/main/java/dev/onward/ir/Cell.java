package dev.onward.ir;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.onward.ElementType;
import java.lang.foreign.MemorySegment;

/** What one load or store moves. Narrow cells load zero-extended into an I32 and store its low bits. */
public enum Cell {
    BYTE(1, Scalar.I32),
    SHORT(2, Scalar.I32),
    I32(4, Scalar.I32),
    I64(8, Scalar.I64),
    F32(4, Scalar.F32),
    F64(8, Scalar.F64);

    private final int bytes;
    private final Scalar scalar;

    Cell(int bytes, Scalar scalar) {
        this.bytes = bytes;
        this.scalar = scalar;
    }

    public static Cell of(ElementType type) {
        return switch (type.bytes()) {
            case 1 -> BYTE;
            case 2 -> SHORT;
            case 4 -> type.isFloat() ? F32 : I32;
            default -> type.isFloat() ? F64 : I64;
        };
    }

    public int bytes() {
        return bytes;
    }

    public Scalar scalar() {
        return scalar;
    }

    public long read(MemorySegment memory, long index) {
        return switch (bytes) {
            case 1 -> memory.getAtIndex(JAVA_BYTE, index) & 0xff;
            case 2 -> memory.getAtIndex(JAVA_SHORT_UNALIGNED, index) & 0xffff;
            case 4 -> scalar.normalise(memory.getAtIndex(JAVA_INT_UNALIGNED, index));
            default -> memory.getAtIndex(JAVA_LONG_UNALIGNED, index);
        };
    }

    public void write(MemorySegment memory, long index, long bits) {
        switch (bytes) {
            case 1 -> memory.setAtIndex(JAVA_BYTE, index, (byte) bits);
            case 2 -> memory.setAtIndex(JAVA_SHORT_UNALIGNED, index, (short) bits);
            case 4 -> memory.setAtIndex(JAVA_INT_UNALIGNED, index, (int) bits);
            default -> memory.setAtIndex(JAVA_LONG_UNALIGNED, index, bits);
        }
    }
}
