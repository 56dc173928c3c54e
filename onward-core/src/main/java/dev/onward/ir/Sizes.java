package dev.onward.ir;

import dev.onward.OnwardException;
import java.util.Arrays;

/** The limit on tensor sizes, which lets every kernel index with 32-bit arithmetic. */
public final class Sizes {
    /** A little below 2^31, so that a loop may step past the end without overflow. */
    public static final long LIMIT = (1L << 31) - (1 << 16);

    private Sizes() {}

    /** The number of elements of a shape, which must be within the limit. */
    public static int count(long[] shape) {
        long count = 1;
        for (long size : shape) {
            if (size < 0) {
                throw new OnwardException("the shape " + Arrays.toString(shape) + " has a negative size");
            }
            if (size > LIMIT) {
                throw tooLarge(shape);
            }
            count = Math.min(count * size, LIMIT + 1);
        }
        if (count > LIMIT) {
            throw tooLarge(shape);
        }
        return (int) count;
    }

    private static OnwardException tooLarge(long[] shape) {
        return new OnwardException(
                "the shape " + Arrays.toString(shape) + " is past the limit of " + LIMIT + " elements in a tensor");
    }
}
