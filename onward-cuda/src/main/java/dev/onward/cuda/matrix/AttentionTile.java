package dev.onward.cuda.matrix;

import dev.onward.cuda.driver.Chip;
import java.util.List;

/** How the warps of a block of the attention template share out queries, 16 each, and the keys of a stage. */
record AttentionTile(int queryWarps, int keyWarps, int keysInAWarp) {
    private static final List<AttentionTile> ALL = List.of(
            new AttentionTile(4, 1, 32),
            new AttentionTile(1, 4, 32),
            new AttentionTile(4, 1, 64),
            new AttentionTile(8, 1, 32),
            new AttentionTile(8, 1, 64),
            new AttentionTile(7, 1, 32),
            new AttentionTile(2, 4, 32),
            new AttentionTile(2, 2, 32),
            new AttentionTile(2, 2, 64),
            new AttentionTile(1, 4, 16),
            new AttentionTile(1, 8, 16));

    /** The first two cover all sizes between them. */
    static List<AttentionTile> fitting(Chip chip, int depth, int valueDepth) {
        return ALL.stream()
                .filter(tile -> tile.sharedBytes(depth, valueDepth) <= chip.sharedBytes())
                .toList();
    }

    private static int pitch(int depth) {
        return 32 * Math.ceilDiv(depth, 16) + 16;
    }

    int threads() {
        return 32 * queryWarps * keyWarps;
    }

    int sharedBytes(int depth, int valueDepth) {
        int stages = 2 * keyWarps * keysInAWarp * (pitch(depth) + pitch(valueDepth)) + 16 * queryWarps * pitch(depth);
        return Math.max(stages, keyWarps == 1 ? 0 : threads() * pitch(valueDepth));
    }

    long blocks(long heads, long queries) {
        return heads * Math.ceilDiv(queries, 16 * queryWarps);
    }

    double cycles(long heads, long queries, long keys, int multiprocessors) {
        double stages = (double) Math.ceilDiv(keys, keyWarps * keysInAWarp);
        double serial = stages * (120 + 10 * keysInAWarp) + (keyWarps == 1 ? 0 : 200);
        double loading = stages * keyWarps * keysInAWarp * 4;
        double inTurn = (double) Math.ceilDiv(blocks(heads, queries), multiprocessors);
        return inTurn * (loading + 0.7 * serial * threads() / 128) + 1.5 * serial;
    }

    @Override
    public String toString() {
        return "warps " + queryWarps + "x" + keyWarps + " keys " + keysInAWarp;
    }
}
