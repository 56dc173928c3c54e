package dev.onward.cpu;

import dev.onward.ir.Dim;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Multiplies a list of rows by consecutive panels, on one thread. */
interface Multiplier {
    /** As the start of a product, this stands for what its results hold already. */
    long ONWARD = 0;

    /** The columns of a panel, which holds them for each term in turn. The last may have fewer vectors. */
    int panel();

    /** The columns that are best computed together, which are whole panels. */
    int width();

    /** How far ahead of their use weights should be read, in bytes, where a panel has so many terms. */
    long lead(int depth);

    /** The micro-kernels for products of so many columns. */
    List<MicroKernel> kernels(Dim columns);

    /** Whether it applies the epilogue itself, for which a product has to have a single level. */
    default boolean finishes() {
        return false;
    }

    /** The memory that {@link #survey} needs. */
    default long notesBytes(int rows, int depth) {
        return 0;
    }

    /** Notes what is common to all products of some rows. */
    default void survey(long a, long list, int rows, Terms terms, long notes) {}

    /**
     * Sets {@code c = start + a * b} for the first rows of a {@link RowList}, up to the end of the last vector.
     *
     * @param start one row, or {@link #ONWARD}
     * @param ahead what to read meanwhile, or null if all that follows is likely to be in the cache
     */
    void multiply(
            long a,
            long list,
            int rows,
            Terms terms,
            long notes,
            long b,
            int columns,
            long start,
            long c,
            @Nullable Ahead ahead);
}
