package dev.onward.backend;

import dev.onward.OnwardException;
import dev.onward.kernel.Buffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Native memory of this process, for the back ends that run on the host. */
public final class HostMemory implements Memory {
    public static final HostMemory INSTANCE = new HostMemory();

    private record Allocation(Arena arena, long bytes) {}

    private final Map<Long, Allocation> allocations = new ConcurrentHashMap<>();

    private HostMemory() {}

    @SuppressWarnings("restricted")
    public static MemorySegment at(long address, long bytes) {
        return MemorySegment.ofAddress(address).reinterpret(bytes);
    }

    @Override
    public long allocate(long bytes) {
        Arena arena = Arena.ofShared();
        try {
            long address = arena.allocate(Math.max(bytes, 1), Buffer.ALIGNMENT).address();
            allocations.put(address, new Allocation(arena, bytes));
            return address;
        } catch (OutOfMemoryError e) {
            arena.close();
            throw new OnwardException("out of host memory: cannot allocate " + bytes + " bytes", e);
        }
    }

    @Override
    public void free(long address) {
        Allocation allocation = allocations.remove(address);
        if (allocation == null) {
            throw new IllegalStateException("this memory is not allocated");
        }
        allocation.arena.close();
    }

    @Override
    public void write(MemorySegment source, long address) {
        at(address, source.byteSize()).copyFrom(source);
    }

    @Override
    public void read(long address, MemorySegment target) {
        target.copyFrom(at(address, target.byteSize()));
    }

    @Override
    public long used() {
        return allocations.values().stream().mapToLong(Allocation::bytes).sum();
    }
}
