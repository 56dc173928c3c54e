package dev.onward;

/** A model, an input or a device that cannot be used. The message names the cause and is fit to show to a user. */
public class OnwardException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public OnwardException(String message) {
        super(message);
    }

    public OnwardException(String message, Throwable cause) {
        super(message, cause);
    }
}
