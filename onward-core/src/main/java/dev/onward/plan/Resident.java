package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.backend.Memory;
import dev.onward.backend.Probe;
import dev.onward.ir.Elements;
import dev.onward.ir.Sizes;
import java.lang.foreign.MemorySegment;

/** A tensor in device memory that the caller owns. It is freed exactly once: when it is closed and nothing reads it. */
public final class Resident {
    private final Memory memory;
    private final Datum.Array array;
    private final Runnable free;
    private int readers;
    private boolean closed;

    Resident(Memory memory, long address, ElementType type, long[] shape, Runnable free) {
        this.memory = memory;
        this.array = new Datum.Array(Chunk.borrowed(address), type, shape, null);
        this.free = free;
    }

    public ElementType type() {
        return array.type;
    }

    public long[] shape() {
        return array.shape.clone();
    }

    public Tensor download() {
        acquire();
        try {
            Probe.before(Probe.HEAP_ALLOCATION);
            MemorySegment data = Elements.allocate(array.type, Sizes.count(array.shape));
            memory.read(array.chunk.address, data);
            return Tensor.wrap(array.type, data, array.shape);
        } finally {
            release();
        }
    }

    synchronized Datum.Array acquire() {
        if (closed) {
            throw new IllegalStateException("the device tensor is closed");
        }
        readers++;
        return array;
    }

    synchronized void release() {
        if (--readers == 0 && closed) {
            free.run();
        }
    }

    public synchronized void close() {
        if (!closed && readers == 0) {
            free.run();
        }
        closed = true;
    }
}
