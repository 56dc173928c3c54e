package dev.onward.vision.decode.webp;

import java.nio.ByteBuffer;

/** VP8's arithmetic decoder, on one partition. Reading past its end throws. */
final class Vp8Bits {
    private static final int EVEN = 128;

    private final ByteBuffer bytes;
    private int range = 255;
    private int value;
    /** How many bits of the value lie below the range's. */
    private int spare = -8;

    Vp8Bits(ByteBuffer bytes) {
        this.bytes = bytes;
    }

    /** @param chance of false, in 256ths */
    boolean read(int chance) {
        if (spare < 0) {
            value = value << 8 | (bytes.get() & 255);
            spare += 8;
        }
        int split = 1 + (((range - 1) * chance) >> 8);
        boolean set = value >= split << spare;
        value -= set ? split << spare : 0;
        range = set ? range - split : split;
        int shift = Integer.numberOfLeadingZeros(range) - 24;
        range <<= shift;
        spare -= shift;
        return set;
    }

    int bit(int chance) {
        return read(chance) ? 1 : 0;
    }

    boolean flag() {
        return read(EVEN);
    }

    int unsigned(int bits) {
        int number = 0;
        for (int i = 0; i < bits; i++) {
            number = number << 1 | bit(EVEN);
        }
        return number;
    }

    int withSign(int size) {
        return flag() ? -size : size;
    }

    /** A signed number that is 0 if it is left out. */
    int optional(int bits) {
        return flag() ? withSign(unsigned(bits)) : 0;
    }

    /** Walks a tree of pairs, in which a positive entry leads to another pair and any other is minus a leaf. */
    int leaf(int[] tree, int[] chances, int offset) {
        int node = 0;
        do {
            node = tree[node + bit(chances[offset + node / 2])];
        } while (node > 0);
        return -node;
    }
}
