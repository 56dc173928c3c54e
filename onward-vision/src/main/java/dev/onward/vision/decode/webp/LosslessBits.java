package dev.onward.vision.decode.webp;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** The bits of a lossless stream, lowest first, and its prefix codes. Reading past the end throws. */
final class LosslessBits {
    private static final int LONGEST_CODE = 15;
    private static final int[] LENGTH_ORDER = {17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

    private final ByteBuffer bytes;
    private int window;
    private int held;

    LosslessBits(ByteBuffer bytes) {
        this.bytes = bytes;
    }

    /** At most 24 bits. */
    int read(int count) {
        for (; held < count; held += 8) {
            window |= (bytes.get() & 255) << held;
        }
        int value = window & ((1 << count) - 1);
        window >>>= count;
        held -= count;
        return value;
    }

    boolean flag() {
        return read(1) == 1;
    }

    /** A canonical prefix code. */
    final class Code {
        /** How many symbols have each length. */
        private final int[] counts = new int[LONGEST_CODE + 1];
        /** In the order of their codes. */
        private final char[] symbols;

        private Code(int[] lengths) {
            Arrays.stream(lengths).forEach(length -> counts[length]++);
            symbols = new char[lengths.length - counts[0]];
            int[] next = new int[counts.length + 1];
            int unused = 1;
            for (int length = 1; length <= LONGEST_CODE; length++) {
                next[length + 1] = next[length] + counts[length];
                unused = 2 * unused - counts[length];
            }
            WebP.require(unused == 0 || symbols.length == 1, "a complete prefix code");
            for (int symbol = 0; symbol < lengths.length; symbol++) {
                if (lengths[symbol] > 0) {
                    symbols[next[lengths[symbol]]++] = (char) symbol;
                }
            }
        }

        int next() {
            if (symbols.length == 1) {
                return symbols[0];
            }
            int shorter = 0;
            int rank = read(1);
            for (int length = 1; rank >= counts[length]; length++) {
                shorter += counts[length];
                rank = 2 * (rank - counts[length]) + read(1);
            }
            return symbols[shorter + rank];
        }
    }

    Code code(int alphabet) {
        int[] lengths = new int[alphabet];
        if (flag()) {
            boolean two = flag();
            lengths[read(flag() ? 8 : 1)] = 1;
            if (two) {
                lengths[read(8)] = 1;
            }
            return new Code(lengths);
        }
        int[] lengthsOfLengths = new int[LENGTH_ORDER.length];
        for (int i = 0, count = 4 + read(4); i < count; i++) {
            lengthsOfLengths[LENGTH_ORDER[i]] = read(3);
        }
        Code ofLengths = new Code(lengthsOfLengths);
        int tokens = flag() ? 2 + read(2 + 2 * read(3)) : alphabet;
        for (int at = 0, last = 8; at < alphabet && tokens > 0; tokens--) {
            int token = ofLengths.next();
            int repeats = switch (token) {
                case 16 -> 3 + read(2);
                case 17 -> 3 + read(3);
                case 18 -> 11 + read(7);
                default -> 1;
            };
            int length = token <= LONGEST_CODE ? token : token == 16 ? last : 0;
            WebP.require(at + repeats <= alphabet, "no more codes than symbols");
            Arrays.fill(lengths, at, at + repeats, length);
            at += repeats;
            last = length > 0 ? length : last;
        }
        return new Code(lengths);
    }
}
