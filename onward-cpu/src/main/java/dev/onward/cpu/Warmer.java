package dev.onward.cpu;

import java.lang.foreign.Arena;
import java.util.Arrays;
import dev.onward.kernel.Buffer;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.lang.management.ManagementFactory;
import java.util.Map;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import java.util.Set;
import com.sun.management.ThreadMXBean;

/**
 * Calls micro-kernels on tiny inputs until C2 has compiled them. Before that, vectors are objects on the heap and a
 * kernel is hundreds of times slower, so one that allocates nothing is ready. The thread lives only while there is work.
 */
final class Warmer implements Runnable {
    static final int SAMPLE_BYTES = 4096;

    /** For each real call. With too many real ones, C2 spends its time on the Vector API's fallback code instead. */
    private static final int DRY_RUNS = Integer.getInteger("dry", 100);

    private static final long PAUSE_NANOS = Integer.getInteger("pause", 2) * 1_000_000L;

    /** Where no kernel gets ready for this long, the JVM is taken to have no C2. */
    private static final long PATIENCE_NANOS = 3_000_000_000L;

    private static final Object LOCK = new Object();
    private static final Set<MicroKernel> PENDING = new LinkedHashSet<>();
    private static @Nullable Thread thread;

    private Warmer() {}

    /** Starts on some kernels in the background. */
    static void request(List<MicroKernel> kernels) {
        for (MicroKernel kernel : kernels) {
            synchronized (LOCK) {
                if (!kernel.warm && PENDING.add(kernel) && thread == null) {
                    thread = Thread.ofPlatform()
                            .daemon()
                            .name("onward-cpu-warmer")
                            .inheritInheritableThreadLocals(false)
                            .start(new Warmer());
                }
            }
        }
    }

    /** Returns once the kernels are ready, or at once if the caller is interrupted. */
    static void await(List<MicroKernel> kernels) {
        request(kernels);
        synchronized (LOCK) {
            try {
                while (!Collections.disjoint(PENDING, kernels)) {
                    LOCK.wait();
                }
            } catch (InterruptedException _) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Drops what is pending, and waits for the thread to end. */
    static void cancel() {
        Thread running;
        synchronized (LOCK) {
            running = thread;
            retire();
        }
        if (running != null) {
            Workers.join(running);
        }
    }

    private static void retire() {
        PENDING.clear();
        thread = null;
        LOCK.notifyAll();
    }

    /** What is pending, which is nothing once this thread has been retired. */
    private static List<MicroKernel> pending() {
        synchronized (LOCK) {
            if (!Thread.currentThread().equals(thread)) {
                return List.of();
            }
            if (PENDING.isEmpty()) {
                retire();
            }
            return List.copyOf(PENDING);
        }
    }

    private static void finish(MicroKernel kernel) {
        synchronized (LOCK) {
            kernel.warm = true;
            PENDING.remove(kernel);
            LOCK.notifyAll();
        }
    }

    @Override
    public void run() {
        try (Arena arena = Arena.ofConfined()) {
            warm(arena.allocate(SAMPLE_BYTES, Buffer.ALIGNMENT));
        } finally {
            synchronized (LOCK) {
                if (Thread.currentThread().equals(thread)) {
                    retire();
                }
            }
        }
    }

    private static void warm(MemorySegment memory) {
        ThreadMXBean meter = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long[] dry = new long[MicroKernel.ARGUMENTS];
        dry[0] = MicroKernel.DRY_RUN;
        long progress = System.nanoTime();
        for (List<MicroKernel> kernels = pending(); !kernels.isEmpty(); kernels = pending()) {
            for (MicroKernel kernel : kernels) {
                long[] sample = kernel.description.sample(memory.fill((byte) 0).address(), kernel.target);
                long[] arguments = Arrays.copyOf(sample, MicroKernel.ARGUMENTS);
                call(kernel.body, dry, DRY_RUNS);
                long before = meter.getCurrentThreadAllocatedBytes();
                call(kernel.body, arguments, 1);
                if (meter.getCurrentThreadAllocatedBytes() == before) {
                    finish(kernel);
                    progress = System.nanoTime();
                }
            }
            if (System.nanoTime() - progress > PATIENCE_NANOS) {
                kernels.forEach(Warmer::finish);
            }
            LockSupport.parkNanos(PAUSE_NANOS);
        }
    }

    private static void call(MicroKernel.Body body, long[] a, int times) {
        for (int i = 0; i < times; i++) {
            body.run(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
        }
    }
}
