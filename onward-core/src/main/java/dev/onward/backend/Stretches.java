package dev.onward.backend;

import java.util.BitSet;

/** The parts of a tensor's bytes that have to be copied. */
@FunctionalInterface
public interface Stretches {
    Stretches ALL = (from, to, action) -> action.accept(from, to - from);

    @FunctionalInterface
    interface Action {
        void accept(long offset, long bytes);
    }

    /** Goes through them in order, as far as they lie between two offsets. */
    void between(long from, long to, Action action);

    static Stretches ofRows(BitSet rows, long rowBytes) {
        return (from, to, action) -> {
            for (int row = rows.nextSetBit((int) (from / rowBytes)); row >= 0 && row * rowBytes < to; ) {
                int end = rows.nextClearBit(row);
                long start = Math.max(from, row * rowBytes);
                action.accept(start, Math.min(to, end * rowBytes) - start);
                row = rows.nextSetBit(end);
            }
        };
    }
}
