package dev.onward.tests.fuzz;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.tests.OnnxProtos.constant;
import static dev.onward.tests.OnnxProtos.floats;
import static dev.onward.tests.OnnxProtos.graph;
import static dev.onward.tests.OnnxProtos.input;
import static dev.onward.tests.OnnxProtos.longs;
import static dev.onward.tests.OnnxProtos.model;
import static dev.onward.tests.OnnxProtos.node;
import static dev.onward.tests.OnnxProtos.save;
import static dev.onward.tests.OnnxProtos.untyped;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.Limits;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.TimedOutException;
import dev.onward.formats.npy.Npz;
import dev.onward.tests.Proto;
import dev.onward.tests.Scripts;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Small files that would ask for endless work or memory, or reach an error that is not Onward's own. */
class FindingsTest {
    private static final LoadOptions OPTIONS = LoadOptions.on(Device.interpreter());

    @TempDir
    Path folder;

    private static void assertRefused(ThrowingCallable work, String message) {
        assertThatThrownBy(work).isInstanceOf(OnwardException.class).hasMessageContaining(message);
    }

    private static void run(Path file, LoadOptions options, Tensor... inputs) {
        try (Model model = Model.load(file, options)) {
            model.run(inputs);
        }
    }

    private void run(Proto graph, Tensor... inputs) {
        run(save(folder, model(21, graph)), OPTIONS, inputs);
    }

    @Test
    void axesAreLimited() throws IOException {
        Tensor empty = Tensor.of(new float[0], new long[1000]);
        assertRefused(() -> run(graph(untyped("x"), "y", node("Flatten", "x", "y")), empty), "at most 128 axes");
        Path reshaping = Sized.AXES.write(folder, 129);
        assertRefused(() -> run(reshaping, OPTIONS, Sized.INPUT), "at most 128 axes");
        run(Sized.AXES.write(folder, 128), OPTIONS, Sized.INPUT);
    }

    /** Each free size is a factor of every stride before it. */
    @Test
    void manyFreeAxesCompile() {
        run(graph(untyped("x"), "y", node("Neg", "x", "y")), Tensor.of(new float[0], new long[120]));
    }

    @Test
    void aSizeThatIsSquaredAgainAndAgainIsRefused() throws IOException {
        Path file = new Scripts("def forward(self, x: Tensor) -> Tensor:\n  n = torch.size(x, 0)\n"
                        + "  n = torch.size(torch.flatten(torch.zeros([n, n])), 0)\n".repeat(40)
                        + "  return torch.zeros([n])")
                .write(folder);
        assertRefused(() -> run(file, OPTIONS, floats(1)), "out of range");
    }

    @Test
    void sizesThatOverflowOutsideAnOperatorAreRefused() throws IOException {
        Proto declared = graph(
                List.of(input("x", FLOAT32, 1, Long.MAX_VALUE), input("shape", INT64, 2)),
                "y",
                node("Expand", "x shape", "y"));
        assertRefused(() -> run(declared), "out of range");
        Path script = new Scripts("def forward(self, x: Tensor) -> Tensor:\n  return x").write(folder);
        long[] shape = {0, 1 << 30, 1 << 30, 1 << 30};
        List<Long> sizes = Arrays.stream(shape).boxed().toList();
        LoadOptions exact = OPTIONS.withShapes(Map.of("x", sizes));
        assertRefused(() -> run(script, exact, Tensor.of(new float[0], shape)), "out of range");
    }

    @Test
    void aRankTooLowToHaveSpatialAxesNamesTheNode() throws IOException {
        Proto unpooling = graph(untyped("x i"), "y", node("MaxUnpool", "x i", "y"));
        assertRefused(() -> run(unpooling, floats(1), longs(0)), "(MaxUnpool, opset 21): the ranks");
        Path script = new Scripts(
                        "def forward(self, x: Tensor) -> Tensor:\n" + "  return torch.__interpolate(x, None, 2.)")
                .write(folder);
        assertRefused(() -> run(script, OPTIONS, floats(1)), "the ranks");
    }

    @Test
    void oneLongTaskOfTheInterpreterIsStopped() {
        Proto graph = graph(
                List.of(input("x", FLOAT32, 1)),
                "y",
                constant("pads", longs(0, 2_000_000_000)),
                node("Pad", "x pads", "long"),
                node("ReduceLogSumExp", "long", "y"));
        Limits limits = Limits.DEFAULT.withTimeout(Duration.ofMillis(200));
        assertThatThrownBy(() -> run(save(folder, model(21, graph)), OPTIONS.withLimits(limits), floats(1)))
                .isInstanceOf(TimedOutException.class);
    }

    @Test
    void aValueThatSharesItsPartsCountsEach() throws IOException {
        Path file = new Scripts("def forward(self, x: Tensor) -> Any:\n" + "  x = (x, x)\n".repeat(60) + "  return x")
                .write(folder);
        assertRefused(() -> run(file, OPTIONS.withLimits(Trials.LIMITS), floats(1)), "past the limit 'nodes'");
    }

    @Test
    void theOutputsOfMxnetNodesAreCounted() throws IOException {
        Path file = Sized.MXNET_CHAIN.write(folder, 10);
        String heads = IntStream.rangeClosed(1, 10)
                .mapToObj(node -> "[" + node + ",30000]")
                .collect(Collectors.joining(","));
        Files.writeString(file, Files.readString(file).replace("[[10,0]]", "[" + heads + "]"));
        assertRefused(() -> Model.load(file), "past the limit 'nodes'");
    }

    @Test
    void anArchiveOfArraysCannotClaimMoreThanItHolds() throws IOException {
        Path file = Sized.DEFLATED_ARRAY.write(folder, 1);
        byte[] bytes = Files.readAllBytes(file);
        int directory = new String(bytes, StandardCharsets.ISO_8859_1).indexOf("PK\1\2");
        ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).putInt(directory + 24, Integer.MAX_VALUE);
        Files.write(file, bytes);
        assertRefused(() -> Npz.read(file), "wrong size of 0.npy");
    }
}
