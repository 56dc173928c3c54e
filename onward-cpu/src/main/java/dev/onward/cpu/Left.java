package dev.onward.cpu;

import java.util.function.IntToLongFunction;

/** The left matrices of a {@link Product}. Those of groups share their rows, and have item 0. */
sealed interface Left {
    /** Where a term of the sums lies in a row. */
    default long offset(int term) {
        return (long) term * Float.BYTES;
    }

    /** From the rows of one group to those of the next. */
    default long groupStep() {
        return 0;
    }

    /** Evenly spaced rows that are read where they lie. */
    record Even(IntToLongFunction items, long pitch, long groupStep) implements Left {}

    /** Rows whose terms are copied first. */
    non-sealed interface Copied extends Left {
        /** Lays out the copies for blocks of up to so many rows, and returns their size. This precedes all else. */
        long reserve(int rows);

        /** Copies a block of rows, and writes a {@link RowList} of them, and returns where its offsets count from. */
        long copy(int item, int row, int count, long copy, long list, long resultPitch);
    }

    /** Rows that have only some of the parts of a {@link Depth}. */
    non-sealed interface Sparse extends Left {
        /** Where offsets count from. */
        long origin();

        /** Writes a {@link RowList} with the offset of a part in each row that has it, and returns how many do. */
        int list(int part, int row, int count, long list, long resultPitch);

        /** Whether every row has the first part. */
        boolean startsWhole();
    }
}
