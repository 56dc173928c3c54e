package dev.onward.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.Limits;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.cli.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each limit holds in each reader, names itself, and can be changed. */
class LimitsTest {
    private static final LoadOptions USUAL = LoadOptions.on(Device.interpreter());
    private static final Limits TIGHT = Limits.DEFAULT
            .withNodes(100)
            .withNesting(30)
            .withTensorBytes(100_000)
            .withUnpackedBytes(30_000)
            .withImagePixels(100_000);

    @TempDir
    Path folder;

    private static void assertPast(String limit, Path file, LoadOptions options) {
        assertThatThrownBy(() -> Growth.open(file, options))
                .isInstanceOf(OnwardException.class)
                .hasMessageContaining("is past the limit '" + limit + "': expected at most");
    }

    @ParameterizedTest
    @CsvSource({
        "POINTWISE_CHAIN, 100, 101, nodes",
        "BRANCHES, 50, 150, nodes",
        "TORCHSCRIPT_CHAIN, 100, 101, nodes",
        "PT2_CHAIN, 70, 101, nodes",
        "MXNET_CHAIN, 99, 100, nodes",
        "TORCH7_CHAIN, 90, 101, nodes",
        "CAFFE2_CHAIN, 100, 101, nodes",
        "DOUBLING_FUNCTIONS, 4, 7, nodes",
        "DOUBLING_METHODS, 5, 7, nodes",
        "DOUBLING_CONTAINERS, 5, 7, nodes",
        "NESTED_SUBGRAPHS, 8, 11, nesting",
        "NESTED_FUNCTIONS, 29, 31, nesting",
        "NESTED_EXPRESSIONS, 9, 31, nesting",
        "NESTED_CALLS, 25, 31, nesting",
        "NESTED_CONTAINERS, 29, 30, nesting",
        "WEIGHTS, 1, 26, tensor",
        "FILLED_TENSOR, 12, 13, tensor",
        "DEFLATED_ARRAY, 29, 31, unpacked",
        "DEFLATED_SOURCE, 29, 31, unpacked",
        "PNG_PIXELS, 100, 101, pixels",
        "JPEG_PIXELS, 100, 101, pixels"
    })
    void aLimitThatIsSetHolds(Sized kind, int within, int past, String limit) throws IOException {
        Path small = kind.write(folder, within);
        Path large = kind.write(folder, past);
        assertThatCode(() -> Growth.open(small, USUAL.withLimits(TIGHT))).doesNotThrowAnyException();
        assertThatCode(() -> Growth.open(large, USUAL)).doesNotThrowAnyException();
        assertPast(limit, large, USUAL.withLimits(TIGHT));
    }

    @ParameterizedTest
    @CsvSource({
        "DOUBLING_FUNCTIONS, 70, nodes",
        "DOUBLING_METHODS, 70, nodes",
        "DOUBLING_CONTAINERS, 70, nodes",
        "NESTED_SUBGRAPHS, 101, nesting",
        "NESTED_FUNCTIONS, 3000, nesting",
        "NESTED_EXPRESSIONS, 3000, nesting",
        "NESTED_CALLS, 3000, nesting",
        "NESTED_CONTAINERS, 1000, nesting",
        "FILLED_TENSOR, 2000000, tensor"
    })
    void theDefaultsRefuseASmallFileThatAsksForTooMuch(Sized kind, int size, String limit) throws IOException {
        assertPast(limit, kind.write(folder, size), USUAL);
    }

    @ParameterizedTest
    @CsvSource({
        "NESTED_SUBGRAPHS, 98, 300, 1",
        "NESTED_FUNCTIONS, 299, 300, 1",
        "NESTED_EXPRESSIONS, 95, 300, 1",
        "NESTED_CALLS, 295, 300, 1",
        "NESTED_CONTAINERS, 299, 300, 1",
        "NESTED_SUBGRAPHS, 164, 500, 2",
        "NESTED_FUNCTIONS, 499, 500, 2",
        "NESTED_EXPRESSIONS, 160, 500, 2",
        "NESTED_CALLS, 490, 500, 2",
        "NESTED_CONTAINERS, 499, 500, 2"
    })
    void theDeepestNestingFitsTheStatedStack(Sized kind, int depth, int limit, long mebibytes) throws IOException {
        Path file = kind.write(folder, depth);
        LoadOptions options = USUAL.withLimits(Limits.DEFAULT.withNesting(limit));
        FutureTask<Void> opening = new FutureTask<>(() -> Growth.open(file, options), null);
        Thread.ofPlatform().stackSize(mebibytes << 20).start(opening);
        assertThatCode(opening::get).doesNotThrowAnyException();
    }

    /** Computed afresh for each reader, these would take 2^40 steps. */
    @Test
    void constantsThatShareTheirSourcesAreComputed() throws IOException {
        try (Model model = Model.load(Sized.CONSTANT_DIAMONDS.write(folder, 120))) {
            assertThat(model.run(Sized.INPUT).tensor(0).toFloatArray())
                    .startsWith(0, 1, 2)
                    .endsWith(19_999);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "POINTWISE_CHAIN, nodes=4, 1, at most 4 nodes",
        "WEIGHTS, tensor=2k, 1, at most 2048 bytes in a tensor",
        "NESTED_CALLS, nesting=3, 1, at most 3 levels",
        "DEFLATED_SOURCE, unpacked=1K, 1, at most 1024 unpacked bytes",
        "WEIGHTS, size=1, 2, but found 'size'",
        "WEIGHTS, nodes=many, 2, but found 'many'",
        "WEIGHTS, nesting=1G, 2, 1 to 500 levels"
    })
    void theCommandLineSetsLimits(Sized kind, String limit, int status, String message) throws IOException {
        StringWriter text = new StringWriter();
        PrintWriter out = new PrintWriter(text);
        assertThat(Main.execute(out, out, "run", kind.write(folder, 5).toString(), "--limit", limit))
                .isEqualTo(status);
        assertThat(text.toString()).contains(message);
    }

    @Test
    void aChangeIsACopyAndMustMakeSense() {
        assertThat(TIGHT.withTimeout(Duration.ofSeconds(1)).withMemoryBytes(5).nodes())
                .isEqualTo(100);
        assertThat(TIGHT.timeout()).isEmpty();
        assertThat(TIGHT.memoryBytes()).isEmpty();
        assertThatIllegalArgumentException().isThrownBy(() -> TIGHT.withNodes(0));
        assertThatIllegalArgumentException().isThrownBy(() -> TIGHT.withTimeout(Duration.ZERO));
    }
}
