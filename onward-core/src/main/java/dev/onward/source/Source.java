package dev.onward.source;

import dev.onward.Method;
import java.util.List;
import java.util.Map;

/** A parsed model: one graph, or a script that writes graphs. */
public sealed interface Source extends AutoCloseable permits SourceModel, Script {
    List<Method> methods();

    /** The texts that the exporter stored with the model, such as its labels. */
    default Map<String, String> metadata() {
        return Map.of();
    }

    /** Adds up the operators and the stored tensors. A graph that is defined in code has none to tell of. */
    default void count(Contents contents) {}

    /** Fails if a file that the weights are mapped from has been written to since it was opened. */
    default void requireUnchanged() {}

    /** Releases the files that the weights are mapped from. */
    @Override
    default void close() {}
}
