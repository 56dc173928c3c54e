package dev.onward.server;

import java.time.Duration;
import org.eclipse.jetty.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/** The time that a request may take, from its arrival by {@link System#nanoTime}. */
record Deadline(long arrival, Duration allowed) {
    Deadline atMost(@Nullable Duration wanted) {
        return wanted == null || wanted.compareTo(allowed) > 0 ? this : new Deadline(arrival, wanted);
    }

    long nanosLeft() {
        return allowed.toNanos() - (System.nanoTime() - arrival);
    }

    Refusal missed() {
        return new Refusal(
                HttpStatus.GATEWAY_TIMEOUT_504,
                "there was no result within the time-out of " + allowed.toMillis() + " ms");
    }
}
