package dev.onward.server;

import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Where a server listens and how much it takes on.
 *
 * @param token what clients must send as a bearer token; any address but loopback needs one
 * @param workers the calls that run at once on each model
 * @param queue the requests that each model holds at once, from their first byte until they are answered
 * @param bodyBytes the largest body of a request, before and after it is decompressed
 * @param memoryBytes the heap that all requests and answers may hold together
 * @param timeout how long a request may take from its arrival to its results
 */
public record ServerOptions(
        InetSocketAddress address,
        @Nullable String token,
        int workers,
        int queue,
        int bodyBytes,
        long memoryBytes,
        Duration timeout) {
    private static final int SHORTEST_TOKEN = 16;

    public ServerOptions {
        if (address.isUnresolved()) {
            throw new IllegalArgumentException("there is no host '" + address.getHostString() + "'");
        }
        if (token == null && !address.getAddress().isLoopbackAddress()) {
            throw new IllegalArgumentException("listening on " + address.getHostString()
                    + " needs a bearer token, since it is not loopback; set ONWARD_TOKEN or give --token-file");
        }
        if (token != null && (token.length() < SHORTEST_TOKEN || !token.matches("\\p{Graph}+"))) {
            throw new IllegalArgumentException(
                    "expected a token of at least " + SHORTEST_TOKEN + " ASCII letters, digits and signs");
        }
        requireWithin(workers, 256, "workers");
        requireWithin(queue, 4096, "requests in the queue");
        requireWithin(bodyBytes, 1 << 30, "bytes in a body");
        requireWithin(timeout.toMillis(), Duration.ofDays(1).toMillis(), "milliseconds of time-out");
    }

    static void requireWithin(long value, long most, String what) {
        if (value < 1 || value > most) {
            throw new IllegalArgumentException("expected 1 to " + most + " " + what + ", but found " + value);
        }
    }

    /** Leaves the token out. */
    @Override
    public String toString() {
        return "the options of a server at " + address;
    }
}
