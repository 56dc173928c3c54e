package dev.onward.cpu;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;

/** Tells from one call on its tiny sample whether C2 has compiled a micro-kernel. */
final class Readiness {
    /** A runtime that was trimmed with jlink may lack the module that counts allocations. */
    private static final boolean COUNTS_ALLOCATIONS =
            ModuleLayer.boot().findModule("jdk.management").isPresent();

    private static final long SLOWEST_COMPILED_NANOS = 3_000;

    private Readiness() {}

    /** Only compiled code keeps its vectors off the heap. Time shows the same, less surely. */
    static boolean isCompiled(MicroKernel kernel, long[] arguments) {
        long before = reading();
        kernel.call(arguments, 1);
        return reading() - before <= (COUNTS_ALLOCATIONS ? 0 : SLOWEST_COMPILED_NANOS);
    }

    private static long reading() {
        return COUNTS_ALLOCATIONS ? Allocations.METER.getCurrentThreadAllocatedBytes() : System.nanoTime();
    }

    private static final class Allocations {
        static final ThreadMXBean METER = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    }
}
