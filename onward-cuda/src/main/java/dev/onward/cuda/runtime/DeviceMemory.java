package dev.onward.cuda.runtime;

import dev.onward.backend.Memory;
import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The memory of one GPU. */
public final class DeviceMemory implements Memory {
    private static final Map<Gpu, DeviceMemory> ALL = new ConcurrentHashMap<>();

    private final Gpu gpu;
    private final Map<Long, Long> sizes = new ConcurrentHashMap<>();
    private final Queue copies;

    private DeviceMemory(Gpu gpu) {
        this.gpu = gpu;
        this.copies = new Queue(gpu);
    }

    public static DeviceMemory of(Gpu gpu) {
        return ALL.computeIfAbsent(gpu, DeviceMemory::new);
    }

    @Override
    public long allocate(long bytes) {
        long address = gpu.query("cuMemAlloc_v2", Math.max(bytes, 1));
        sizes.put(address, bytes);
        return address;
    }

    @Override
    public void free(long address) {
        if (sizes.remove(address) == null) {
            throw new IllegalStateException("this memory is not allocated");
        }
        gpu.call("cuMemFree_v2", address);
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

    @Override
    public long used() {
        return sizes.values().stream().mapToLong(Long::longValue).sum();
    }
}
