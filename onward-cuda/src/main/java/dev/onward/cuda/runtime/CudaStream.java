package dev.onward.cuda.runtime;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.backend.Allocations;
import dev.onward.backend.DeviceFault;
import dev.onward.backend.HostBytes;
import dev.onward.backend.HostMemory;
import dev.onward.backend.Launch;
import dev.onward.backend.Memory;
import dev.onward.backend.Stream;
import dev.onward.backend.Stretches;
import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.ObjLongConsumer;

/** The stream of one session, with the flag and the scratch memory that its kernels share. */
public final class CudaStream implements Stream {
    /** Room for the partial sums of a product whose depth is split. */
    public static final long SCRATCH_BYTES = 16 << 20;
    /** Counters that are zero between kernels. They lie after the scratch memory. */
    public static final int COUNTERS = 1024;

    private static final int DEVICE_MEMORY = 2;

    private final Gpu gpu;
    private final Faults faults;
    private final Queue queue;
    private final Allocations owned;
    private final MemorySegment flag;
    private long scratch;
    /** How many of the announced launches have been queued. */
    private int started;

    private MemorySegment parameters = MemorySegment.NULL;

    public CudaStream(Gpu gpu, Memory memory, Faults faults) {
        this.gpu = gpu;
        this.faults = faults;
        this.owned = new Allocations(memory);
        this.queue = new Queue(gpu);
        try {
            // Pinned host memory is visible to kernels at the same address, so reading the flag costs no copy.
            this.flag = HostMemory.at(gpu.query("cuMemAllocHost_v2", 4), 4).fill((byte) 0);
        } catch (RuntimeException e) {
            queue.close();
            throw e;
        }
    }

    public Gpu gpu() {
        return gpu;
    }

    long handle() {
        return queue.handle();
    }

    /** Native memory in which to describe something to the driver, which copies it, so the next call can use it again. */
    public MemorySegment parameters(long bytes) {
        if (parameters.byteSize() < bytes) {
            parameters = Arena.ofAuto().allocate(2 * bytes, 64);
        }
        return parameters;
    }

    /** Where a failing kernel leaves its code. */
    public long flagAddress() {
        return flag.address();
    }

    public long scratch() {
        if (scratch == 0) {
            long address = owned.allocate(SCRATCH_BYTES + 4L * COUNTERS);
            gpu.call("cuMemsetD32Async", address + SCRATCH_BYTES, 0, COUNTERS, handle());
            scratch = address;
        }
        return scratch;
    }

    @Override
    public void upload(MemorySegment source, long address) {
        queue.upload(source, address);
    }

    @Override
    public void upload(HostBytes source, Stretches stretches, long address) {
        ObjLongConsumer<MemorySegment> inPlace =
                (part, at) -> gpu.call("cuMemcpyHtoDAsync_v2", address + at, part.address(), part.byteSize(), handle());
        if (!stretches.equals(Stretches.ALL) || !DeviceMemory.of(gpu).pinned().send(source, inPlace)) {
            queue.upload(source, stretches, address);
        }
    }

    @Override
    public void download(long address, MemorySegment target) {
        queue.download(address, target);
        if (target.byteSize() == 0) {
            queue.await();
        }
        throwIfFailed();
    }

    @Override
    public void spread(long from, long to, long bytes, long rows, long pitch) {
        if (rows == 1 || pitch > Integer.MAX_VALUE) {
            for (long row = 0; row < rows && bytes > 0; row++) {
                gpu.call("cuMemcpyDtoDAsync_v2", to + row * pitch, from + row * bytes, bytes, handle());
            }
            return;
        }
        try (Arena arena = Arena.ofConfined()) {
            // A CUDA_MEMCPY2D: x, y, memory type, host, device, array and pitch of each side, then width and height.
            MemorySegment copy = arena.allocateFrom(
                    JAVA_LONG,
                    0,
                    0,
                    DEVICE_MEMORY,
                    0,
                    from,
                    0,
                    bytes,
                    0,
                    0,
                    DEVICE_MEMORY,
                    0,
                    to,
                    0,
                    pitch,
                    bytes,
                    rows);
            gpu.call("cuMemcpy2DAsync_v2", copy.address(), handle());
        }
    }

    /** The GPU then works while the host is still binding, which hides most of the cost of a new input size. */
    @Override
    public void announce(Launch launch, int position) {
        if (launch instanceof KernelLaunch kernel && (position == 0 || position == started)) {
            kernel.runAfter(position);
            started = position + 1;
        } else {
            started = 0;
        }
    }

    @Override
    public Launch sequence(List<Launch> launches) {
        return launches.stream().anyMatch(Contest.class::isInstance)
                ? new Tournament(this, launches)
                : new Replay(
                        this, launches.stream().map(KernelLaunch.class::cast).toList(), started == launches.size());
    }

    @Override
    public long[] time(List<Launch> launches) {
        return Graphs.time(this, launches);
    }

    @Override
    public void finish() {
        queue.await();
        throwIfFailed();
    }

    private void throwIfFailed() {
        int code = flag.get(JAVA_INT, 0);
        if (code != 0) {
            flag.set(JAVA_INT, 0, 0);
            throw new DeviceFault(faults.message(code));
        }
    }

    @Override
    public void close() {
        owned.close();
        gpu.call("cuMemFreeHost", flag.address());
        queue.close();
    }
}
