package dev.onward.cpu;

/**
 * The terms of a product's sums, cut into blocks whose operands stay in the cache.
 *
 * @param parts stretches of equal length that no block crosses, such as the taps of a convolution
 */
record Depth(int parts, int part) {
    /** The most terms that a tile takes at once. */
    static final int MOST_TERMS = 4096;

    private static final int DEEPEST = 768;

    static Depth of(int terms) {
        return new Depth(1, terms);
    }

    int terms() {
        return parts * part;
    }

    int blocks() {
        return parts * blocksInPart();
    }

    /** The most terms in a block. */
    int deepest() {
        return part == 0 ? 0 : Math.ceilDiv(part, blocksInPart());
    }

    int partOf(int block) {
        return block / blocksInPart();
    }

    /** The first term of a block, or after the last one the number of terms. */
    int start(int block) {
        return (int) ((long) part * block / blocksInPart());
    }

    int length(int block) {
        return start(block + 1) - start(block);
    }

    private int blocksInPart() {
        return Math.ceilDiv(part, DEEPEST);
    }
}
