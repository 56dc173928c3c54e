package dev.onward.cuda.matrix;

import dev.onward.cuda.driver.Chip;
import java.util.List;

/** The part of the output that one block of the portable template computes, and how its warps share that. */
record PortableTile(int rows, int columns, int rowWarps, int columnWarps, int depthWarps, int rowBytes, int stages) {
    /** A tile, and how many blocks share its depth. */
    record Split(PortableTile tile, int splits) {
        @Override
        public String toString() {
            return tile + " split " + splits;
        }
    }

    /** Each with the longest rows and the most stages that it can use. */
    private static final List<PortableTile> ALL = List.of(
            new PortableTile(32, 32, 1, 1, 4, 256, 6),
            new PortableTile(64, 32, 2, 1, 4, 256, 4),
            new PortableTile(64, 32, 2, 1, 2, 128, 6),
            new PortableTile(64, 64, 2, 2, 2, 128, 6),
            new PortableTile(64, 64, 2, 2, 1, 128, 4),
            new PortableTile(64, 64, 2, 2, 1, 64, 4),
            new PortableTile(64, 96, 2, 3, 2, 128, 8),
            new PortableTile(96, 64, 3, 2, 2, 128, 8),
            new PortableTile(128, 32, 4, 1, 1, 64, 4),
            new PortableTile(128, 64, 4, 2, 1, 128, 4),
            new PortableTile(128, 64, 2, 2, 1, 128, 3),
            new PortableTile(128, 64, 2, 2, 1, 64, 5),
            new PortableTile(128, 128, 2, 4, 1, 128, 6),
            new PortableTile(128, 128, 2, 4, 1, 64, 5),
            new PortableTile(128, 128, 2, 2, 1, 64, 6),
            new PortableTile(128, 192, 4, 2, 1, 128, 5),
            new PortableTile(192, 128, 4, 2, 1, 128, 5),
            new PortableTile(192, 192, 4, 2, 1, 128, 4),
            new PortableTile(128, 256, 2, 4, 1, 128, 4));

    /** The tiles for a depth of at most so many bytes, cut down to that and to the chip's shared memory. */
    static List<PortableTile> fitting(Chip chip, Format format, long depthBytes) {
        return ALL.stream()
                .filter(tile -> format.isNarrow() || tile.rows * tile.columns <= 64 * tile.threads())
                .map(tile -> tile.within(chip.sharedBytes(), depthBytes))
                .filter(tile -> tile.sharedBytes() <= chip.sharedBytes())
                .distinct()
                .toList();
    }

    private PortableTile within(int sharedBytes, long depthBytes) {
        int bytes = rowBytes;
        while (bytes > Math.max(64, 32 * depthWarps)
                && (bytes / 2 >= depthBytes || 3 * bytes * (rows + columns) > sharedBytes)) {
            bytes /= 2;
        }
        long useful = Math.min(Math.ceilDiv(depthBytes, bytes) + 1, sharedBytes / (bytes * (rows + columns)));
        return new PortableTile(rows, columns, rowWarps, columnWarps, depthWarps, bytes, Math.clamp(useful, 2, stages));
    }

    int threads() {
        return 32 * rowWarps * columnWarps * depthWarps;
    }

    int sharedBytes() {
        return Math.max(stages * (rows + columns) * rowBytes, depthWarps == 1 ? 0 : depthWarps * rows * columns * 4);
    }

    /** About how many blocks fit in a multiprocessor's shared memory and registers. */
    int blocksTogether(Chip chip) {
        int registers = Math.min(255, rows * columns * depthWarps * 5 / 4 / threads() + 80);
        return Math.max(1, Math.min(chip.sharedBytes() / sharedBytes(), (1 << 16) / (threads() * registers)));
    }

    @Override
    public String toString() {
        return rows + "x" + columns + " warps " + rowWarps + "x" + columnWarps + "x" + depthWarps + " bytes " + rowBytes
                + " stages " + stages;
    }
}
