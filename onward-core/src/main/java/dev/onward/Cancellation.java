package dev.onward;

import dev.onward.ir.Stop;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * Stops loading and calls from another thread, or at a deadline. It reaches whatever {@link #during} runs on the
 * calling thread, and may serve many threads at once.
 *
 * <pre>{@code
 * Outputs outputs = Cancellation.after(Duration.ofMillis(200)).during(() -> model.run(input));
 * }</pre>
 */
public final class Cancellation {
    private final Stop stop;

    private Cancellation(Stop stop) {
        this.stop = stop;
    }

    /** One that waits for {@link #cancel}. */
    public static Cancellation onRequest() {
        return new Cancellation(new Stop(null));
    }

    /** One that also fires by itself, so long from now. */
    public static Cancellation after(Duration time) {
        return new Cancellation(new Stop(time));
    }

    /** Ends what is running under this, and what will be, with a {@link CancelledException}. It does not wait. */
    public void cancel() {
        stop.request();
    }

    /** Runs an action under this cancellation and any that enclose it. */
    public <T> T during(Supplier<T> action) {
        return stop.during(() -> Failures.ofResources(action));
    }
}
