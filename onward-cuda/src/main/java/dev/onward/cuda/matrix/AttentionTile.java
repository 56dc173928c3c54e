package dev.onward.cuda.matrix;

import dev.onward.cuda.driver.Chip;
import java.util.List;

/** How the warps of a block of the attention template share out blocks of 16 queries, and the keys of a stage. */
record AttentionTile(int queryWarps, int blocksInAWarp, int keyWarps, int keysInAWarp, int stages) {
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
            new AttentionTile(1, 1, 8, 16, 2));

    /** The first two cover all sizes between them. */
    static List<AttentionTile> fitting(Chip chip, int depth, int valueDepth) {
        return ALL.stream()
                .filter(tile -> tile.sharedBytes(depth, valueDepth) <= chip.sharedBytes())
                .filter(tile -> tile.blocksInAWarp * Math.max(depth, valueDepth) <= 128)
                .filter(tile -> tile.keyWarps == 1
                        || tile.threads() * pitch(valueDepth)
                                <= tile.stages * tile.keyWarps * tile.keysInAWarp * (pitch(depth) + pitch(valueDepth)))
                .toList();
    }

    private static int pitch(int depth) {
        return 32 * Math.ceilDiv(depth, 16) + 16;
    }

    int threads() {
        return 32 * queryWarps * keyWarps;
    }

    int sharedBytes(int depth, int valueDepth) {
        return stages * keyWarps * keysInAWarp * (pitch(depth) + pitch(valueDepth))
                + queries() * pitch(Math.max(depth, valueDepth));
    }

    private int queries() {
        return 16 * blocksInAWarp * queryWarps;
    }

    long blocks(long heads, long queries) {
        return heads * Math.ceilDiv(queries, queries());
    }

    double cycles(long heads, long queries, long keys, int multiprocessors) {
        double steps = (double) Math.ceilDiv(keys, keyWarps * keysInAWarp);
        double serial = steps * (120 + (3 + 7 * blocksInAWarp) * keysInAWarp) + (keyWarps == 1 ? 0 : 200);
        double loading = steps * keyWarps * keysInAWarp * 4;
        double inTurn = (double) Math.ceilDiv(blocks(heads, queries), multiprocessors);
        return inTurn * (loading + 0.7 * serial * threads() / 128) + 1.5 * serial;
    }

    @Override
    public String toString() {
        return queries() + " queries warps " + queryWarps + "x" + keyWarps + " keys " + keysInAWarp + " stages "
                + stages;
    }
}
