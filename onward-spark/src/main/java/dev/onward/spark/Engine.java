package dev.onward.spark;

import dev.onward.LoadOptions;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.List;

/**
 * A model that is loaded on an executor, where all tasks share it. It refuses a row with an {@link
 * dev.onward.OnwardException}.
 *
 * @param <I> a row's input, ready to run
 */
interface Engine<I> extends AutoCloseable {
    @FunctionalInterface
    interface Opener extends Serializable {
        Engine<?> open(Path model, LoadOptions options);
    }

    /** The most rows that {@link #run} takes. */
    int batch();

    I prepare(List<Object> cells);

    /** Inputs that have equal kinds can run together. */
    Object kind(I input);

    /** The cells of each input's results. */
    List<List<Object>> run(List<I> inputs);

    default void release(I input) {}

    @Override
    void close();
}
