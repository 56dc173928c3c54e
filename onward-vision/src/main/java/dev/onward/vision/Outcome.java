package dev.onward.vision;

import dev.onward.OnwardException;
import java.nio.file.Path;

/** What became of one file of {@link Task#runAll}. */
public sealed interface Outcome<R> {
    Path file();

    /** A result. An image that was decoded on a device is closed once it has been reported */
    record Done<R>(Path file, Image image, R result) implements Outcome<R> {}

    /** A failure, whose message names the file */
    record Failed<R>(Path file, OnwardException error) implements Outcome<R> {}
}
