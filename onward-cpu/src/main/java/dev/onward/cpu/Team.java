package dev.onward.cpu;

import dev.onward.ir.Stop;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Runs tasks for one caller at a time, on that caller's thread and on whichever workers are free. Each thread starts
 * with its own stretch of the tasks, so that successive layers find their data in the same cache, and then helps the
 * others from the ends of theirs.
 */
final class Team {
    /** Keeps each thread's counter on a cache line of its own. */
    private static final int SPACING = 16;

    private static final long ONE_TASK = 1L << Integer.SIZE;

    private final Workers.Seat[] seats;
    private final Workers.Worker[] workers;

    /** For each stretch, its next task in the low half and the number that are left in the high half. */
    private final AtomicLongArray remaining;

    private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
    private Tasks tasks = (_, _) -> {};
    private int count;
    private int stretches;
    private int entries;

    Team(int threads) {
        seats = new Workers.Seat[threads - 1];
        Arrays.setAll(seats, i -> (Workers.Seat) () -> work(i + 1));
        workers = new Workers.Worker[threads - 1];
        remaining = new AtomicLongArray((threads + 1) * SPACING);
    }

    /** Runs the tasks below {@code total} on at most {@code threads} threads, and throws what any of them threw. */
    void run(int total, int threads, Tasks work) {
        int wanted = Math.min(Math.min(total, threads), seats.length + 1);
        if (wanted <= 1) {
            for (int task = 0; task < total; task++) {
                Stop.check();
                work.run(task, 0);
            }
            return;
        }
        tasks = work;
        count = total;
        stretches = wanted;
        for (int stretch = 0; stretch < wanted; stretch++) {
            remaining.setPlain(counter(stretch), start(stretch) + (start(stretch + 1) - start(stretch)) * ONE_TASK);
        }
        enter();
        try {
            int helpers = Workers.recruit(seats, wanted - 1, workers);
            work(0);
            Workers.dismiss(seats, helpers, workers);
        } finally {
            leave();
        }
        if (failure.get() != null) {
            rethrow(Objects.requireNonNull(failure.getAndSet(null)));
        }
    }

    /** From here to the matching {@link #leave}, other teams leave the caller its processor. */
    void enter() {
        if (entries++ == 0) {
            Workers.enter();
        }
    }

    void leave() {
        if (--entries == 0) {
            Workers.leave();
        }
    }

    private static void rethrow(Throwable thrown) {
        if (thrown instanceof Error error) {
            throw error;
        }
        throw (RuntimeException) thrown;
    }

    private static int counter(int stretch) {
        return (stretch + 1) * SPACING;
    }

    private int start(int stretch) {
        return (int) ((long) count * stretch / stretches);
    }

    private void work(int thread) {
        try {
            for (int i = 0; i < stretches; i++) {
                int counter = counter((thread + i) % stretches);
                while (remaining.get(counter) >= ONE_TASK && failure.get() == null) {
                    if (thread == 0) {
                        Stop.check();
                    }
                    long before = remaining.getAndAdd(counter, (i == 0 ? 1 : 0) - ONE_TASK);
                    if (before >= ONE_TASK) {
                        tasks.run((int) (i == 0 ? before : before + before / ONE_TASK - 1), thread);
                    }
                }
            }
        } catch (RuntimeException | Error e) {
            failure.compareAndSet(null, e);
        }
    }
}
