package dev.onward.vision;

import static dev.onward.ops.Images.LINEAR_BITS;
import static dev.onward.vision.Recipe.CHANNELS;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Gives one thread the rows of a linear resize. Only picking the pixels is scalar: every other loop is kept small and
 * on plain arrays, which is what the JIT compiler needs to vectorise it.
 */
final class RowBlender {
    private static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private final MemorySegment pixels;
    private final Grid grid;
    private final byte[] row;
    private final int[] offsets;
    // The two source pixels of each column, with a channel in each of the low bytes.
    private final int[] firsts;
    private final int[] seconds;
    /** The latest even and odd source rows, blended across, by channel. */
    private final int[][][] blended;

    private final int[] held = {-1, -1};
    private final int[] levels;

    RowBlender(MemorySegment pixels, Grid grid) {
        int width = grid.columns.sources.length;
        this.pixels = pixels;
        this.grid = grid;
        this.row = new byte[grid.sourceWidth * CHANNELS + Long.BYTES];
        this.offsets = new int[width];
        this.firsts = new int[width];
        this.seconds = new int[width];
        this.blended = new int[2][CHANNELS][width];
        this.levels = new int[width];
        for (int x = 0; x < width; x++) {
            offsets[x] = grid.columns.sources[x] * CHANNELS;
        }
    }

    /** One channel of a row of the resized image, valid until the next call. */
    int[] levels(int y, int channel) {
        int source = grid.rows.sources[y];
        int share = grid.rows.shares[y];
        down(across(source)[channel], across(share == 0 ? source : source + 1)[channel], share, levels);
        return levels;
    }

    private int[][] across(int y) {
        int[][] channels = blended[y % 2];
        if (held[y % 2] != y) {
            held[y % 2] = y;
            int bytes = grid.sourceWidth * CHANNELS;
            MemorySegment.copy(pixels, ValueLayout.JAVA_BYTE, (long) y * bytes, row, 0, bytes);
            pick(row, offsets, firsts, seconds);
            for (int channel = 0; channel < CHANNELS; channel++) {
                across(firsts, seconds, grid.columns.shares, 8 * channel, channels[channel]);
            }
        }
        return channels;
    }

    private static void pick(byte[] row, int[] offsets, int[] firsts, int[] seconds) {
        for (int x = 0; x < offsets.length; x++) {
            long pair = (long) LONGS.get(row, offsets[x]);
            firsts[x] = (int) pair;
            seconds[x] = (int) (pair >>> (8 * CHANNELS));
        }
    }

    private static void across(int[] firsts, int[] seconds, int[] shares, int shift, int[] sums) {
        for (int x = 0; x < sums.length; x++) {
            int first = firsts[x] >>> shift & 255;
            sums[x] = (first << LINEAR_BITS) + ((seconds[x] >>> shift & 255) - first) * shares[x];
        }
    }

    private static void down(int[] upper, int[] lower, int share, int[] levels) {
        for (int x = 0; x < levels.length; x++) {
            int sum = (upper[x] << LINEAR_BITS) + (lower[x] - upper[x]) * share;
            levels[x] = (sum + (1 << (2 * LINEAR_BITS - 1))) >> (2 * LINEAR_BITS);
        }
    }
}
