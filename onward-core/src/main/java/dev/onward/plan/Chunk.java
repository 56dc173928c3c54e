package dev.onward.plan;

import org.jspecify.annotations.Nullable;

/** One allocation of device memory. One from a pool goes back there when its last reference is released. */
final class Chunk {
    final long address;
    final long bytes;
    /** The order of allocation, which breaks ties in the pool. */
    final long serial;

    private final @Nullable ChunkPool pool;
    int references;
    long lastCall;

    Chunk(@Nullable ChunkPool pool, long address, long bytes, long serial) {
        this.pool = pool;
        this.address = address;
        this.bytes = bytes;
        this.serial = serial;
    }

    /** Memory that something else owns for at least the length of the call. */
    static Chunk borrowed(long address) {
        return new Chunk(null, address, 0, 0);
    }

    boolean isPooled() {
        return pool != null;
    }

    void retain() {
        if (pool != null) {
            references++;
        }
    }

    void release() {
        if (pool != null && --references == 0) {
            pool.giveBack(this);
        }
    }
}
