package dev.onward.plan;

import dev.onward.Limits;
import dev.onward.backend.Memory;
import dev.onward.ir.Limit;
import dev.onward.kernel.Buffer;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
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
    private final TreeMap<Long, Shelf> shelves = new TreeMap<>();
    private final List<Chunk> busy = new ArrayList<>();
    private final Runnable empty = this::empty;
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
        return kept != null ? kept : add(new Chunk(this, memory.allocate(size), size));
    }

    private synchronized @Nullable Chunk takeKept(long size) {
        for (Long kept = shelves.ceilingKey(size); kept != null && kept <= 2 * size; kept = shelves.higherKey(kept)) {
            Shelf shelf = shelf(kept);
            if (shelf.hasFree()) {
                return lend(shelf.take());
            }
        }
        return null;
    }

    private Shelf shelf(Long size) {
        return shelves.computeIfAbsent(size, _ -> new Shelf());
    }

    private synchronized Chunk add(Chunk chunk) {
        shelf(chunk.bytes).add(chunk);
        return lend(chunk);
    }

    private Chunk lend(Chunk chunk) {
        chunk.loan = busy.size();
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
        detach(chunk);
        chunk.lastCall = call;
        if (closed) {
            memory.free(chunk.address);
        } else {
            shelf(chunk.bytes).giveBack(chunk);
        }
    }

    /** Lets a chunk outlive the call, until its new owner gives it back. */
    synchronized void detach(Chunk chunk) {
        if (chunk.loan >= 0) {
            Chunk last = busy.getLast();
            busy.set(chunk.loan, last);
            last.loan = chunk.loan;
            busy.removeLast();
            chunk.loan = -1;
        }
    }

    /** Takes back whatever the call still holds, which after a failure may be anything. The stream must be idle. */
    synchronized void endCall() {
        while (!busy.isEmpty()) {
            giveBack(busy.getLast());
        }
        caller = null;
        if (++call % IDLE_CALLS == 0) {
            discard(chunk -> chunk.lastCall < call - IDLE_CALLS);
        }
    }

    private void discard(Predicate<Chunk> unwanted) {
        for (Shelf shelf : shelves.values()) {
            shelf.remove(unwanted).forEach(chunk -> memory.free(chunk.address));
        }
        shelves.values().removeIf(Shelf::isEmpty);
    }

    @Override
    public synchronized void close() {
        closed = true;
        memory.removeCache(empty);
        discard(_ -> true);
    }
}
