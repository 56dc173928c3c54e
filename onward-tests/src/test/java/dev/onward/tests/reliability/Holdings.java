package dev.onward.tests.reliability;

import dev.onward.Device;
import dev.onward.backend.Exhausted;
import dev.onward.backend.Probe;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.tests.Devices;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

/** Watches what the process holds, and can make the taking of more fail. Only one may be open at a time. */
final class Holdings implements AutoCloseable {
    /** Each of the driver's functions that makes an object, and the one that destroys it. */
    private static final Map<String, String> DRIVER_OBJECTS = Map.of(
            "cuMemAlloc_v2", "cuMemFree_v2",
            "cuMemAllocHost_v2", "cuMemFreeHost",
            "cuStreamCreate", "cuStreamDestroy_v2",
            "cuEventCreate", "cuEventDestroy_v2",
            "cuModuleLoadData", "cuModuleUnload",
            "cuGraphInstantiateWithFlags", "cuGraphExecDestroy");

    private final Device device;
    private final Map<String, Long> calls = new ConcurrentHashMap<>();
    private volatile Predicate<String> fails = _ -> false;

    /** Earlier tests' garbage goes first, so that it cannot hide a leak by vanishing later. */
    Holdings(Device device) {
        this.device = device;
        Devices.on(device);
        for (Map<String, Long> last = Map.of(); !last.equals(now()); ) {
            last = now();
            collect();
        }
        Probe.listen(this::before);
    }

    private void before(String site) {
        boolean onHost = site.equals(Probe.HOST_ALLOCATION) || site.equals(Probe.HEAP_ALLOCATION);
        if ((onHost || DRIVER_OBJECTS.containsKey(site)) && fails.test(site)) {
            if (onHost) {
                throw new OutOfMemoryError("planted");
            }
            throw new Exhausted("planted at " + site);
        }
        calls.merge(site, 1L, Long::sum);
    }

    /** Asks before each allocation, on the thread that makes it. */
    void failWhen(Predicate<String> site) {
        fails = site;
    }

    /** What has to come back to the byte and to the handle. */
    Map<String, Long> now() {
        Map<String, Long> held = new TreeMap<>();
        held.put("host bytes", Device.cpu().memory().used());
        held.put("device bytes", device.memory().used());
        DRIVER_OBJECTS.forEach(
                (make, destroy) -> held.put(make, calls.getOrDefault(make, 0L) - calls.getOrDefault(destroy, 0L)));
        ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("mapped"))
                .forEach(pool -> held.put("mapped files", pool.getCount()));
        return held;
    }

    /** Gives the collector some seconds to bring {@link #now} back to an earlier value. */
    Map<String, Long> settled(Map<String, Long> goal) {
        for (int tries = 0; tries < 100 && !now().equals(goal); tries++) {
            collect();
        }
        return now();
    }

    private static void collect() {
        System.gc();
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
    }

    /** What a cleaner or the weak table of expressions holds goes only in a collection after the one that finds it. */
    static long liveHeapBytes() {
        for (int i = 0; i < 3; i++) {
            var _ = Expr.of(Scalar.F32, i);
            collect();
        }
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }

    static int threads() {
        return ManagementFactory.getThreadMXBean().getThreadCount();
    }

    static int classes() {
        return ManagementFactory.getClassLoadingMXBean().getLoadedClassCount();
    }

    @Override
    public void close() {
        Probe.listen(null);
    }
}
