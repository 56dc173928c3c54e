package dev.onward.cpu;

import dev.onward.OnwardException;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Where the terms of a sum lie from the start of each left row. This lets a {@link Tile} read the window of a
 * convolution where it lies.
 *
 * @param first the offset of the first term
 * @param table for each term an int, with the offset of the next from the first
 */
record Terms(int depth, long first, boolean isAdjacent, long table) {
    /** At least one term, each at the given offset and none before the first. The table lives as long as the job. */
    static Terms of(Job job, int depth, IntToLongFunction offsets) {
        long first = offsets.applyAsLong(0);
        if (IntStream.range(0, depth)
                .allMatch(term -> offsets.applyAsLong(term) == first + (long) term * Float.BYTES)) {
            return new Terms(depth, first, true, adjacent(job, 0, depth).table);
        }
        return new Terms(depth, first, false, table(job, null, depth, term -> offsets.applyAsLong(term) - first));
    }

    static Terms adjacent(Job job, int from, int depth) {
        long table = table(job, depth, depth, term -> (long) term * Float.BYTES);
        return new Terms(depth, (long) from * Float.BYTES, true, table);
    }

    private static long table(Job job, @Nullable Object key, int depth, IntToLongFunction offsets) {
        return job.table(key, (long) depth * Integer.BYTES, entries -> {
            for (int term = 0; term < depth; term++) {
                long offset = offsets.applyAsLong((term + 1) % depth);
                if (offset > Code.OFFSET_MASK) {
                    throw new OnwardException("expected a window to span at most 1 GB, but found " + offset + " bytes");
                }
                Native.storeInt(entries + (long) term * Integer.BYTES, (int) offset);
            }
        });
    }
}
