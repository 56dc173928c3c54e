package dev.onward.vision.decode.webp;

import java.util.Arrays;
import java.util.function.IntBinaryOperator;

/** Undoes the transforms of a lossless stream, in place where the size stays. Pixels are ARGB. */
final class Transforms {
    private static final int BLACK = 0xff000000;
    private static final int RED_AND_BLUE = 0x00ff00ff;

    private Transforms() {}

    /** @param modes gives, for an x and a y, a pixel whose green says how to predict there */
    static int[] addPredictions(int[] pixels, int width, IntBinaryOperator modes) {
        for (int at = 0, y = 0; at < pixels.length; y++) {
            for (int x = 0; x < width; x++, at++) {
                int guess;
                if (x == 0 || y == 0) {
                    guess = at == 0 ? BLACK : pixels[at - (y == 0 ? 1 : width)];
                } else {
                    int up = at - width;
                    int mode = modes.applyAsInt(x, y) >> 8 & 15;
                    guess = predicted(mode, pixels[at - 1], pixels[up - 1], pixels[up], pixels[up + 1]);
                }
                pixels[at] = sum(pixels[at], guess);
            }
        }
        return pixels;
    }

    private static int predicted(int mode, int left, int corner, int top, int right) {
        return switch (mode) {
            case 1 -> left;
            case 2 -> top;
            case 3 -> right;
            case 4 -> corner;
            case 5 -> mean(mean(left, right), top);
            case 6 -> mean(left, corner);
            case 7 -> mean(left, top);
            case 8 -> mean(corner, top);
            case 9 -> mean(top, right);
            case 10 -> mean(mean(left, corner), mean(top, right));
            case 11 -> distance(top, corner) < distance(left, corner) ? left : top;
            case 12 -> extrapolated(left, top, corner, 1);
            case 13 -> extrapolated(mean(left, top), mean(left, top), corner, 2);
            default -> BLACK;
        };
    }

    private static int sum(int a, int b) {
        return (((a & RED_AND_BLUE) + (b & RED_AND_BLUE)) & RED_AND_BLUE)
                | (((a & ~RED_AND_BLUE) + (b & ~RED_AND_BLUE)) & ~RED_AND_BLUE);
    }

    private static int mean(int a, int b) {
        return (a & b) + (((a ^ b) & 0xfefefefe) >>> 1);
    }

    private static int distance(int a, int b) {
        int total = 0;
        for (int shift = 0; shift < Integer.SIZE; shift += 8) {
            total += Math.abs((a >> shift & 255) - (b >> shift & 255));
        }
        return total;
    }

    /** For each channel, {@code base + (to - from) / divisor} within the range of a byte. */
    private static int extrapolated(int base, int to, int from, int divisor) {
        int pixel = 0;
        for (int shift = 0; shift < Integer.SIZE; shift += 8) {
            int change = ((to >> shift & 255) - (from >> shift & 255)) / divisor;
            pixel |= Math.clamp((base >> shift & 255) + change, 0, 255) << shift;
        }
        return pixel;
    }

    /** @param factors gives, for an x and a y, the shares of red in blue, green in blue and green in red, in 32nds */
    static int[] addColours(int[] pixels, int width, IntBinaryOperator factors) {
        for (int at = 0; at < pixels.length; at++) {
            int shares = factors.applyAsInt(at % width, at / width);
            byte green = (byte) (pixels[at] >> 8);
            byte red = (byte) ((pixels[at] >> 16) + (((byte) shares * green) >> 5));
            int blue = pixels[at] + (((byte) (shares >> 8) * green) >> 5) + (((byte) (shares >> 16) * red) >> 5);
            pixels[at] = (pixels[at] & ~RED_AND_BLUE) | (red & 255) << 16 | (blue & 255);
        }
        return pixels;
    }

    static int[] addGreen(int[] pixels) {
        Arrays.setAll(pixels, at -> sum(pixels[at], (pixels[at] >> 8 & 255) * 0x00010001));
        return pixels;
    }

    /**
     * Replaces indices by colours.
     *
     * @param changes each colour of the palette, less the one before
     * @param packed how many indices the green of a pixel holds
     */
    static int[] lookUp(int[] indices, int width, int height, int[] changes, int packed) {
        int[] palette = Arrays.copyOf(changes, 256);
        for (int i = 1; i < changes.length; i++) {
            palette[i] = sum(palette[i - 1], changes[i]);
        }
        int depth = 8 / packed;
        int across = Math.ceilDiv(width, packed);
        int[] pixels = new int[width * height];
        Arrays.setAll(pixels, at -> {
            int x = at % width;
            return palette[indices[at / width * across + x / packed] >> (8 + x % packed * depth) & ((1 << depth) - 1)];
        });
        return pixels;
    }
}
