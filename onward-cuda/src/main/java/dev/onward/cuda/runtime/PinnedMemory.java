package dev.onward.cuda.runtime;

import dev.onward.backend.HostBytes;
import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.ObjLongConsumer;

/** Callers' host memory that a GPU reads in place, so that the host has nothing to stage. */
final class PinnedMemory {
    private final Gpu gpu;
    /** Keeps a range from being freed while the driver is given its address. Freeing then waits for the copy. */
    private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();

    private final TreeMap<Long, Long> ends = new TreeMap<>();

    PinnedMemory(Gpu gpu) {
        this.gpu = gpu;
    }

    @SuppressWarnings("restricted")
    MemorySegment allocate(long bytes, Arena arena) {
        long address = gpu.query("cuMemAllocHost_v2", Math.max(bytes, 1));
        lock.writeLock().lock();
        try {
            ends.put(address, address + bytes);
        } finally {
            lock.writeLock().unlock();
        }
        MemorySegment memory;
        try {
            memory = MemorySegment.ofAddress(address).reinterpret(bytes, arena, _ -> free(address));
        } catch (RuntimeException e) {
            free(address);
            throw e;
        }
        return memory.fill((byte) 0);
    }

    private void free(long address) {
        lock.writeLock().lock();
        try {
            ends.remove(address);
        } finally {
            lock.writeLock().unlock();
        }
        gpu.call("cuMemFreeHost", address);
    }

    /** Hands over each part of some bytes, with its offset, if all of them lie here. */
    boolean send(HostBytes bytes, ObjLongConsumer<MemorySegment> copy) {
        if (!bytes.allIn(MemorySegment::isNative)) {
            return false;
        }
        lock.readLock().lock();
        try {
            boolean pinned = bytes.allIn(this::holds);
            if (pinned) {
                bytes.slices(0, bytes.size(), copy);
            }
            return pinned;
        } finally {
            lock.readLock().unlock();
        }
    }

    private boolean holds(MemorySegment part) {
        Map.Entry<Long, Long> range = ends.floorEntry(part.address());
        return range != null
                && part.address() + part.byteSize() <= range.getValue()
                && part.scope().isAlive();
    }
}
