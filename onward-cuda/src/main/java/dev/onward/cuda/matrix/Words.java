package dev.onward.cuda.matrix;

import java.util.stream.LongStream;

/** A template's structure of arguments, in which every field takes whole 64-bit words. */
final class Words {
    private final LongStream.Builder words = LongStream.builder();

    Words add(long... values) {
        for (long value : values) {
            words.add(value);
        }
        return this;
    }

    /** The templates' Divisor, which divides any number below 2^31 with one product and one shift. */
    Words divisor(long value) {
        int shift = 31 + 64 - Long.numberOfLeadingZeros(value - 1);
        return add(value | Math.ceilDiv(1L << shift, value) << 32, shift);
    }

    long[] toArray() {
        return words.build().toArray();
    }
}
