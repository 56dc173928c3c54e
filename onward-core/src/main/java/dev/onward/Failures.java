package dev.onward;

import dev.onward.backend.Exhausted;
import dev.onward.ir.Stop;
import java.nio.channels.ClosedByInterruptException;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The edge of the API. Running out of memory or time says nothing about a model, so inside it is no {@link
 * OnwardException}: those are kept as the fault of a branch, and would outlive their cause.
 */
final class Failures {
    private Failures() {}

    static <T> T translated(Supplier<T> action) {
        return ofResources(() -> {
            try {
                return action.get();
            } catch (ArithmeticException e) {
                throw new OnwardException("a size or a number is out of range (" + e.getMessage() + ")", e);
            } catch (StackOverflowError e) {
                throw new OnwardException("the model is nested deeper than this thread's stack allows", e);
            } catch (InternalError e) {
                // This is how the JVM reports a read past the end of a mapped file.
                if (String.valueOf(e.getMessage()).contains("unsafe memory access")) {
                    throw new OnwardException("a mapped file was changed while it was in use; load it again", e);
                }
                throw e;
            }
        });
    }

    /** For the caller's own code, whose other errors say nothing about a model. */
    static <T> T ofResources(Supplier<T> action) {
        try {
            return action.get();
        } catch (Stop.Signal e) {
            throw e.timedOut() ? new TimedOutException(e.reason(), e) : new CancelledException(e.reason(), e);
        } catch (Exhausted e) {
            throw new OutOfMemoryException(e.reason(), e);
        } catch (OutOfMemoryError e) {
            throw new OutOfMemoryException("Java is out of memory (" + e.getMessage() + "); -Xmx allows more", e);
        } catch (OnwardException e) {
            // An interruption closes a file that is being read.
            throw cause(e, ClosedByInterruptException.class).isPresent()
                    ? new CancelledException(Stop.INTERRUPTED, e)
                    : e;
        }
    }

    /** The failure itself or the first of its causes that has a type. */
    static <T> Optional<T> cause(Throwable failure, Class<T> type) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .filter(type::isInstance)
                .map(type::cast)
                .findFirst();
    }
}
