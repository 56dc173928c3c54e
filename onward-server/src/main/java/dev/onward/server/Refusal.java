package dev.onward.server;

import dev.onward.OnwardException;
import dev.onward.OutOfMemoryException;
import java.util.concurrent.CompletionException;
import org.eclipse.jetty.http.HttpStatus;
import org.slf4j.LoggerFactory;

/** Ends a request with an HTTP status and a message for the client. */
final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final int status;

    Refusal(int status, String message) {
        super(message, null, false, false);
        this.status = status;
    }

    static Refusal bad(String message) {
        return new Refusal(HttpStatus.BAD_REQUEST_400, message);
    }

    static Refusal expected(String expected, Object found) {
        return bad("expected " + expected + ", but found " + found);
    }

    /** What a client is told of a failure. One that is not the request's fault is logged. */
    static Refusal of(Throwable failure) {
        return switch (failure) {
            case Refusal refusal -> refusal;
            case OutOfMemoryException _ ->
                new Refusal(HttpStatus.SERVICE_UNAVAILABLE_503, String.valueOf(failure.getMessage()));
            case OnwardException _ -> bad(String.valueOf(failure.getMessage()));
            case OutOfMemoryError _ -> new Refusal(HttpStatus.SERVICE_UNAVAILABLE_503, "the server is out of memory");
            case CompletionException _ when failure.getCause() != null -> of(failure.getCause());
            default -> {
                LoggerFactory.getLogger(Server.class).error("a request failed", failure);
                yield new Refusal(HttpStatus.INTERNAL_SERVER_ERROR_500, "internal error; the server's log has more");
            }
        };
    }

    int status() {
        return status;
    }
}
