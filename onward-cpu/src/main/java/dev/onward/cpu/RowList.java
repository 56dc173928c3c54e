package dev.onward.cpu;

import java.util.List;

/**
 * A table in native memory of the rows that a {@link Tile} computes: for each, the offset of its left operand and of its
 * result. Copies of the first entry lie before it, and fill up the first tile where the rows do not make whole ones.
 */
final class RowList {
    static final int ENTRY = 2 * Integer.BYTES;

    private static final int COPIES = Gemm.ROWS - 1;

    private RowList() {}

    /** The memory that a list of so many rows needs. */
    static long bytes(long rows) {
        return (COPIES + rows) * ENTRY;
    }

    /** A list of evenly spaced rows, which lives as long as the job. */
    static long even(Job job, int rows, long leftPitch, long resultPitch) {
        return job.table(List.of(rows, leftPitch, resultPitch), bytes(rows), list -> {
            for (int row = 0; row < rows; row++) {
                set(list, row, row * leftPitch, row * resultPitch);
            }
        });
    }

    static void set(long list, int row, long left, long result) {
        for (int at = row == 0 ? -COPIES : row; at <= row; at++) {
            Native.storeOffset(entry(list, at), left);
            Native.storeOffset(entry(list, at) + Integer.BYTES, result);
        }
    }

    /** The address of a row's entry or, for a negative row, of a copy of the first. */
    static long entry(long list, int row) {
        return list + (long) (COPIES + row) * ENTRY;
    }

    static Formula left(Formula entries, int row) {
        return Formula.offsetAt(entries.add(row * ENTRY));
    }

    static Formula result(Formula entries, int row) {
        return Formula.offsetAt(entries.add(row * ENTRY + Integer.BYTES));
    }
}
