package dev.onward.threads;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Short pieces of work, taken in order by the caller and by whichever threads of the common pool come in time. The
 * caller never sleeps and never waits for a helper to start, since either can take longer than all the work.
 */
public final class Pieces {
    private static final Thread ANOTHER_THREAD = Thread.ofPlatform().unstarted(() -> {});

    private final int count;
    private final Supplier<IntConsumer> workers;
    private final AtomicInteger next = new AtomicInteger();
    private final AtomicIntegerArray done;
    private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

    private Pieces(int count, Supplier<IntConsumer> workers) {
        this.count = count;
        this.workers = workers;
        this.done = new AtomicIntegerArray(count);
    }

    /** Whether helpers may touch some memory. That of a confined arena is one thread's. */
    public static boolean canShare(MemorySegment memory) {
        return memory.isAccessibleBy(ANOTHER_THREAD);
    }

    /**
     * Returns, or throws what a piece threw, once no thread is at work on any.
     *
     * @param threads at most, the caller included
     * @param workers makes what does the pieces of one thread
     * @param progress is told, on this thread, how many of the leading pieces are done whenever that has grown
     */
    public static void run(int count, int threads, Supplier<IntConsumer> workers, IntConsumer progress) {
        Pieces pieces = new Pieces(count, workers);
        IntConsumer own = workers.get();
        int helpers = Math.min(Math.min(threads, count) - 1, ForkJoinPool.getCommonPoolParallelism());
        for (int i = 0; i < helpers; i++) {
            ForkJoinPool.commonPool().execute(pieces::help);
        }
        pieces.lead(own, progress);
    }

    private void help() {
        if (next.get() < count) {
            IntConsumer worker = workers.get();
            for (int piece = next.getAndIncrement(); piece < count; piece = next.getAndIncrement()) {
                attempt(worker, piece);
                done.set(piece, 1);
            }
        }
    }

    /** Yielding lets a helper finish that has lost its processor. */
    @SuppressWarnings("ThreadPriorityCheck")
    private void lead(IntConsumer worker, IntConsumer progress) {
        for (int ready = 0; ready < count; ) {
            int piece = next.get() < count ? next.getAndIncrement() : count;
            if (piece < count) {
                attempt(worker, piece);
                done.set(piece, 1);
            } else {
                Thread.yield();
            }
            int before = ready;
            while (ready < count && done.get(ready) == 1) {
                ready++;
            }
            if (ready > before) {
                attempt(progress, ready);
            }
        }
        switch (failure.get()) {
            case null -> {}
            case Error error -> throw error;
            case Throwable other -> throw (RuntimeException) other;
        }
    }

    private void attempt(IntConsumer action, int number) {
        try {
            if (failure.get() == null) {
                action.accept(number);
            }
        } catch (RuntimeException | Error e) {
            failure.compareAndSet(null, e);
        }
    }
}
