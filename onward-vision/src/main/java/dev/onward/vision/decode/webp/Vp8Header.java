package dev.onward.vision.decode.webp;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** What a key frame states before its macroblocks, by sections 9 and 19.2 of RFC 6386. */
final class Vp8Header {
    private static final int SEGMENTS = 4;
    private static final int START_CODE = 0x2a019d;
    private static final int SIZE_MASK = 0x3fff;
    private static final int[] SEGMENT_TREE = {2, 4, 0, -1, -2, -3};

    final int width;
    final int height;
    /** The first partition, which goes on with each macroblock's modes. */
    final Vp8Bits modes;
    /** Rows of macroblocks take their coefficients from these in turn. */
    final Vp8Bits[] partitions;

    final boolean simpleFilter;
    final int sharpness;
    final int[] tokenChances = Vp8Tables.TOKENS.clone();
    /** For each segment, the steps of the first and of the other coefficients: of luma, luma's means and chroma. */
    final int[][] steps = new int[SEGMENTS][];

    private final int[] segmentChances = new int[SEGMENTS - 1];
    private final int[] quantisers = new int[SEGMENTS];
    private final int[] levels = new int[SEGMENTS];
    private final int frameLevel;
    private final int skipChance;
    private boolean hasSegmentMap;
    private boolean absoluteSegments;
    private int intraLevel;
    private int splitLevel;

    /** @param frame little-endian */
    Vp8Header(ByteBuffer frame) {
        int tag = threeBytes(frame);
        WebP.require((tag & 1) == 0 && threeBytes(frame) == START_CODE, "a key frame");
        width = frame.getShort() & SIZE_MASK;
        height = frame.getShort() & SIZE_MASK;
        modes = new Vp8Bits(take(frame, tag >> 5));
        // The colour space has one legal value, and clamping does no harm where it is not needed.
        modes.unsigned(2);
        if (modes.flag()) {
            readSegments();
        }
        simpleFilter = modes.flag();
        frameLevel = modes.unsigned(6);
        sharpness = modes.unsigned(3);
        boolean adjustsLevels = modes.flag();
        if (adjustsLevels && modes.flag()) {
            int[] changes = new int[8];
            Arrays.setAll(changes, _ -> modes.optional(6));
            intraLevel = changes[0];
            splitLevel = changes[4];
        }
        partitions = new Vp8Bits[1 << modes.unsigned(2)];
        ByteBuffer sizes = take(frame, 3 * (partitions.length - 1));
        Arrays.setAll(
                partitions,
                _ -> new Vp8Bits(take(frame, sizes.hasRemaining() ? threeBytes(sizes) : frame.remaining())));
        readSteps();
        // Whether the probabilities outlast this frame.
        modes.flag();
        Arrays.setAll(tokenChances, i -> modes.read(Vp8Tables.UPDATES[i]) ? modes.unsigned(8) : tokenChances[i]);
        skipChance = modes.flag() ? modes.unsigned(8) : -1;
    }

    private static int threeBytes(ByteBuffer bytes) {
        return (bytes.get() & 255) | (bytes.get() & 255) << 8 | (bytes.get() & 255) << 16;
    }

    private static ByteBuffer take(ByteBuffer bytes, int length) {
        ByteBuffer part = bytes.slice(bytes.position(), length);
        bytes.position(bytes.position() + length);
        return part;
    }

    private void readSegments() {
        hasSegmentMap = modes.flag();
        if (modes.flag()) {
            absoluteSegments = modes.flag();
            Arrays.setAll(quantisers, _ -> modes.optional(7));
            Arrays.setAll(levels, _ -> modes.optional(6));
        }
        if (hasSegmentMap) {
            Arrays.setAll(segmentChances, _ -> modes.flag() ? modes.unsigned(8) : 255);
        }
    }

    private void readSteps() {
        int base = modes.unsigned(7);
        int[] changes = new int[5];
        Arrays.setAll(changes, _ -> modes.optional(4));
        Arrays.setAll(steps, segment -> {
            int index = quantisers[segment] + (absoluteSegments ? 0 : base);
            return new int[] {
                step(Vp8Tables.DC, index + changes[0]),
                step(Vp8Tables.AC, index),
                step(Vp8Tables.DC, index + changes[1]) * 2,
                Math.max(8, step(Vp8Tables.AC, index + changes[2]) * 155 / 100),
                Math.min(132, step(Vp8Tables.DC, index + changes[3])),
                step(Vp8Tables.AC, index + changes[4])
            };
        });
    }

    private static int step(int[] table, int index) {
        return table[Math.clamp(index, 0, table.length - 1)];
    }

    int readSegment() {
        return hasSegmentMap ? modes.leaf(SEGMENT_TREE, segmentChances, 0) : 0;
    }

    /** Whether the next macroblock has no coefficients. */
    boolean readSkip() {
        return skipChance >= 0 && modes.read(skipChance);
    }

    /** The strength of the loop filter, for a macroblock that is predicted whole or split. */
    int filterLevel(int segment, boolean split) {
        int level = levels[segment] + (absoluteSegments ? 0 : frameLevel) + intraLevel + (split ? splitLevel : 0);
        return frameLevel == 0 ? 0 : Math.clamp(level, 0, 63);
    }
}
