package dev.onward.vision.decode.webp;

import java.util.Arrays;

/** Reads the coefficients of one macroblock after another, by sections 13 and 14 of RFC 6386. */
final class Vp8Residuals {
    /** Sixteen blocks of luma and four of each chroma come before the block of luma's means. */
    private static final int MEANS = 24;
    /** Across a macroblock there are four blocks of luma, two of each chroma, and the one of the means. */
    private static final int CONTEXTS = 9;

    private static final int LUMA_WITHOUT_MEAN = 0;
    private static final int LUMA_MEANS = 1;
    private static final int CHROMA = 2;
    private static final int LUMA = 3;
    private static final int NODES = 11;
    private static final int[] BANDS = {0, 1, 2, 3, 6, 4, 5, 6, 6, 6, 6, 6, 6, 6, 6, 7};
    private static final int[] ZIGZAG = {0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15};
    private static final int[][] EXTRA_BITS = {
        {159},
        {165, 145},
        {173, 148, 140},
        {176, 155, 140, 135},
        {180, 157, 141, 134, 130},
        {254, 254, 243, 230, 196, 177, 153, 140, 133, 130, 129}
    };

    /** Sixteen for each block. */
    final int[] coefficients = new int[16 * (MEANS + 1)];

    private final Vp8Header header;
    // 1 where the neighbouring block had coefficients.
    private final int[][] above;
    private final int[] left = new int[CONTEXTS];

    Vp8Residuals(Vp8Header header, int columns) {
        this.header = header;
        this.above = new int[columns][CONTEXTS];
    }

    /** Returns a bit for each block that has coefficients. A macroblock that is split has no block of means. */
    int read(int column, int row, int segment, boolean split, boolean skipped) {
        int[] top = above[column];
        if (column == 0) {
            Arrays.fill(left, 0);
        }
        if (skipped) {
            Arrays.fill(top, 0, split ? CONTEXTS - 1 : CONTEXTS, 0);
            Arrays.fill(left, 0, split ? CONTEXTS - 1 : CONTEXTS, 0);
            return 0;
        }
        Arrays.fill(coefficients, 0);
        Vp8Bits bits = header.partitions[row % header.partitions.length];
        int[] steps = header.steps[segment];
        if (!split) {
            int last = CONTEXTS - 1;
            top[last] = left[last] = block(bits, LUMA_MEANS, top[last] + left[last], MEANS, steps[2], steps[3]);
            spreadMeans();
        }
        int filled = 0;
        for (int block = 0; block < MEANS; block++) {
            boolean luma = block < 16;
            int x = luma ? block % 4 : block / 4 * 2 - 4 + block % 2;
            int y = luma ? block / 4 : block / 2 - 4;
            int type = luma ? split ? LUMA : LUMA_WITHOUT_MEAN : CHROMA;
            top[x] = left[y] = block(bits, type, top[x] + left[y], block, steps[luma ? 0 : 4], steps[luma ? 1 : 5]);
            filled |= (coefficients[16 * block] != 0 ? 1 : top[x]) << block;
        }
        return filled;
    }

    /** Returns 1 if the block has any token before its end, and else 0. */
    private int block(Vp8Bits bits, int type, int neighbours, int block, int firstStep, int otherStep) {
        int[] chances = header.tokenChances;
        int first = type == LUMA_WITHOUT_MEAN ? 1 : 0;
        int context = neighbours;
        for (int i = first; i < 16; i++) {
            int node = ((type * 8 + BANDS[i]) * 3 + context) * NODES;
            // The end cannot follow a zero.
            if ((i == first || context > 0) && !bits.read(chances[node])) {
                return i > first ? 1 : 0;
            }
            int size = bits.read(chances[node + 1]) ? size(bits, chances, node) : 0;
            if (size > 0) {
                coefficients[16 * block + ZIGZAG[i]] = bits.withSign(size) * (i == 0 ? firstStep : otherStep);
            }
            context = Math.min(size, 2);
        }
        return 1;
    }

    private static int size(Vp8Bits bits, int[] chances, int node) {
        if (!bits.read(chances[node + 2])) {
            return 1;
        }
        if (!bits.read(chances[node + 3])) {
            return bits.read(chances[node + 4]) ? 3 + bits.bit(chances[node + 5]) : 2;
        }
        int pair = bits.read(chances[node + 6]) ? 1 + bits.bit(chances[node + 8]) : 0;
        int category = 2 * pair + bits.bit(chances[node + (pair == 0 ? 7 : 8 + pair)]);
        int extra = 0;
        for (int chance : EXTRA_BITS[category]) {
            extra = extra << 1 | bits.bit(chance);
        }
        return 3 + (2 << category) + extra;
    }

    /** The inverse Walsh-Hadamard transform, which gives each block of luma its first coefficient. */
    private void spreadMeans() {
        int first = 16 * MEANS;
        for (int i = 0; i < 4; i++) {
            transform(first + i, 4);
        }
        for (int i = 0; i < 4; i++) {
            transform(first + 4 * i, 1);
        }
        for (int block = 0; block < 16; block++) {
            coefficients[16 * block] = (coefficients[first + block] + 3) >> 3;
        }
    }

    private void transform(int at, int step) {
        int[] values = coefficients;
        int outerSum = values[at] + values[at + 3 * step];
        int innerSum = values[at + step] + values[at + 2 * step];
        int outerDifference = values[at] - values[at + 3 * step];
        int innerDifference = values[at + step] - values[at + 2 * step];
        values[at] = outerSum + innerSum;
        values[at + step] = outerDifference + innerDifference;
        values[at + 2 * step] = outerSum - innerSum;
        values[at + 3 * step] = outerDifference - innerDifference;
    }
}
