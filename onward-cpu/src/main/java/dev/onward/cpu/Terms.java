package dev.onward.cpu;

import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/**
 * Where the terms of a sum lie from the start of each left row, as a table of runs of adjacent floats. This lets a
 * {@link Tile} read the window of a convolution where it lies.
 *
 * @param first the offset of the first term
 */
record Terms(int depth, long first, int runs, long table) {
    /** An entry is the length of all terms up to the end of the run, and how far the run lies from that position. */
    static final int RUN = 2 * Integer.BYTES;

    /** Rows are taken to start this much earlier, so that no such distance is negative. */
    static final int LEAD = Depth.MOST_TERMS * Float.BYTES;

    /** At least one term, each at the given offset. The table lives as long as the job. */
    static Terms of(Job job, int depth, IntToLongFunction offsets) {
        IntToLongFunction gap =
                term -> offsets.applyAsLong(term) - (term == 0 ? 0 : offsets.applyAsLong(term - 1) + Float.BYTES);
        int[] starts = IntStream.range(0, depth)
                .filter(term -> term == 0 || gap.applyAsLong(term) != 0)
                .toArray();
        long table = job.table(null, (long) starts.length * RUN, entries -> {
            for (int run = 0; run < starts.length; run++) {
                long end = run + 1 < starts.length ? starts[run + 1] : depth;
                long shift = offsets.applyAsLong(starts[run]) - (long) starts[run] * Float.BYTES;
                write(entries + (long) run * RUN, end * Float.BYTES, shift);
            }
        });
        return new Terms(depth, offsets.applyAsLong(0), starts.length, table);
    }

    static Terms adjacent(Job job, int from, int depth) {
        long first = (long) from * Float.BYTES;
        long table = job.table(List.of(from, depth), RUN, entry -> write(entry, (long) depth * Float.BYTES, first));
        return new Terms(depth, first, 1, table);
    }

    static void write(long entry, long end, long shift) {
        Native.storeInt(entry, (int) end);
        Native.storeOffset(entry + Integer.BYTES, shift + LEAD);
    }

    static Formula end(Formula entry) {
        return new Formula.Peek(entry);
    }

    /** In floats, and with the lead. */
    static Formula shift(Formula entry) {
        return Formula.offsetAt(entry.add(Integer.BYTES));
    }
}
