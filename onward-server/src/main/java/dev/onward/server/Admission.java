package dev.onward.server;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.eclipse.jetty.http.HttpStatus;

/** Bounds the requests that each model holds and the memory that they all hold, and knows when the last has left. */
final class Admission {
    private final int queue;
    private final long memoryBytes;
    private final Map<String, Integer> held = new HashMap<>();
    private long heldBytes;
    private boolean stopping;

    Admission(int queue, long memoryBytes) {
        this.queue = queue;
        this.memoryBytes = memoryBytes;
    }

    synchronized Place enter(String model) {
        requireRunning();
        if (held(model) >= queue) {
            throw busy("the queue of " + model + " is full with " + queue + " requests");
        }
        held.merge(model, 1, Integer::sum);
        return new Place(model);
    }

    synchronized void requireRunning() {
        if (stopping) {
            throw new Refusal(HttpStatus.SERVICE_UNAVAILABLE_503, "the server is stopping");
        }
    }

    synchronized int held(String model) {
        return held.getOrDefault(model, 0);
    }

    synchronized long heldBytes() {
        return heldBytes;
    }

    /** Lets nobody else in, and waits for those who are. */
    synchronized void drain(Duration patience) throws InterruptedException {
        stopping = true;
        Deadline deadline = new Deadline(System.nanoTime(), patience);
        while (!held.isEmpty() && deadline.nanosLeft() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadline.nanosLeft());
        }
    }

    private static Refusal busy(String reason) {
        return new Refusal(HttpStatus.TOO_MANY_REQUESTS_429, reason + "; try again later");
    }

    /** One request's share. */
    final class Place implements AutoCloseable {
        private final String model;
        private long bytes;

        private Place(String model) {
            this.model = model;
        }

        /** Accounts for memory that is about to be taken, or refuses the request. */
        void reserve(long more) {
            synchronized (Admission.this) {
                if (bytes + more > memoryBytes) {
                    throw new Refusal(
                            HttpStatus.PAYLOAD_TOO_LARGE_413,
                            "the request needs more than the " + memoryBytes
                                    + " bytes that the server has for requests");
                }
                if (heldBytes + more > memoryBytes) {
                    throw busy("the server's memory for requests is full");
                }
                hold(more);
            }
        }

        /** Accounts for memory that is taken already. Past the bound, it keeps other requests out. */
        void hold(long more) {
            synchronized (Admission.this) {
                bytes += more;
                heldBytes += more;
            }
        }

        @Override
        public void close() {
            synchronized (Admission.this) {
                heldBytes -= bytes;
                held.computeIfPresent(model, (_, count) -> count == 1 ? null : count - 1);
                Admission.this.notifyAll();
            }
        }
    }
}
