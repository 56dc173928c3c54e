package dev.onward.cuda.runtime;

import dev.onward.backend.HostMemory;
import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.MemorySegment;
import java.util.stream.LongStream;

/** A CUDA stream with pinned staging memory, through which copies go since the collector may move a Java array. */
final class Queue {
    private static final int NON_BLOCKING = 1;
    private static final long LEAST_STAGING = 1 << 16;
    private static final long MOST_STAGING = 16 << 20;
    /** Uploads go in pieces, so that the device takes one while the host stages the next. */
    private static final long PIECE = 1 << 19;

    private static final Thread ANOTHER_THREAD = Thread.ofPlatform().unstarted(() -> {});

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
        for (long done = 0; done < source.byteSize(); done += staging.byteSize()) {
            long bytes = Math.min(staging.byteSize(), source.byteSize() - done);
            if (staged + bytes > staging.byteSize()) {
                await();
            }
            MemorySegment from = source.asSlice(done, bytes);
            MemorySegment stage = staging.asSlice(staged, bytes);
            long to = address + done;
            staged += bytes;
            inPieces(from, (at, length) -> {
                MemorySegment.copy(from, at, stage, at, length);
                gpu.call("cuMemcpyHtoDAsync_v2", to + at, stage.address() + at, length, handle);
            });
        }
    }

    /** Earlier uploads have left the staging memory by the time this copy runs, since both are on one stream. */
    void download(long address, MemorySegment target) {
        reserve(target.byteSize());
        for (long done = 0; done < target.byteSize(); done += staging.byteSize()) {
            MemorySegment to = target.asSlice(done, Math.min(staging.byteSize(), target.byteSize() - done));
            gpu.call("cuMemcpyDtoHAsync_v2", staging.address(), address + done, to.byteSize(), handle);
            await();
            inPieces(to, (at, length) -> MemorySegment.copy(staging, at, to, at, length));
        }
    }

    private interface Piece {
        void copy(long offset, long bytes);
    }

    /** One core copies more slowly than the bus, so several share a large copy unless its memory is one thread's. */
    private static void inPieces(MemorySegment memory, Piece piece) {
        long bytes = memory.byteSize();
        LongStream pieces = LongStream.range(0, Math.ceilDiv(bytes, PIECE));
        boolean shares = bytes > 2 * PIECE && memory.isAccessibleBy(ANOTHER_THREAD);
        (shares ? pieces.parallel() : pieces).forEach(i -> piece.copy(i * PIECE, Math.min(PIECE, bytes - i * PIECE)));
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
