package dev.onward.formats.files;

import dev.onward.OnwardException;
import dev.onward.ir.Sizes;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;

/** Reads little-endian values from bytes in order, and fails with a message where they end. */
public final class Cursor {
    private final MemorySegment bytes;
    private long position;

    public Cursor(MemorySegment bytes) {
        this.bytes = bytes;
    }

    public static OnwardException damaged(String expected, Object found) {
        return new OnwardException("the file is cut off or damaged: expected " + expected + ", but found " + found);
    }

    public long remaining() {
        return bytes.byteSize() - position;
    }

    /** The next items of some width, not copied. */
    public MemorySegment take(long count, int width) {
        require(count, width);
        MemorySegment part = bytes.asSlice(position, count * width);
        position += part.byteSize();
        return part;
    }

    /** Requires room for so many items, before anything is allocated for them. */
    public void require(long count, int width) {
        if (count < 0 || count > remaining() / width) {
            throw damaged(count + " more values at byte " + position, remaining() + " bytes");
        }
    }

    public byte int8() {
        require(1, 1);
        return bytes.get(ValueLayout.JAVA_BYTE, position++);
    }

    public int int32() {
        return take(1, Integer.BYTES).get(ValueLayout.JAVA_INT_UNALIGNED, 0);
    }

    public long int64() {
        return take(1, Long.BYTES).get(ValueLayout.JAVA_LONG_UNALIGNED, 0);
    }

    public String string(long length) {
        if (length > Sizes.LIMIT) {
            throw damaged("text of less than 2 GB", length + " bytes");
        }
        return new String(take(length, 1).toArray(ValueLayout.JAVA_BYTE), StandardCharsets.UTF_8);
    }
}
