package dev.onward.cuda.runtime;

import dev.onward.backend.Memory;
import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The memory of one GPU. */
public final class DeviceMemory extends Memory {
    private static final Map<Gpu, DeviceMemory> ALL = new ConcurrentHashMap<>();

    private final Gpu gpu;
    private final Queue copies;

    private DeviceMemory(Gpu gpu) {
        super("the limit of the GPU");
        this.gpu = gpu;
        this.copies = new Queue(gpu);
    }

    public static DeviceMemory of(Gpu gpu) {
        return ALL.computeIfAbsent(gpu, DeviceMemory::new);
    }

    @Override
    protected long obtain(long bytes) {
        return makingRoom(bytes, () -> gpu.query("cuMemAlloc_v2", Math.max(bytes, 1)));
    }

    @Override
    protected void relinquish(long address) {
        gpu.call("cuMemFree_v2", address);
    }

    @Override
    protected long capacity() {
        return gpu.totalMemory();
    }

    /** The driver refuses what the GPU does not have. */
    @Override
    protected long unchecked() {
        return Long.MAX_VALUE;
    }

    @Override
    public synchronized void write(MemorySegment source, long address) {
        copies.upload(source, address);
        copies.await();
    }

    @Override
    public synchronized void read(long address, MemorySegment target) {
        copies.download(address, target);
    }
}
