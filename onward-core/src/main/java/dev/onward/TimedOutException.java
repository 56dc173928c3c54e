package dev.onward;

/** A call that ran past {@link Limits#withTimeout} or {@link Cancellation#after}. The model works as before. */
public final class TimedOutException extends CancelledException {
    private static final long serialVersionUID = 1;

    TimedOutException(String message, Throwable cause) {
        super(message, cause);
    }
}
