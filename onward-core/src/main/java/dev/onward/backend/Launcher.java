package dev.onward.backend;

/** A compiled step. It is immutable, and shared by all sessions of a model. */
@FunctionalInterface
public interface Launcher {
    /**
     * Fixes the sizes and addresses. The result is run many times, always on this stream, so the work that does not
     * depend on data belongs here. A tuned kernel is not bound when its output is empty.
     */
    Launch bind(Binding binding, Stream stream);
}
