package dev.onward.cuda.matrix;

/** The part of the output that one block of the portable template computes. */
record PortableTile(int rows, int columns, int rowWarps, int columnWarps, int stages) {
    static final PortableTile SMALL = new PortableTile(64, 64, 2, 2, 4);

    private static final int ROW_BYTES = 80;

    /** The tile for outputs with enough rows to fill the GPU. */
    static PortableTile large(double columns) {
        if (columns <= 32) {
            return new PortableTile(128, 32, 4, 1, 3);
        }
        boolean wasteful = Math.ceil(columns / 128) * 128 > 1.2 * Math.ceil(columns / 64) * 64;
        return wasteful ? new PortableTile(128, 64, 2, 2, 3) : new PortableTile(128, 128, 2, 4, 3);
    }

    int threads() {
        return 32 * rowWarps * columnWarps;
    }

    int sharedBytes() {
        return stages * (rows + columns) * ROW_BYTES;
    }

    long count(long batch, long outputRows, long outputColumns) {
        return batch * Math.ceilDiv(outputRows, rows) * Math.ceilDiv(outputColumns, columns);
    }
}
