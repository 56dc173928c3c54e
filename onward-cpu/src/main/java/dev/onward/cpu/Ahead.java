package dev.onward.cpu;

import java.util.Arrays;

/**
 * Memory that a thread will need soon, and that its tiles read a little at a time while they compute. Each thread has
 * its own, which it aims before a product.
 */
final class Ahead extends Apart {
    private long address;
    private long bytes;
    private long start;
    private long end;
    private long turn;
    private long next;

    static Ahead[] forEachThread(Job job) {
        Ahead[] all = new Ahead[job.threads()];
        Arrays.setAll(all, _ -> new Ahead());
        return all;
    }

    /** Aims at some bytes, within memory from {@code start} to {@code end} that may be read. */
    Ahead aim(long address, long bytes, long start, long end) {
        this.address = address;
        this.bytes = bytes;
        this.start = start;
        this.end = end;
        return turn(Long.MAX_VALUE, 0);
    }

    /** Makes the bytes from one address on those from another. */
    Ahead turn(long at, long to) {
        turn = at;
        next = to;
        return this;
    }

    /** The bytes that fall to each of some parts of the product. */
    long share(int parts) {
        return bytes / parts;
    }

    /** Takes the next bytes, and gives the nearest place from which {@code span} may be read, or 0 if there is none. */
    long take(long taken, long span) {
        long from = Math.min(address < turn ? address : address - turn + next, end - span);
        address += taken;
        return from < start ? 0 : from;
    }
}
