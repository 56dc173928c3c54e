package dev.onward.cuda.runtime;

import dev.onward.backend.HostMemory;
import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.MemorySegment;

/** A CUDA stream with pinned staging memory, through which copies go since the collector may move a Java array. */
final class Queue {
    private static final int NON_BLOCKING = 1;
    private static final long LEAST_STAGING = 1 << 16;
    private static final long MOST_STAGING = 16 << 20;
    /** Uploads go in pieces, so that the device takes one while the host stages the next. */
    private static final long PIECE = 1 << 19;

    private final Gpu gpu;
    private final long handle;
    private MemorySegment staging = MemorySegment.NULL;
    private long staged;

    Queue(Gpu gpu) {
        this.gpu = gpu;
        this.handle = gpu.query("cuStreamCreate", NON_BLOCKING);
    }

    long handle() {
        return handle;
    }

    void await() {
        gpu.call("cuStreamSynchronize", handle);
        staged = 0;
    }

    void upload(MemorySegment source, long address) {
        reserve(staged + source.byteSize());
        for (long done = 0; done < source.byteSize(); done += PIECE) {
            long bytes = Math.min(PIECE, source.byteSize() - done);
            if (staged + bytes > staging.byteSize()) {
                await();
            }
            MemorySegment.copy(source, done, staging, staged, bytes);
            gpu.call("cuMemcpyHtoDAsync_v2", address + done, staging.address() + staged, bytes, handle);
            staged += bytes;
        }
    }

    /** Earlier uploads have left the staging memory by the time this copy runs, since both are on one stream. */
    void download(long address, MemorySegment target) {
        reserve(target.byteSize());
        for (long done = 0; done < target.byteSize(); done += staging.byteSize()) {
            long bytes = Math.min(staging.byteSize(), target.byteSize() - done);
            gpu.call("cuMemcpyDtoHAsync_v2", staging.address(), address + done, bytes, handle);
            await();
            MemorySegment.copy(staging, 0, target, done, bytes);
        }
    }

    private void reserve(long bytes) {
        long size = Math.clamp(2 * Long.highestOneBit(bytes), LEAST_STAGING, MOST_STAGING);
        if (size > staging.byteSize()) {
            await();
            release();
            staging = HostMemory.at(gpu.query("cuMemAllocHost_v2", size), size);
        }
    }

    private void release() {
        long address = staging.address();
        staging = MemorySegment.NULL;
        if (address != 0) {
            gpu.call("cuMemFreeHost", address);
        }
    }

    void close() {
        release();
        gpu.call("cuStreamDestroy_v2", handle);
    }
}
