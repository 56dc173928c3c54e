package dev.onward.server;

import dev.onward.Device;
import dev.onward.OutOfMemoryException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Memory for one model's binary inputs, which its device reads in place. It is slow to get, and so is kept. */
final class InputBuffers implements AutoCloseable {
    /** Fewer bytes are copied faster than a device can be told where they lie. */
    private static final long SMALLEST = 32 << 10;

    private static final long MOST_BYTES = 256 << 20;

    private final Device device;
    private final Arena arena = Arena.ofShared();
    private final Map<Long, Deque<MemorySegment>> free = new HashMap<>();
    private long room;

    /** Takes no more than all requests may hold. */
    InputBuffers(Device device, long memoryBytes) {
        this.device = device;
        this.room = Math.min(MOST_BYTES, memoryBytes);
    }

    /** A buffer of at least so many bytes, or null if that is not worthwhile or there is no room. */
    @Nullable
    MemorySegment take(long bytes) {
        if (bytes < SMALLEST) {
            return null;
        }
        long step = Long.highestOneBit(bytes) / 4;
        long size = Math.ceilDiv(bytes, step) * step;
        synchronized (this) {
            MemorySegment kept = shelf(size).poll();
            if (kept != null || size > room) {
                return kept;
            }
            room -= size;
        }
        try {
            return device.allocateHost(size, arena);
        } catch (OutOfMemoryException _) {
            // The room stays taken, so that a system without any is not asked for ever.
            return null;
        }
    }

    synchronized void giveBack(MemorySegment buffer) {
        shelf(buffer.byteSize()).push(buffer);
    }

    private Deque<MemorySegment> shelf(long size) {
        return free.computeIfAbsent(size, _ -> new ArrayDeque<>());
    }

    @Override
    public synchronized void close() {
        if (arena.scope().isAlive()) {
            arena.close();
        }
    }
}
