package dev.onward.cuda.matrix;

import dev.onward.cuda.driver.Chip;
import java.util.List;

/** How the warps of a block of the attention template share out blocks of 16 queries, and the keys of a stage. */
record AttentionTile(int queryWarps, int blocksInAWarp, int keyWarps, int keysInAWarp, int stages, Means means) {
    /** The columns that lie together in shared memory. */
    static final int PANEL = 64;

    private static final int BARRIER_BYTES = 256;

    /** How a tile loads and multiplies. */
    enum Means {
        PORTABLE,
        /** A Hopper's TMA. */
        BULK,
        /** That, and its wgmma. */
        WARPGROUPS
    }

    AttentionTile(int queryWarps, int blocksInAWarp, int keyWarps, int keysInAWarp, int stages) {
        this(queryWarps, blocksInAWarp, keyWarps, keysInAWarp, stages, Means.PORTABLE);
    }

    private static final List<AttentionTile> ALL = List.of(
            new AttentionTile(4, 1, 1, 32, 4),
            new AttentionTile(1, 1, 4, 16, 3),
            new AttentionTile(4, 1, 1, 32, 2),
            new AttentionTile(4, 1, 1, 64, 2),
            new AttentionTile(8, 1, 1, 32, 4),
            new AttentionTile(8, 1, 1, 64, 2),
            new AttentionTile(7, 1, 1, 32, 4),
            new AttentionTile(5, 1, 1, 48, 2),
            new AttentionTile(4, 2, 1, 32, 2),
            new AttentionTile(4, 2, 1, 32, 4),
            new AttentionTile(4, 2, 1, 64, 2),
            new AttentionTile(4, 2, 1, 16, 6),
            new AttentionTile(7, 2, 1, 16, 6),
            new AttentionTile(7, 2, 1, 32, 4),
            new AttentionTile(2, 2, 1, 32, 3),
            new AttentionTile(2, 1, 4, 32, 2),
            new AttentionTile(2, 1, 2, 32, 2),
            new AttentionTile(2, 1, 4, 16, 4),
            new AttentionTile(1, 1, 4, 32, 2),
            new AttentionTile(1, 1, 4, 16, 2),
            new AttentionTile(1, 1, 8, 16, 2),
            new AttentionTile(1, 1, 4, 32, 2, Means.BULK),
            new AttentionTile(2, 1, 4, 64, 1, Means.BULK),
            new AttentionTile(3, 1, 4, 64, 1, Means.BULK),
            new AttentionTile(4, 1, 1, 64, 2, Means.WARPGROUPS),
            new AttentionTile(4, 1, 1, 112, 2, Means.WARPGROUPS),
            new AttentionTile(4, 1, 2, 64, 2, Means.WARPGROUPS),
            new AttentionTile(4, 1, 2, 112, 1, Means.WARPGROUPS),
            new AttentionTile(4, 1, 4, 64, 1, Means.WARPGROUPS),
            new AttentionTile(8, 1, 1, 64, 3, Means.WARPGROUPS));

    /** The first two cover all sizes between them. */
    static List<AttentionTile> fitting(Chip chip, int depth, int valueDepth, boolean onHopper) {
        return ALL.stream()
                .filter(tile -> onHopper || tile.means == Means.PORTABLE)
                .filter(tile -> tile.sharedBytes(depth, valueDepth) <= chip.sharedBytes())
                .filter(tile -> tile.blocksInAWarp * Math.max(depth, valueDepth) <= 128)
                .toList();
    }

    private static int rowBytes(int depth) {
        return 2 * PANEL * Math.ceilDiv(depth, PANEL);
    }

    int threads() {
        return 32 * queryWarps * keyWarps;
    }

    int sharedBytes(int depth, int valueDepth) {
        int staged = stages * keyWarps * keysInAWarp * (rowBytes(depth) + rowBytes(valueDepth));
        int merged = 32 * queryWarps * (keyWarps - 1) * (16 + rowBytes(valueDepth));
        return queries() * rowBytes(Math.max(depth, valueDepth)) + Math.max(staged, merged) + BARRIER_BYTES;
    }

    int queries() {
        return 16 * blocksInAWarp * queryWarps;
    }

    long blocks(long heads, long queries) {
        return heads * Math.ceilDiv(queries, queries());
    }

    double cycles(long heads, long queries, long keys, int multiprocessors) {
        double steps = (double) Math.ceilDiv(keys, keyWarps * keysInAWarp);
        double serial = steps * (120 + (3 + 7 * blocksInAWarp) * keysInAWarp) + (keyWarps == 1 ? 0 : 200);
        serial *= means == Means.WARPGROUPS ? 0.6 : 1;
        double loading = steps * keyWarps * keysInAWarp * (means == Means.PORTABLE ? 10 : 4);
        double inTurn = (double) Math.ceilDiv(blocks(heads, queries), multiprocessors);
        return inTurn * (loading + 0.7 * serial * threads() / 128) + 1.5 * serial;
    }

    @Override
    public String toString() {
        return queries() + " queries warps " + queryWarps + "x" + keyWarps + " keys " + keysInAWarp + " stages "
                + stages + (means == Means.PORTABLE ? "" : " " + means);
    }
}
