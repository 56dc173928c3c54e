package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.kernel.Buffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/** Access by raw address, for memory whose extents the plan has proved. */
final class Native {
    /** As a constant without bounds or an owner, this costs the compiled code no checks. */
    @SuppressWarnings("restricted")
    static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    static final ByteOrder ORDER = ByteOrder.nativeOrder();

    /** Changes no address, but tells the JIT compiler that it lies inside {@link #ALL}. */
    static final long MASK = (1L << 60) - 1;

    static final int LINE = 64;

    /** Zeros, for more than the widest vector. */
    static final Binding.Extent ZEROS = extent(Arena.global().allocate(Buffer.ALIGNMENT, Buffer.ALIGNMENT));

    private Native() {}

    static Binding.Extent extent(MemorySegment memory) {
        return new Binding.Extent(memory.address(), memory.address() + memory.byteSize());
    }

    /** A length in whole cache lines, of which there is an odd number so that rows do not share a cache set. */
    static long pitch(long bytes) {
        return (Math.ceilDiv(bytes, LINE) | 1) * LINE;
    }

    static int loadByte(long address) {
        return ALL.get(ValueLayout.JAVA_BYTE, address & MASK) & 0xff;
    }

    static int loadShort(long address) {
        return ALL.get(ValueLayout.JAVA_CHAR_UNALIGNED, address & MASK);
    }

    static int loadInt(long address) {
        return ALL.get(ValueLayout.JAVA_INT_UNALIGNED, address & MASK);
    }

    static long loadLong(long address) {
        return ALL.get(ValueLayout.JAVA_LONG_UNALIGNED, address & MASK);
    }

    static float loadFloat(long address) {
        return ALL.get(ValueLayout.JAVA_FLOAT_UNALIGNED, address & MASK);
    }

    static double loadDouble(long address) {
        return ALL.get(ValueLayout.JAVA_DOUBLE_UNALIGNED, address & MASK);
    }

    static void storeByte(long address, int value) {
        ALL.set(ValueLayout.JAVA_BYTE, address & MASK, (byte) value);
    }

    static void storeShort(long address, int value) {
        ALL.set(ValueLayout.JAVA_CHAR_UNALIGNED, address & MASK, (char) value);
    }

    static void storeInt(long address, int value) {
        ALL.set(ValueLayout.JAVA_INT_UNALIGNED, address & MASK, value);
    }

    /** Stores a distance that is not negative in four bytes, as a count of floats. No tensor has too many for that. */
    static void storeOffset(long address, long bytes) {
        storeInt(address, (int) (bytes >>> 2));
    }

    static void storeLong(long address, long value) {
        ALL.set(ValueLayout.JAVA_LONG_UNALIGNED, address & MASK, value);
    }

    static void storeFloat(long address, float value) {
        ALL.set(ValueLayout.JAVA_FLOAT_UNALIGNED, address & MASK, value);
    }

    static void storeDouble(long address, double value) {
        ALL.set(ValueLayout.JAVA_DOUBLE_UNALIGNED, address & MASK, value);
    }
}
