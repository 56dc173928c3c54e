package dev.onward.cpu;

/**
 * Memory that a thread will need soon, and that its tiles read a little at a time while they compute. Each thread has
 * its own, which it aims before a product.
 */
final class Ahead {
    /** Keeps the values off the cache lines of other threads' objects, wherever the collector moves them. */
    private static final int MARGIN = 16;

    private static final int ADDRESS = MARGIN;
    private static final int BYTES = MARGIN + 1;
    private static final int START = MARGIN + 2;
    private static final int END = MARGIN + 3;

    private final long[] values = new long[END + 1 + MARGIN];

    static Ahead[] forEachThread(Job job) {
        Ahead[] all = new Ahead[job.threads()];
        for (int thread = 0; thread < all.length; thread++) {
            all[thread] = new Ahead();
        }
        return all;
    }

    /** Aims at some bytes, within memory from {@code start} to {@code end} that may be read. */
    Ahead aim(long address, long bytes, long start, long end) {
        values[ADDRESS] = address;
        values[BYTES] = bytes;
        values[START] = start;
        values[END] = end;
        return this;
    }

    /** The bytes that fall to each of some parts of the product. */
    long share(int parts) {
        return values[BYTES] / parts;
    }

    /** Takes the next bytes, and gives the nearest place from which {@code span} may be read, or 0 if there is none. */
    long take(long taken, long span) {
        long from = Math.min(values[ADDRESS], values[END] - span);
        values[ADDRESS] += taken;
        return from < values[START] ? 0 : from;
    }
}
