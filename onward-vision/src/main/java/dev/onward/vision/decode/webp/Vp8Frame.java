package dev.onward.vision.decode.webp;

import static dev.onward.vision.decode.webp.Vp8Plane.DOWN_LEFT;
import static dev.onward.vision.decode.webp.Vp8Plane.DOWN_RIGHT;
import static dev.onward.vision.decode.webp.Vp8Plane.GRADIENT;
import static dev.onward.vision.decode.webp.Vp8Plane.HORIZONTAL;
import static dev.onward.vision.decode.webp.Vp8Plane.MEAN;
import static dev.onward.vision.decode.webp.Vp8Plane.SHALLOW_DOWN;
import static dev.onward.vision.decode.webp.Vp8Plane.SHALLOW_UP;
import static dev.onward.vision.decode.webp.Vp8Plane.STEEP_LEFT;
import static dev.onward.vision.decode.webp.Vp8Plane.STEEP_RIGHT;
import static dev.onward.vision.decode.webp.Vp8Plane.VERTICAL;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Decodes a key frame of VP8, which is what a lossy WebP holds, to the pixels that libwebp gives. */
final class Vp8Frame {
    private static final int SPLIT = 10;
    private static final int[] LUMA_TREE = {-SPLIT, 2, 4, 6, -MEAN, -VERTICAL, -HORIZONTAL, -GRADIENT};
    private static final int[] LUMA_CHANCES = {145, 156, 163, 128};
    private static final int[] CHROMA_TREE = {-MEAN, 2, -VERTICAL, 4, -HORIZONTAL, -GRADIENT};
    private static final int[] CHROMA_CHANCES = {142, 114, 183};
    private static final int[] SMALL_TREE = {
        -MEAN,
        2,
        -GRADIENT,
        4,
        -VERTICAL,
        6,
        8,
        12,
        -HORIZONTAL,
        10,
        -DOWN_RIGHT,
        -STEEP_RIGHT,
        -DOWN_LEFT,
        14,
        -STEEP_LEFT,
        16,
        -SHALLOW_DOWN,
        -SHALLOW_UP
    };

    private final Vp8Header header;
    private final Vp8Residuals residuals;
    private final Vp8Plane luma;
    private final List<Vp8Plane> chroma;
    // The modes of the neighbouring small blocks.
    private final int[][] above;
    private final int[] left = new int[4];

    Vp8Frame(Vp8Header header) {
        int columns = Math.ceilDiv(header.width, 16);
        int rows = Math.ceilDiv(header.height, 16);
        this.header = header;
        this.residuals = new Vp8Residuals(header, columns);
        this.luma = new Vp8Plane(columns, rows, 16);
        this.chroma = List.of(new Vp8Plane(columns, rows, 8), new Vp8Plane(columns, rows, 8));
        this.above = new int[columns][4];
        @Nullable Vp8Filter[] filters = new Vp8Filter[rows * columns];
        for (int row = 0; row < rows; row++) {
            Arrays.fill(left, MEAN);
            for (int column = 0; column < columns; column++) {
                filters[row * columns + column] = macroblock(column, row);
            }
            luma.extend(row);
        }
        // Prediction reads samples that are not yet filtered.
        List<Vp8Plane> filtered = header.simpleFilter ? List.of(luma) : List.of(luma, chroma.get(0), chroma.get(1));
        for (Vp8Plane plane : filtered) {
            for (int i = 0; i < filters.length; i++) {
                Vp8Filter filter = filters[i];
                if (filter != null) {
                    filter.apply(plane, i % columns, i / columns);
                }
            }
        }
    }

    /** Builds a macroblock, and returns its filter if it has one. */
    private @Nullable Vp8Filter macroblock(int column, int row) {
        int segment = header.readSegment();
        boolean skipped = header.readSkip();
        int mode = header.modes.leaf(LUMA_TREE, LUMA_CHANCES, 0);
        int filled = residuals.read(column, row, segment, mode == SPLIT, skipped);
        if (mode != SPLIT) {
            luma.predictWhole(column, row, mode);
            Arrays.fill(above[column], mode);
            Arrays.fill(left, mode);
        }
        for (int block = 0; block < 16; block++) {
            int x = block % 4;
            int y = block / 4;
            int start = luma.at(16 * column + 4 * x, 16 * row + 4 * y);
            if (mode == SPLIT) {
                int own = header.modes.leaf(SMALL_TREE, Vp8Tables.MODES, (above[column][x] * 10 + left[y]) * 9);
                above[column][x] = left[y] = own;
                luma.predictSmall(
                        start, x == 3 ? luma.at(16 * column + 16, 16 * row - 1) : start - luma.stride + 4, own);
            }
            addResidual(luma, start, block, filled);
        }
        int chromaMode = header.modes.leaf(CHROMA_TREE, CHROMA_CHANCES, 0);
        for (int i = 0; i < chroma.size(); i++) {
            Vp8Plane plane = chroma.get(i);
            plane.predictWhole(column, row, chromaMode);
            for (int block = 0; block < 4; block++) {
                int start = plane.at(8 * column + block % 2 * 4, 8 * row + block / 2 * 4);
                addResidual(plane, start, 16 + 4 * i + block, filled);
            }
        }
        int level = header.filterLevel(segment, mode == SPLIT);
        return level == 0 ? null : new Vp8Filter(header, level, mode == SPLIT || filled != 0);
    }

    private void addResidual(Vp8Plane plane, int start, int block, int filled) {
        if ((filled >> block & 1) != 0) {
            plane.addResidual(start, residuals.coefficients, 16 * block);
        }
    }

    /** Writes red, green and blue to the first three of each pixel's channels, by BT.601 in libwebp's fixed point. */
    void paint(byte[] pixels, int channels) {
        int[] blues = new int[header.width];
        int[] reds = new int[header.width];
        for (int y = 0; y < header.height; y++) {
            enlarge(chroma.get(0), y, blues);
            enlarge(chroma.get(1), y, reds);
            for (int x = 0, at = y * header.width * channels; x < header.width; x++, at += channels) {
                int grey = scaled(luma.get(luma.at(x, y)), 19077);
                pixels[at] = level(grey + scaled(reds[x], 26149) - 14234);
                pixels[at + 1] = level(grey - scaled(blues[x], 6419) - scaled(reds[x], 13320) + 8708);
                pixels[at + 2] = level(grey + scaled(blues[x], 33050) - 17685);
            }
        }
    }

    /** One row of chroma at full size. Along each axis the nearer sample weighs three times the farther. */
    private void enlarge(Vp8Plane plane, int y, int[] row) {
        int near = plane.at(0, y / 2);
        int far = plane.at(0, farther(y, header.height));
        for (int x = 0; x < row.length; x++) {
            int other = farther(x, row.length);
            int own = 3 * plane.get(near + x / 2) + plane.get(far + x / 2);
            row[x] = (3 * own + 3 * plane.get(near + other) + plane.get(far + other) + 8) >> 4;
        }
    }

    private static int farther(int position, int length) {
        return Math.clamp((position >> 1) + 2 * (position & 1) - 1, 0, (length - 1) >> 1);
    }

    private static int scaled(int sample, int factor) {
        return (sample * factor) >> 8;
    }

    private static byte level(int sixtyFourths) {
        return (byte) Math.clamp(sixtyFourths >> 6, 0, 255);
    }
}
