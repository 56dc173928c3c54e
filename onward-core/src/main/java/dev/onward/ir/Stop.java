package dev.onward.ir;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A request or a deadline that ends work early. Whatever may take long calls {@link #check} as it goes. */
public final class Stop {
    public static final String INTERRUPTED = "the call was stopped, because its thread was interrupted";

    /** Unwinds the work. */
    public static final class Signal extends RuntimeException {
        private static final long serialVersionUID = 1;

        private final boolean timedOut;

        private Signal(String reason, boolean timedOut) {
            super(reason);
            this.timedOut = timedOut;
        }

        public String reason() {
            return String.valueOf(getMessage());
        }

        public boolean timedOut() {
            return timedOut;
        }
    }

    private record Scope(Stop stop, @Nullable Scope outer) {}

    private static final ScopedValue<Scope> SCOPE = ScopedValue.newInstance();

    private final long start = System.nanoTime();
    private final long allowedNanos;
    private volatile boolean requested;

    /** Without a time, only a request stops. */
    public Stop(@Nullable Duration time) {
        allowedNanos = time == null ? Long.MAX_VALUE : TimeUnit.NANOSECONDS.convert(time);
    }

    public void request() {
        requested = true;
    }

    /** Runs an action that this stops, as does any that is in force already. */
    public <T> T during(Supplier<T> action) {
        return ScopedValue.where(SCOPE, new Scope(this, scope())).call(action::get);
    }

    private static @Nullable Scope scope() {
        return SCOPE.isBound() ? SCOPE.get() : null;
    }

    /** Throws if this thread's work is to end. */
    public static void check() {
        if (Thread.currentThread().isInterrupted()) {
            throw new Signal(INTERRUPTED, false);
        }
        for (Scope scope = scope(); scope != null; scope = scope.outer) {
            Stop stop = scope.stop;
            if (stop.requested) {
                throw new Signal("the call was cancelled", false);
            }
            if (System.nanoTime() - stop.start >= stop.allowedNanos) {
                String seconds = BigDecimal.valueOf(stop.allowedNanos, 9)
                        .stripTrailingZeros()
                        .toPlainString();
                throw new Signal("the call is past its time-out of " + seconds + " s", true);
            }
        }
    }
}
