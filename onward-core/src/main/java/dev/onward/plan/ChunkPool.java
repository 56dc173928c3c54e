package dev.onward.plan;

import dev.onward.Limits;
import dev.onward.backend.Memory;
import dev.onward.ir.Limit;
import dev.onward.kernel.Buffer;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The device memory of one session. Like calls get like addresses, which is what lets a recorded launch be replayed.
 * A chunk may be reused while work on it is still queued, because all that work is on one stream.
 */
final class ChunkPool implements AutoCloseable {
    /** A chunk that this many calls have not needed is freed, so one large input does not pin its memory for good. */
    private static final int IDLE_CALLS = 32;

    private final Memory memory;
    private final Limits limits;
    private final Runnable awaitIdle;
    private final TreeSet<Chunk> free = new TreeSet<>(
            Comparator.<Chunk>comparingLong(chunk -> chunk.bytes).thenComparingLong(chunk -> chunk.serial));
    private final Set<Chunk> busy = new HashSet<>();
    private final Runnable empty = this::empty;
    private long serials;
    private long call;
    private @Nullable Thread caller;
    private boolean closed;

    ChunkPool(Memory memory, Limits limits, Runnable awaitIdle) {
        this.memory = memory;
        this.limits = limits;
        this.awaitIdle = awaitIdle;
        memory.addCache(empty);
    }

    Limits limits() {
        return limits;
    }

    synchronized void beginCall() {
        caller = Thread.currentThread();
    }

    /** A chunk for one tensor, with one reference. */
    Chunk take(long bytes) {
        Limit.TENSOR.require(limits, bytes, "a tensor");
        return takeArena(bytes);
    }

    /** A chunk for any number of tensors, with one reference. */
    Chunk takeArena(long bytes) {
        long size = sizeClass(bytes + Buffer.ALIGNMENT);
        Chunk kept = takeKept(size);
        // Allocating may empty other pools, so it holds no lock that they could be waiting for.
        return kept != null ? kept : lend(new Chunk(this, memory.allocate(size), size, ++serials));
    }

    private synchronized @Nullable Chunk takeKept(long size) {
        Chunk chunk = free.ceiling(new Chunk(null, 0, size, 0));
        if (chunk == null || chunk.bytes > 2 * size) {
            return null;
        }
        free.remove(chunk);
        return lend(chunk);
    }

    private synchronized Chunk lend(Chunk chunk) {
        busy.add(chunk);
        chunk.references = 1;
        return chunk;
    }

    /** Rounds up to one of eight sizes for each power of two. */
    private static long sizeClass(long bytes) {
        long step = Math.max(256, Long.highestOneBit(bytes) / 8);
        return Math.ceilDiv(bytes, step) * step;
    }

    /** Frees what is only kept for later, unless another thread's call may have queued work on it. */
    private synchronized void empty() {
        if (Thread.currentThread().equals(caller)) {
            awaitIdle.run();
        } else if (caller != null) {
            return;
        }
        discard(_ -> true);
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
        caller = null;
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
        memory.removeCache(empty);
        discard(_ -> true);
    }
}
