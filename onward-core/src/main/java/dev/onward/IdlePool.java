package dev.onward;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Things that are kept between uses, the latest first. A burst of callers leaves many, so the unneeded are dropped. */
final class IdlePool<T> {
    static final long LONGEST_IDLE_NANOS = TimeUnit.MINUTES.toNanos(1);

    private record Idle<T>(T item, long since) {}

    private final Deque<Idle<T>> idle = new ConcurrentLinkedDeque<>();
    private final Consumer<T> drop;

    IdlePool(Consumer<T> drop) {
        this.drop = drop;
    }

    @Nullable
    T take() {
        Idle<T> latest = idle.poll();
        return latest == null ? null : latest.item;
    }

    /** Also drops the oldest if it is due. One at a time spreads that work over the callers. */
    void giveBack(T item, long nanoTime) {
        idle.push(new Idle<>(item, nanoTime));
        Idle<T> oldest = idle.peekLast();
        if (oldest != null && nanoTime - oldest.since > LONGEST_IDLE_NANOS && idle.removeLastOccurrence(oldest)) {
            drop.accept(oldest.item);
        }
    }
}
