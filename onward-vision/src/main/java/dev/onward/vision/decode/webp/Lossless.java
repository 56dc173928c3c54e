package dev.onward.vision.decode.webp;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Decodes a lossless stream to ARGB pixels, by section 3 of RFC 9649. */
final class Lossless {
    private static final int LITERALS = 256;
    private static final int LENGTHS = 24;
    private static final int DISTANCES = 40;
    private static final int LARGEST_CACHE_BITS = 11;

    private record Offset(int left, int up) {}

    /** The earlier pixels that have short codes, nearest first. */
    private static final List<Offset> NEIGHBOURS = IntStream.range(8, 128)
            .mapToObj(i -> new Offset(i % 16 - 7, i / 16))
            .sorted(Comparator.<Offset>comparingInt(at -> at.left * at.left + at.up * at.up)
                    .thenComparingInt(at -> -at.up)
                    .thenComparingInt(at -> -at.left))
            .toList();

    private final LosslessBits bits;

    private Lossless(LosslessBits bits) {
        this.bits = bits;
    }

    static int[] decode(LosslessBits bits, int width, int height) {
        return new Lossless(bits).transformed(width, height);
    }

    private int[] transformed(int fullWidth, int height) {
        Deque<UnaryOperator<int[]>> inverses = new ArrayDeque<>();
        BitSet seen = new BitSet();
        int width = fullWidth;
        while (bits.flag()) {
            int kind = bits.read(2);
            WebP.require(!seen.get(kind), "each transform at most once");
            seen.set(kind);
            int own = width;
            if (kind < 2) {
                Blocks blocks = blocks(width, height);
                inverses.push(pixels -> kind == 0
                        ? Transforms.addPredictions(pixels, own, blocks::at)
                        : Transforms.addColours(pixels, own, blocks::at));
            } else if (kind == 2) {
                inverses.push(Transforms::addGreen);
            } else {
                int[] palette = plain(bits.read(8) + 1, 1);
                int packed = palette.length <= 2 ? 8 : palette.length <= 4 ? 4 : palette.length <= 16 ? 2 : 1;
                inverses.push(pixels -> Transforms.lookUp(pixels, own, height, palette, packed));
                width = Math.ceilDiv(width, packed);
            }
        }
        int cacheBits = cacheBits();
        int[] pixels = coded(width, height, cacheBits, bits.flag() ? blocks(width, height) : Blocks.ONE);
        for (UnaryOperator<int[]> inverse : inverses) {
            pixels = inverse.apply(pixels);
        }
        return pixels;
    }

    /** A value for each square block of an image. */
    private static final class Blocks {
        static final Blocks ONE = new Blocks(new int[1], Integer.SIZE - 1, 1);

        final int[] values;
        private final int shift;
        private final int across;

        Blocks(int[] values, int shift, int across) {
            this.values = values;
            this.shift = shift;
            this.across = across;
        }

        int at(int x, int y) {
            return values[(y >> shift) * across + (x >> shift)];
        }
    }

    private Blocks blocks(int width, int height) {
        int shift = bits.read(3) + 2;
        int across = Math.ceilDiv(width, 1 << shift);
        return new Blocks(plain(across, Math.ceilDiv(height, 1 << shift)), shift, across);
    }

    private int[] plain(int width, int height) {
        return coded(width, height, cacheBits(), Blocks.ONE);
    }

    private int cacheBits() {
        if (!bits.flag()) {
            return 0;
        }
        int count = bits.read(4);
        WebP.require(count >= 1 && count <= LARGEST_CACHE_BITS, "a colour cache of 1 to 11 bits");
        return count;
    }

    private record Group(
            LosslessBits.Code green,
            LosslessBits.Code red,
            LosslessBits.Code blue,
            LosslessBits.Code alpha,
            LosslessBits.Code distance) {}

    private int[] coded(int width, int height, int cacheBits, Blocks grouping) {
        int[] cache = new int[cacheBits == 0 ? 0 : 1 << cacheBits];
        Group[] groups = new Group
                [Arrays.stream(grouping.values).map(Lossless::group).max().orElseThrow() + 1];
        Arrays.setAll(
                groups,
                _ -> new Group(
                        bits.code(LITERALS + LENGTHS + cache.length),
                        bits.code(LITERALS),
                        bits.code(LITERALS),
                        bits.code(LITERALS),
                        bits.code(DISTANCES)));
        int[] pixels = new int[width * height];
        for (int at = 0, cached = 0; at < pixels.length; ) {
            Group group = groups[group(grouping.at(at % width, at / width))];
            int symbol = group.green.next();
            if (symbol < LITERALS) {
                pixels[at++] = symbol << 8 | group.red.next() << 16 | group.blue.next() | group.alpha.next() << 24;
            } else if (symbol < LITERALS + LENGTHS) {
                int end = at + number(symbol - LITERALS);
                int distance = distance(number(group.distance.next()), width);
                WebP.require(distance <= at && end <= pixels.length, "copies inside the picture");
                for (; at < end; at++) {
                    pixels[at] = pixels[at - distance];
                }
            } else {
                for (; cached < at; cached++) {
                    cache[(pixels[cached] * 0x1e35a7bd) >>> (Integer.SIZE - cacheBits)] = pixels[cached];
                }
                pixels[at++] = cache[symbol - LITERALS - LENGTHS];
            }
        }
        return pixels;
    }

    private static int group(int pixel) {
        return pixel >> 8 & 0xffff;
    }

    /** A length or a distance, whose symbol gives its two leading bits. */
    private int number(int symbol) {
        int extra = symbol / 2 - 1;
        return 1 + (symbol < 4 ? symbol : ((2 + symbol % 2) << extra) + bits.read(extra));
    }

    private static int distance(int number, int width) {
        if (number > NEIGHBOURS.size()) {
            return number - NEIGHBOURS.size();
        }
        Offset offset = NEIGHBOURS.get(number - 1);
        return Math.max(1, offset.up * width + offset.left);
    }
}
