package dev.onward.backend;

/** There is not enough memory now. Callers of the API see it as an {@link dev.onward.OutOfMemoryException}. */
public final class Exhausted extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Exhausted(String reason) {
        super(reason);
    }

    public Exhausted(String reason, Throwable cause) {
        super(reason, cause);
    }

    public String reason() {
        return String.valueOf(getMessage());
    }
}
