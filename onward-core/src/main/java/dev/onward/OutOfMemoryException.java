package dev.onward;

/** A call that needed more memory than its model, its device or the Java heap had. The model works as before. */
public final class OutOfMemoryException extends OnwardException {
    private static final long serialVersionUID = 1;

    OutOfMemoryException(String message, Throwable cause) {
        super(message, cause);
    }
}
