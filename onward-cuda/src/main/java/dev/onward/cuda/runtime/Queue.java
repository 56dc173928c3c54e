package dev.onward.cuda.runtime;

import dev.onward.backend.HostBytes;
import dev.onward.backend.HostMemory;
import dev.onward.backend.Stretches;
import dev.onward.cuda.driver.Gpu;
import dev.onward.threads.Pieces;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.IntConsumer;

/** A CUDA stream with pinned staging memory, through which copies go since the collector may move a Java array. */
final class Queue {
    private static final int NON_BLOCKING = 1;
    private static final long LEAST_STAGING = 1 << 16;
    private static final long MOST_STAGING = 16 << 20;
    /** What one thread copies to or from the staging memory at a time. */
    private static final long PIECE = 1 << 17;
    /** One core copies more slowly than the bus, but waking another takes as long as copying about this much. */
    private static final long BYTES_PER_THREAD = 3 << 19;

    private static final int MOST_THREADS = 8;
    // The device takes one part of an upload while the host stages the next. Each part costs a call of the driver, and
    // nothing hides the last one's time on the bus, so the parts shrink towards the end.
    private static final long LEAST_PART = 1 << 18;
    private static final long LARGEST_PART = 1 << 21;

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
        upload(new HostBytes(List.of(source)), Stretches.ALL, address);
    }

    /** The gaps between stretches cross the bus too, which is quicker than a call for each stretch. */
    void upload(HostBytes source, Stretches stretches, long address) {
        reserve(staged + source.size());
        for (long done = 0; done < source.size(); done += staging.byteSize()) {
            long bytes = Math.min(staging.byteSize(), source.size() - done);
            if (staged + bytes > staging.byteSize()) {
                await();
            }
            long first = done;
            MemorySegment stage = staging.asSlice(staged, bytes);
            staged += bytes;
            inPieces(
                    source.allIn(Pieces::canShare),
                    stretches,
                    first,
                    first + bytes,
                    (offset, length) -> source.slices(
                            offset,
                            length,
                            (slice, at) -> stage.asSlice(at - first).copyFrom(slice)),
                    new Sender(stage, address + first));
        }
    }

    /** Sends the staged bytes on, as it learns how many of the pieces are there. */
    private final class Sender implements IntConsumer {
        private final MemorySegment stage;
        private final long address;
        private long sent;

        Sender(MemorySegment stage, long address) {
            this.stage = stage;
            this.address = address;
        }

        @Override
        public void accept(int pieces) {
            long ready = Math.min(stage.byteSize(), pieces * PIECE);
            long rest = stage.byteSize() - ready;
            if (rest == 0 || ready - sent >= Math.clamp(rest, LEAST_PART, LARGEST_PART)) {
                gpu.call("cuMemcpyHtoDAsync_v2", address + sent, stage.address() + sent, ready - sent, handle);
                sent = ready;
            }
        }
    }

    /** Earlier uploads have left the staging memory by the time this copy runs, since both are on one stream. */
    void download(long address, MemorySegment target) {
        reserve(target.byteSize());
        for (long done = 0; done < target.byteSize(); done += staging.byteSize()) {
            MemorySegment to = target.asSlice(done, Math.min(staging.byteSize(), target.byteSize() - done));
            gpu.call("cuMemcpyDtoHAsync_v2", staging.address(), address + done, to.byteSize(), handle);
            await();
            inPieces(
                    Pieces.canShare(to),
                    Stretches.ALL,
                    0,
                    to.byteSize(),
                    (at, length) -> MemorySegment.copy(staging, at, to, at, length),
                    _ -> {});
        }
    }

    /** Copies the stretches of the caller's memory that lie between two offsets. */
    private static void inPieces(
            boolean canShare, Stretches stretches, long from, long to, Stretches.Action copy, IntConsumer progress) {
        long[] bytes = {0};
        stretches.between(from, to, (_, length) -> bytes[0] += length);
        Pieces.run(
                (int) Math.ceilDiv(to - from, PIECE),
                canShare ? Math.clamp(bytes[0] / BYTES_PER_THREAD, 1, MOST_THREADS) : 1,
                () -> piece -> stretches.between(from + piece * PIECE, Math.min(to, from + (piece + 1) * PIECE), copy),
                progress);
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
