package dev.onward.tests;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;

/** Finds test data that is not part of the repository. A test skips where it is missing, except in CI. */
public final class Shared {
    private Shared() {}

    /** A file of the folder {@code shared} beside the checkout, or of the folder that ONWARD_SHARED names. */
    public static Path file(String name) {
        return require(Path.of(System.getenv().getOrDefault("ONWARD_SHARED", "../../shared"), name));
    }

    public static Path require(Path file) {
        if (!Files.exists(file) && System.getenv("CI") != null) {
            throw new AssertionError(file + " is missing");
        }
        assumeTrue(Files.exists(file), file + " is missing");
        return file;
    }
}
