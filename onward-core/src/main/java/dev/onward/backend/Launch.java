package dev.onward.backend;

/** Work with all its sizes and addresses fixed. */
@FunctionalInterface
public interface Launch extends AutoCloseable {
    /** Queues the work on its stream, or does it at once. */
    void run();

    @Override
    default void close() {}
}
