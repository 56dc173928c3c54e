package dev.onward.plan;

import org.jspecify.annotations.Nullable;

/** One allocation of device memory. One from a pool goes back there when its last reference is released. */
final class Chunk {
    final long address;
    final long bytes;
    private final @Nullable ChunkPool pool;
    int references;
    long lastCall;
    /** Its position on its shelf. */
    int place;
    /** Its position among the chunks that the running call holds, or -1. */
    int loan = -1;

    Chunk(@Nullable ChunkPool pool, long address, long bytes) {
        this.pool = pool;
        this.address = address;
        this.bytes = bytes;
    }

    /** Memory that something else owns for at least the length of the call. */
    static Chunk borrowed(long address) {
        return new Chunk(null, address, 0);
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
