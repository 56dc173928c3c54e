package dev.onward;

/**
 * A call that was stopped by a {@link Cancellation} or by the interruption of its thread, which stays interrupted. The
 * model works as before.
 */
public class CancelledException extends OnwardException {
    private static final long serialVersionUID = 1;

    CancelledException(String message, Throwable cause) {
        super(message, cause);
    }
}
