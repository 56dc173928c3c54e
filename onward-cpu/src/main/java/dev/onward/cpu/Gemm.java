package dev.onward.cpu;

import java.util.ArrayList;
import java.util.List;

/** Multiplies a block of rows by consecutive panels, on one thread. */
final class Gemm {
    /** The most rows of a tile. Its twelve sums, two columns and one broadcast fill all but one of AVX2's registers. */
    static final int ROWS = 6;

    /** With fewer rows there are too few sums to hide the latency of an FMA. */
    static final int FEWEST_ROWS = 4;

    private final List<MicroKernel> kernels = new ArrayList<>();
    private final MicroKernel[] tiles = new MicroKernel[ROWS + 1];
    private final int lanes;

    Gemm(Target target) {
        lanes = target.lanes();
        for (int rows = ROWS; rows > 0; rows = rows > FEWEST_ROWS ? rows - 1 : rows == 1 ? 0 : 1) {
            kernels.add(MicroKernel.of(new Tile(rows), target));
            tiles[rows] = kernels.getLast();
        }
    }

    List<MicroKernel> kernels() {
        return kernels;
    }

    /** The columns of a panel. It holds them row after row, so that a tile reads it in one stream. */
    static int panel(Target target) {
        return Tile.VECTORS * target.lanes();
    }

    /** The first row of one of some blocks that hold whole tiles, apart from the last. */
    static int blockStart(int rows, int block, int blocks) {
        return block == blocks ? rows : (int) ((long) (rows / ROWS) * block / blocks) * ROWS;
    }

    /** Sets {@code c = start + a * b}, up to the end of the last vector. The depth is positive. */
    void multiply(
            long a,
            long aPitch,
            int rows,
            long b,
            int depth,
            int columns,
            long start,
            long startPitch,
            long c,
            long cPitch) {
        long length = (long) depth * Float.BYTES;
        long panel = b;
        for (int column = 0; column < columns; column += Tile.VECTORS * lanes) {
            long second = column + lanes < columns ? (long) lanes * Float.BYTES : 0;
            long offset = (long) column * Float.BYTES;
            for (int row = 0; row < rows; ) {
                int height = height(rows - row);
                tiles[height].body.run(
                        a + row * aPitch,
                        aPitch,
                        panel,
                        length,
                        start + row * startPitch + offset,
                        startPitch,
                        c + row * cPitch + offset,
                        cPitch,
                        second,
                        0,
                        0,
                        0);
                row += height;
            }
            panel += length * Tile.VECTORS * lanes;
        }
    }

    /** Shares the last few rows among tiles that are all tall enough, where that can be done. */
    private static int height(int left) {
        if (left <= ROWS) {
            return left < FEWEST_ROWS ? 1 : left;
        }
        return left == 8 ? 4 : left == 9 || left == 13 ? 5 : ROWS;
    }
}
