package dev.onward.source;

import dev.onward.Limits;
import dev.onward.OnwardException;
import java.nio.file.Path;

/** A kind of model file, found through {@link java.util.ServiceLoader}. */
public interface ModelFormat {
    String name();

    /** Whether a file that starts with these bytes, a few thousand at most, is meant to be in this format. */
    boolean recognises(byte[] start);

    /** Parses the file. A model with unsupported operators is refused here, with all of them listed. */
    Source open(Path file, Limits limits);

    /** Writes a new folder in ONNX's test layout. */
    default void saveCase(Path file, Limits limits, Excerpt excerpt, Path folder) {
        throw new OnwardException(file + ": expected an ONNX model to save a node of, but found the format " + name());
    }
}
