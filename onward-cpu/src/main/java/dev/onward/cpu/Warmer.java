package dev.onward.cpu;

import dev.onward.ir.Stop;
import dev.onward.kernel.Buffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Calls micro-kernels on tiny inputs until C2 has compiled them. Before that, vectors are objects on the heap and a
 * kernel is hundreds of times slower. The thread lives only while there is work.
 */
final class Warmer implements Runnable {
    static final int SAMPLE_BYTES = 16 << 10;

    /** In each round. */
    private static final int DRY_RUNS = 400;

    /**
     * The rounds with a real call: after HotSpot starts to profile, and before it compiles. Others have few, or C2 would
     * spend its time on the Vector API's fallback code instead.
     */
    private static final Set<Integer> PROFILED_ROUNDS = Set.of(6, 7, 8, 9);

    private static final int ROUNDS_PER_LATE_CALL = 256;

    /** How often a caller that waits looks whether its call is to stop. */
    private static final long CHECK_MILLIS = 20;

    private static final long PAUSE_NANOS = 1_000_000;

    /**
     * Where no kernel gets ready in so many rounds, C2 has failed on them or is absent. They get one more try as fresh
     * classes.
     */
    private static final int PATIENCE = 1200;

    /** For a kernel that C2 has compiled, but badly. */
    private static final int MOST_RETRIES = 3;

    private static final Object LOCK = new Object();
    private static final Set<MicroKernel> PENDING = new LinkedHashSet<>();
    private static @Nullable Thread thread;

    private final Map<MicroKernel, Integer> retries = new HashMap<>();

    private final Map<MicroKernel, Integer> rounds = new HashMap<>();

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
                    LOCK.wait(CHECK_MILLIS);
                    Stop.check();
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

    private void warm(MemorySegment memory) {
        int waited = 0;
        for (List<MicroKernel> kernels = pending(); !kernels.isEmpty(); kernels = pending()) {
            for (MicroKernel kernel : kernels) {
                if (exercise(kernel, memory.fill((byte) 0).address()) && judge(kernel, memory.address())) {
                    waited = 0;
                }
            }
            if (++waited > PATIENCE) {
                waited = 0;
                kernels.forEach(kernel -> retry(kernel, 1));
            }
            LockSupport.parkNanos(PAUSE_NANOS);
        }
    }

    /** Calls a kernel, and returns whether C2 has compiled it. */
    private boolean exercise(MicroKernel kernel, long memory) {
        long[] arguments = Arrays.copyOf(kernel.description.sample(memory, kernel.target), MicroKernel.ARGUMENTS);
        long[] dry = new long[MicroKernel.ARGUMENTS];
        dry[0] = MicroKernel.PROBE;
        int round = rounds.merge(kernel, 1, Integer::sum);
        boolean due = PROFILED_ROUNDS.contains(round) || round % ROUNDS_PER_LATE_CALL == 0;
        if ((Readiness.isCompiled(kernel, dry) || due) && Readiness.isCompiled(kernel, arguments)) {
            return true;
        }
        dry[0] = MicroKernel.DRY_RUN;
        kernel.call(dry, DRY_RUNS);
        return false;
    }

    /** Accepts a compiled kernel or starts it afresh, unless its yardstick is still being warmed. */
    private boolean judge(MicroKernel kernel, long memory) {
        MicroKernel.Description description = kernel.description.yardstick(kernel.target);
        MicroKernel yardstick = description == null ? null : MicroKernel.of(description, kernel.target);
        if (yardstick != null && pending().contains(yardstick)) {
            return false;
        }
        if (yardstick != null && yardstick.warm && kernel.description.isSlow(kernel, yardstick, memory)) {
            retry(kernel, MOST_RETRIES);
        } else if (yardstick != null
                && yardstick.warm
                && !retries.containsKey(yardstick)
                && yardstick.description.isSlow(yardstick, kernel, memory)) {
            yardstick.warm = false;
            request(List.of(yardstick));
            retry(yardstick, MOST_RETRIES);
        } else {
            finish(kernel);
        }
        return true;
    }

    private void retry(MicroKernel kernel, int most) {
        int attempt = retries.merge(kernel, 1, Integer::sum);
        if (attempt > most) {
            finish(kernel);
        } else {
            System.getLogger(Warmer.class.getName())
                    .log(System.Logger.Level.DEBUG, "Compiling {0} again", kernel.description);
            rounds.remove(kernel);
            kernel.body = kernel.define(attempt);
        }
    }
}
