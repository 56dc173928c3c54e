package dev.onward.backend;

import com.sun.management.OperatingSystemMXBean;
import dev.onward.kernel.Buffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** Native memory of this process, for the back ends that run on the host. */
public final class HostMemory extends Memory {
    public static final HostMemory INSTANCE = new HostMemory();

    private final Map<Long, Runnable> releases = new ConcurrentHashMap<>();

    private HostMemory() {
        super("the limit of the device cpu");
    }

    @SuppressWarnings("restricted")
    public static MemorySegment at(long address, long bytes) {
        return MemorySegment.ofAddress(address).reinterpret(bytes);
    }

    /**
     * Linux grants more memory than it has and then kills the process, so the limit comes first. It leaves the quarter
     * that the Java heap may take by default.
     */
    @Override
    protected long capacity() {
        // A runtime that was trimmed with jlink may lack the module that knows.
        return ModuleLayer.boot().findModule("jdk.management").isPresent() ? Machine.BYTES / 4 * 3 : Long.MAX_VALUE;
    }

    /** Asking takes tens of milliseconds, which a small model should not spend. */
    @Override
    protected long unchecked() {
        return Math.min(256 << 20, Runtime.getRuntime().maxMemory() / 2);
    }

    /** The memory of the machine, or of the container. */
    private static final class Machine {
        static final long BYTES =
                ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getTotalMemorySize();
    }

    @Override
    protected long obtain(long bytes) {
        return makingRoom(bytes, () -> {
            try {
                Probe.before(Probe.HOST_ALLOCATION);
                return HugePages.suit(bytes) ? inHugePages(bytes) : inArena(bytes);
            } catch (OutOfMemoryError e) {
                throw new Exhausted("out of host memory: cannot allocate " + bytes + " bytes", e);
            }
        });
    }

    private long inHugePages(long bytes) {
        HugePages pages = HugePages.map(bytes);
        releases.put(pages.address(), pages::unmap);
        return pages.address();
    }

    /** An arena whose allocation fails holds nothing. */
    private long inArena(long bytes) {
        Arena arena = Arena.ofShared();
        long address = arena.allocate(Math.max(bytes, 1), Buffer.ALIGNMENT).address();
        releases.put(address, arena::close);
        return address;
    }

    @Override
    protected void relinquish(long address) {
        Objects.requireNonNull(releases.remove(address)).run();
    }

    @Override
    public void write(MemorySegment source, long address) {
        at(address, source.byteSize()).copyFrom(source);
    }

    @Override
    public void read(long address, MemorySegment target) {
        target.copyFrom(at(address, target.byteSize()));
    }
}
