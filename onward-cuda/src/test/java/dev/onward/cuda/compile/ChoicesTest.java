package dev.onward.cuda.compile;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ChoicesTest {
    private static final List<Integer> RANKED = IntStream.range(0, 100).boxed().toList();

    @TempDir
    Path folder;

    private Choices open(String gpu, boolean tuning) {
        return new Choices(new KernelCache(folder, 1 << 24), gpu, tuning);
    }

    @Test
    void aSavedChoiceReachesLaterModelsOnTheSameKindOfGpu() {
        Choices earlier = open("one", false);
        open("one", true).save(Map.of("layer", "7", "outdated", "no such tile"));
        open("one", true).save(Map.of("another", "3"));

        assertThat(open("one", false).shortlist(() -> "layer", RANKED)).containsExactly(7);
        assertThat(open("one", false).shortlist(() -> "another", RANKED)).containsExactly(3);
        assertThat(open("one", false).shortlist(() -> "outdated", RANKED)).containsExactly(0);
        assertThat(open("two", false).shortlist(() -> "layer", RANKED)).containsExactly(0);
        assertThat(earlier.shortlist(() -> "layer", RANKED)).containsExactly(0);
    }

    @Test
    void tuningStartsAfresh() {
        open("one", true).save(Map.of("layer", "70"));
        assertThat(open("one", true).shortlist(() -> "layer", RANKED))
                .startsWith(0, 1, 2)
                .hasSizeLessThan(70);
    }
}
