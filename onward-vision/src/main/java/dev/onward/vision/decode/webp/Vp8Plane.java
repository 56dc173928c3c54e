package dev.onward.vision.decode.webp;

import java.util.Arrays;

/** Luma or one chroma of a frame, inside the margins that prediction reads. It is built block by block. */
final class Vp8Plane {
    // The modes of prediction, numbered as RFC 6386 numbers those of 4x4 blocks. Whole macroblocks have the first four.
    static final int MEAN = 0;
    static final int GRADIENT = 1;
    static final int VERTICAL = 2;
    static final int HORIZONTAL = 3;
    static final int DOWN_LEFT = 4;
    static final int DOWN_RIGHT = 5;
    static final int STEEP_RIGHT = 6;
    static final int STEEP_LEFT = 7;
    static final int SHALLOW_DOWN = 8;
    static final int SHALLOW_UP = 9;

    private static final int MARGIN = 4;
    /** Where the corner is in {@link #edge}. */
    private static final int CORNER = 5;

    final byte[] samples;
    final int stride;
    /** The side of a macroblock. */
    final int side;

    /** A small block's neighbours: up its left side, the corner, and eight along the top. Both ends are repeated. */
    private final int[] edge = new int[CORNER + 10];

    Vp8Plane(int columns, int rows, int side) {
        this.side = side;
        this.stride = 1 + columns * side + MARGIN;
        this.samples = new byte[stride * (1 + rows * side)];
        Arrays.fill(samples, (byte) 129);
        Arrays.fill(samples, 0, stride, (byte) 127);
    }

    int at(int x, int y) {
        return (y + 1) * stride + x + 1;
    }

    int get(int at) {
        return samples[at] & 255;
    }

    void set(int at, int value) {
        samples[at] = (byte) Math.clamp(value, 0, 255);
    }

    /** Repeats the last sample of a row of macroblocks, for the one below to find above and to its right. */
    void extend(int row) {
        int end = at(stride - 1 - MARGIN, (row + 1) * side - 1);
        Arrays.fill(samples, end, end + MARGIN, samples[end - 1]);
    }

    void predictWhole(int column, int row, int mode) {
        int start = at(column * side, row * side);
        int mean = mode == MEAN ? mean(start, side, row > 0, column > 0) : 0;
        int corner = get(start - stride - 1);
        for (int y = 0; y < side; y++) {
            int left = get(start + y * stride - 1);
            for (int x = 0; x < side; x++) {
                int above = get(start - stride + x);
                set(
                        start + y * stride + x,
                        switch (mode) {
                            case MEAN -> mean;
                            case VERTICAL -> above;
                            case HORIZONTAL -> left;
                            default -> left + above - corner;
                        });
            }
        }
    }

    private int mean(int start, int size, boolean above, boolean left) {
        int count = (above ? size : 0) + (left ? size : 0);
        int sum = count / 2;
        for (int i = 0; i < size; i++) {
            sum += (above ? get(start - stride + i) : 0) + (left ? get(start + i * stride - 1) : 0);
        }
        return count == 0 ? 128 : sum / count;
    }

    /** @param aboveRight where the four samples are that continue the row above */
    void predictSmall(int start, int aboveRight, int mode) {
        for (int i = 0; i < 4; i++) {
            edge[CORNER - 1 - i] = get(start + i * stride - 1);
            edge[CORNER + 1 + i] = get(start - stride + i);
            edge[CORNER + 5 + i] = get(aboveRight + i);
        }
        edge[CORNER] = get(start - stride - 1);
        edge[0] = edge[1];
        edge[CORNER + 9] = edge[CORNER + 8];
        int mean = mode == MEAN ? mean(start, 4, true, true) : 0;
        for (int y = 0; y < 4; y++) {
            for (int x = 0; x < 4; x++) {
                set(start + y * stride + x, mode == MEAN ? mean : predicted(mode, x, y));
            }
        }
    }

    /** Each direction meets the edge at a sample or halfway between two, counted here in halves from the corner. */
    private int predicted(int mode, int x, int y) {
        return switch (mode) {
            case GRADIENT -> edge[CORNER + 1 + x] + edge[CORNER - 1 - y] - edge[CORNER];
            case VERTICAL -> smoothed(2 * x + 2);
            case HORIZONTAL -> smoothed(-2 * y - 2);
            case DOWN_LEFT -> smoothed(2 * (x + y + 2));
            case DOWN_RIGHT -> smoothed(2 * (x - y));
            case STEEP_RIGHT -> smoothed(2 * x - y < -1 ? 2 - 2 * y : 2 * x - y + 1);
            case STEEP_LEFT -> smoothed(x == 3 && y > 1 ? 2 * y + 8 : 2 * x + y + 3);
            case SHALLOW_DOWN -> smoothed(2 * y - x < -1 ? 2 * x - 2 : x - 2 * y - 1);
            default -> x + 2 * y > 5 ? edge[0] : smoothed(-x - 2 * y - 3);
        };
    }

    private int smoothed(int halves) {
        int i = CORNER + (halves >> 1);
        return (halves & 1) == 0
                ? (edge[i - 1] + 2 * edge[i] + edge[i + 1] + 2) >> 2
                : (edge[i] + edge[i + 1] + 1) >> 1;
    }

    /** Adds the inverse cosine transform of 16 coefficients to a small block, and overwrites them. */
    void addResidual(int start, int[] coefficients, int first) {
        for (int i = 0; i < 4; i++) {
            transform(coefficients, first + i, 4);
        }
        for (int y = 0; y < 4; y++) {
            transform(coefficients, first + 4 * y, 1);
            for (int x = 0; x < 4; x++) {
                int at = start + y * stride + x;
                set(at, get(at) + ((coefficients[first + 4 * y + x] + 4) >> 3));
            }
        }
    }

    private static void transform(int[] values, int at, int step) {
        int sum = values[at] + values[at + 2 * step];
        int difference = values[at] - values[at + 2 * step];
        int inner = sine(values[at + step]) - cosine(values[at + 3 * step]);
        int outer = cosine(values[at + step]) + sine(values[at + 3 * step]);
        values[at] = sum + outer;
        values[at + step] = difference + inner;
        values[at + 2 * step] = difference - inner;
        values[at + 3 * step] = sum - outer;
    }

    /** Times the root of 2 and the sine of an eighth of pi. */
    private static int sine(int value) {
        return (value * 35468) >> 16;
    }

    private static int cosine(int value) {
        return value + ((value * 20091) >> 16);
    }
}
