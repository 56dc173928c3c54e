package dev.onward.plan;

import dev.onward.OnwardException;
import dev.onward.backend.Memory;
import dev.onward.kernel.Buffer;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/**
 * The device memory of one session. Like calls get like addresses, which is what lets a recorded launch be replayed.
 * A chunk may be reused while work on it is still queued, because all that work is on one stream.
 */
final class ChunkPool implements AutoCloseable {
    /** A chunk that this many calls have not needed is freed, so one large input does not pin its memory for good. */
    private static final int IDLE_CALLS = 32;

    private final Memory memory;
    private final Runnable awaitIdle;
    private final TreeSet<Chunk> free = new TreeSet<>(
            Comparator.<Chunk>comparingLong(chunk -> chunk.bytes).thenComparingLong(chunk -> chunk.serial));
    private final Set<Chunk> busy = new HashSet<>();
    private long serials;
    private long call;
    private boolean closed;

    ChunkPool(Memory memory, Runnable awaitIdle) {
        this.memory = memory;
        this.awaitIdle = awaitIdle;
    }

    /** A chunk with one reference. */
    synchronized Chunk take(long bytes) {
        long size = sizeClass(bytes + Buffer.ALIGNMENT);
        Chunk chunk = free.ceiling(new Chunk(null, 0, size, 0));
        if (chunk == null || chunk.bytes > 2 * size) {
            chunk = new Chunk(this, allocate(size), size, ++serials);
        }
        free.remove(chunk);
        busy.add(chunk);
        chunk.references = 1;
        return chunk;
    }

    /** Rounds up to one of eight sizes for each power of two. */
    private static long sizeClass(long bytes) {
        long step = Math.max(256, Long.highestOneBit(bytes) / 8);
        return Math.ceilDiv(bytes, step) * step;
    }

    private long allocate(long bytes) {
        try {
            return memory.allocate(bytes);
        } catch (OnwardException _) {
            awaitIdle.run();
            discard(_ -> true);
            return memory.allocate(bytes);
        }
    }

    synchronized void giveBack(Chunk chunk) {
        busy.remove(chunk);
        chunk.lastCall = call;
        if (closed) {
            memory.free(chunk.address);
        } else {
            free.add(chunk);
        }
    }

    /** Lets a chunk outlive the call, until its new owner gives it back. */
    synchronized void detach(Chunk chunk) {
        busy.remove(chunk);
    }

    /** Takes back whatever the call still holds, which after a failure may be anything. The stream must be idle. */
    synchronized void endCall() {
        for (Chunk chunk : busy.toArray(Chunk[]::new)) {
            giveBack(chunk);
        }
        if (++call % IDLE_CALLS == 0) {
            discard(chunk -> chunk.lastCall < call - IDLE_CALLS);
        }
    }

    private void discard(Predicate<Chunk> unwanted) {
        for (Chunk chunk : free.stream().filter(unwanted).toList()) {
            free.remove(chunk);
            memory.free(chunk.address);
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        discard(_ -> true);
    }
}
