package dev.onward.cpu;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The threads that all models of the process share. A {@link Team} borrows idle ones for each run of tasks. They start
 * when first needed, spin for a moment after work, then park, and end when the last user has left.
 */
final class Workers {
    private static final int PROCESSORS = Runtime.getRuntime().availableProcessors();
    private static final long SPIN_NANOS = 500_000;
    private static final long BRIEF_NANOS = 50_000;

    /** The callers that are running launches, and the workers that help them. */
    private static final AtomicInteger ACTIVE = new AtomicInteger();

    private static volatile List<Worker> all = List.of();
    private static int users;

    /** A place in a team. */
    interface Seat {
        /** Does whatever is left to do, and throws nothing. */
        void work();
    }

    private Workers() {}

    static synchronized void retain() {
        users++;
    }

    static synchronized void release() {
        if (--users == 0) {
            all.forEach(Worker::end);
            all = List.of();
            Warmer.cancel();
        }
    }

    /** Counts the caller as active, until it calls {@link #leave}. */
    static void enter() {
        ACTIVE.incrementAndGet();
    }

    static void leave() {
        ACTIVE.decrementAndGet();
    }

    /**
     * Offers seats to idle workers, for as long as that leaves no more threads active than there are processors, or
     * than the caller asked for. The caller has entered, and pairs each call with one of {@link #dismiss}.
     *
     * @return how many seats were taken, by the workers that are now at the start of {@code taken}
     */
    static int recruit(Seat[] seats, int wanted, Worker[] taken) {
        int limit = Math.max(PROCESSORS, seats.length + 1);
        int most = Math.min(wanted, limit - ACTIVE.get());
        if (all.size() < limit - 1 && all.size() < ACTIVE.get() - 1 + most) {
            grow(Math.min(limit - 1, ACTIVE.get() - 1 + most));
        }
        List<Worker> workers = all;
        int count = 0;
        for (int i = 0; i < workers.size() && count < most; i++) {
            if (workers.get(i).offer(seats[count])) {
                taken[count++] = workers.get(i);
            }
        }
        if (count > 0) {
            ACTIVE.addAndGet(count);
        }
        return count;
    }

    /** Returns once none of the workers is in its seat. */
    static void dismiss(Seat[] seats, int count, Worker[] taken) {
        for (int i = 0; i < count; i++) {
            taken[i].withdraw(seats[i]);
        }
        if (count > 0) {
            ACTIVE.addAndGet(-count);
        }
    }

    private static synchronized void grow(int size) {
        List<Worker> more = new ArrayList<>(all);
        while (more.size() < size) {
            more.add(Worker.start("onward-cpu-" + (more.size() + 1)));
            all = List.copyOf(more);
        }
    }

    /** Waits for a thread that is about to end, keeping any interrupt for the caller. */
    static void join(Thread thread) {
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException _) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** One thread. Its state goes from null to a seat on offer, to working, to finished, and back to null. */
    static final class Worker {
        private enum Phase {
            WORKING,
            FINISHED
        }

        private final AtomicReference<@Nullable Object> state = new AtomicReference<>();
        private final Thread thread;
        private volatile boolean parked;
        private volatile boolean ended;

        private Worker(String name) {
            thread = Thread.ofPlatform()
                    .daemon()
                    .name(name)
                    .inheritInheritableThreadLocals(false)
                    .unstarted(this::serve);
        }

        private static Worker start(String name) {
            Worker worker = new Worker(name);
            worker.thread.start();
            return worker;
        }

        private boolean offer(Seat seat) {
            if (state.get() != null || !state.compareAndSet(null, seat)) {
                return false;
            }
            if (parked) {
                LockSupport.unpark(thread);
            }
            return true;
        }

        /** A worker that has not woken yet is not waited for. */
        private void withdraw(Seat seat) {
            if (state.compareAndSet(seat, null)) {
                return;
            }
            for (long start = System.nanoTime(); state.get() != Phase.FINISHED; ) {
                if (System.nanoTime() - start < SPIN_NANOS) {
                    Thread.onSpinWait();
                } else {
                    LockSupport.parkNanos(SPIN_NANOS / 20);
                }
            }
            state.set(null);
        }

        private void serve() {
            long idleSince = System.nanoTime();
            while (!ended) {
                if (state.get() instanceof Seat seat && state.compareAndSet(seat, Phase.WORKING)) {
                    seat.work();
                    state.set(Phase.FINISHED);
                    idleSince = System.nanoTime();
                } else if (maySpin(System.nanoTime() - idleSince)) {
                    Thread.onSpinWait();
                } else {
                    parked = true;
                    if (!(state.get() instanceof Seat) && !Thread.interrupted()) {
                        LockSupport.park(this);
                    }
                    parked = false;
                    idleSince = System.nanoTime();
                }
            }
        }

        /** Spinning for long would take a processor from the callers, if they need them all. */
        private static boolean maySpin(long idle) {
            return idle < BRIEF_NANOS || (idle < SPIN_NANOS && ACTIVE.get() < PROCESSORS);
        }

        private void end() {
            ended = true;
            LockSupport.unpark(thread);
            join(thread);
        }
    }
}
