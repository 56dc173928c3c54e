package dev.onward.backend;

import dev.onward.kernel.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Device memory that one owner frees all at once, such as the weights of a unit. */
public final class Allocations implements AutoCloseable {
    private final Memory memory;
    private final List<Long> addresses = new ArrayList<>();

    public Allocations(Memory memory) {
        this.memory = memory;
    }

    /** Allocates with the readable margin that a {@link Buffer} has. */
    public synchronized long allocate(long bytes) {
        long address = memory.allocate(bytes + Buffer.ALIGNMENT);
        addresses.add(address);
        return address;
    }

    public long upload(MemorySegment data) {
        long address = allocate(data.byteSize());
        memory.write(data, address);
        return address;
    }

    @Override
    public synchronized void close() {
        addresses.forEach(memory::free);
        addresses.clear();
    }
}
