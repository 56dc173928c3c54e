package dev.onward.cpu;

/**
 * Memory that a thread will need soon, and that its tiles read a little at a time while they compute. Each thread has
 * its own, which it aims before a product.
 */
final class Ahead {
    private long address;
    private long bytes;
    private long start;
    private long end;

    static Ahead[] forEachThread(Job job) {
        Ahead[] all = new Ahead[job.threads()];
        for (int thread = 0; thread < all.length; thread++) {
            all[thread] = new Ahead();
        }
        return all;
    }

    /** Aims at some bytes, within memory from {@code start} to {@code end} that may be read. */
    Ahead aim(long address, long bytes, long start, long end) {
        this.address = address;
        this.bytes = bytes;
        this.start = start;
        this.end = end;
        return this;
    }

    /** The bytes that fall to each of some parts of the product. */
    long share(int parts) {
        return bytes / parts;
    }

    /** Takes the next bytes, and gives the nearest place from which {@code span} may be read, or 0 if there is none. */
    long take(long taken, long span) {
        long from = Math.min(address, end - span);
        address += taken;
        return from < start ? 0 : from;
    }
}
