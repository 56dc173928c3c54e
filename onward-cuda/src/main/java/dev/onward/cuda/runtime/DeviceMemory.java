package dev.onward.cuda.runtime;

import dev.onward.backend.Memory;
import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** The memory of one GPU. */
public final class DeviceMemory extends Memory {
    /** How many callers copy at once, each with staging memory of its own. So many fill the bus. */
    private static final int MOST_COPIES = 4;

    private static final Map<Gpu, DeviceMemory> ALL = new ConcurrentHashMap<>();

    private final Gpu gpu;
    private final PinnedMemory pinned;
    private final Semaphore turns = new Semaphore(MOST_COPIES);
    private final Deque<Queue> idle = new ConcurrentLinkedDeque<>();

    private DeviceMemory(Gpu gpu) {
        super("the limit of the GPU");
        this.gpu = gpu;
        this.pinned = new PinnedMemory(gpu);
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
    public MemorySegment allocateHost(long bytes, Arena arena) {
        return pinned.allocate(bytes, arena);
    }

    PinnedMemory pinned() {
        return pinned;
    }

    @Override
    public void write(MemorySegment source, long address) {
        copy(queue -> {
            queue.upload(source, address);
            queue.await();
        });
    }

    @Override
    public void read(long address, MemorySegment target) {
        copy(queue -> queue.download(address, target));
    }

    private void copy(Consumer<Queue> work) {
        turns.acquireUninterruptibly();
        try {
            Queue queue = Objects.requireNonNullElseGet(idle.poll(), () -> new Queue(gpu));
            try {
                work.accept(queue);
            } finally {
                idle.push(queue);
            }
        } finally {
            turns.release();
        }
    }
}
