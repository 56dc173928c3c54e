package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds what tools/image_cases.py has written: in build/images, or in the folder that ONWARD_IMAGE_CASES names. */
final class ImageCases {
    private ImageCases() {}

    static Path file(String name) {
        return Shared.require(Path.of(System.getenv().getOrDefault("ONWARD_IMAGE_CASES", "../build/images"), name));
    }

    /** The absolute difference of each pair of elements. */
    static IntStream differences(Tensor found, Tensor expected) {
        assertThat(found.toString()).isEqualTo(expected.toString());
        int[] a = found.toIntArray();
        int[] b = expected.toIntArray();
        return IntStream.range(0, a.length).map(i -> Math.abs(a[i] - b[i]));
    }

    static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.sorted().toList();
        }
    }
}
