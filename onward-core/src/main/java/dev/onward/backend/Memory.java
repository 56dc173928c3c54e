package dev.onward.backend;

import dev.onward.Limits;
import dev.onward.kernel.Buffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/** The memory of a device, or one model's share of it, with what is in use and what may be. It is thread-safe. */
public abstract class Memory {
    /** As a multiple of the time that the collection took. */
    private static final int REST_AFTER_FINDING_NOTHING = 10;

    private final String limitName;
    private final Map<Long, Long> sizes = new ConcurrentHashMap<>();
    private final AtomicLong used = new AtomicLong();
    private final AtomicLong peak = new AtomicLong();
    private final Set<Runnable> caches = ConcurrentHashMap.newKeySet();
    private volatile long chosenLimit;
    private volatile long nextCollection = System.nanoTime();

    /** @param limitName how a refusal speaks of the limit */
    protected Memory(String limitName) {
        this.limitName = limitName;
    }

    /** Takes memory from below, or throws {@link Exhausted}. */
    protected abstract long obtain(long bytes);

    protected abstract void relinquish(long address);

    /** The limit unless another is chosen. */
    protected abstract long capacity();

    /** Returns once the copy is complete. */
    public abstract void write(MemorySegment source, long address);

    /** Returns once the copy is complete. */
    public abstract void read(long address, MemorySegment target);

    /** Zeroed memory of the host from which uploads are quickest. It is the arena's, and is not counted here. */
    public MemorySegment allocateHost(long bytes, Arena arena) {
        return arena.allocate(bytes, Buffer.ALIGNMENT);
    }

    /**
     * An address that is a multiple of {@link dev.onward.kernel.Buffer#ALIGNMENT}, with arbitrary contents.
     *
     * @throws Exhausted if there is no room even once caches are emptied and forgotten owners are closed
     */
    public final long allocate(long bytes) {
        makingRoom(bytes, () -> reserve(bytes));
        try {
            long address = obtain(bytes);
            sizes.put(address, bytes);
            peak.accumulateAndGet(used.get(), Math::max);
            return address;
        } catch (RuntimeException | Error e) {
            used.addAndGet(-bytes);
            throw e;
        }
    }

    private long reserve(long bytes) {
        while (true) {
            long before = used.get();
            if (!allows(before + bytes)) {
                throw new Exhausted("out of memory: " + limitName + " is " + limit() + " bytes, of which " + before
                        + " are in use and " + bytes + " more are needed");
            }
            if (used.compareAndSet(before, before + bytes)) {
                return bytes;
            }
        }
    }

    private boolean allows(long total) {
        return (chosenLimit == 0 && total <= unchecked()) || total <= limit();
    }

    /** Up to so many bytes are tried without asking for the {@link #capacity}. */
    protected long unchecked() {
        return 0;
    }

    /** Tries again after each way of making room, the cheapest first. */
    protected final long makingRoom(long bytes, LongSupplier attempt) {
        for (int failures = 0; ; failures++) {
            try {
                return attempt.getAsLong();
            } catch (Exhausted e) {
                if (failures == 2 || !allows(bytes)) {
                    throw e;
                }
                if (failures == 1) {
                    collect();
                }
                caches.forEach(Runnable::run);
            }
        }
    }

    /** A server that refuses request after request must not spend its time collecting. */
    private void collect() {
        long start = System.nanoTime();
        if (start - nextCollection >= 0) {
            boolean found = Ownership.collect();
            long end = System.nanoTime();
            nextCollection = found ? end : end + REST_AFTER_FINDING_NOTHING * (end - start);
        }
    }

    public final void free(long address) {
        Long bytes = sizes.remove(address);
        if (bytes == null) {
            throw new IllegalStateException("this memory is not allocated");
        }
        used.addAndGet(-bytes);
        relinquish(address);
    }

    /** Adds a way to free memory that is only kept for later. Any thread that runs short may run it. */
    public void addCache(Runnable empty) {
        caches.add(empty);
    }

    public void removeCache(Runnable empty) {
        caches.remove(empty);
    }

    /** The bytes that are allocated now. */
    public final long used() {
        return used.get();
    }

    public final long peak() {
        return peak.get();
    }

    public final long limit() {
        long chosen = chosenLimit;
        return chosen > 0 ? chosen : capacity();
    }

    /** What is allocated already stays so. */
    public final void setLimit(long bytes) {
        chosenLimit = bytes;
    }

    /** The part of this that one model holds, which its limits may bound. */
    public final Memory share(Limits limits) {
        Memory share = new MemoryShare(this);
        limits.memoryBytes().ifPresent(share::setLimit);
        return share;
    }
}
