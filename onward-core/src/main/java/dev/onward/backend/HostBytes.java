package dev.onward.backend;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;

/** A sequence of bytes that may lie in several places in host memory. */
public final class HostBytes {
    private final List<MemorySegment> parts;
    private final long[] starts;

    public HostBytes(List<MemorySegment> parts) {
        this.parts = parts;
        this.starts = new long[parts.size() + 1];
        for (int i = 0; i < parts.size(); i++) {
            starts[i + 1] = starts[i] + parts.get(i).byteSize();
        }
    }

    public long size() {
        return starts[parts.size()];
    }

    public boolean allIn(Predicate<MemorySegment> memory) {
        return parts.stream().allMatch(memory);
    }

    /** Goes in order through the memory that holds some of the bytes, with the offset of each slice in the whole. */
    public void slices(long offset, long bytes, ObjLongConsumer<MemorySegment> action) {
        int found = Arrays.binarySearch(starts, offset);
        long end = offset + bytes;
        for (int part = found >= 0 ? found : -found - 2; starts[part] < end; part++) {
            long from = Math.max(offset, starts[part]);
            long length = Math.min(end, starts[part + 1]) - from;
            if (length > 0) {
                action.accept(parts.get(part).asSlice(from - starts[part], length), from);
            }
        }
    }
}
