package dev.onward.tests.reliability;

import static dev.onward.tests.OnnxProtos.constant;
import static dev.onward.tests.OnnxProtos.graph;
import static dev.onward.tests.OnnxProtos.input;
import static dev.onward.tests.OnnxProtos.node;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.Diff;
import dev.onward.Divergence;
import dev.onward.ElementType;
import dev.onward.Inspection;
import dev.onward.LayerError;
import dev.onward.LoadOptions;
import dev.onward.Port;
import dev.onward.Precision;
import dev.onward.Tensor;
import dev.onward.formats.npy.Npy;
import dev.onward.tests.Devices;
import dev.onward.tests.Graphs;
import dev.onward.tests.OnnxProtos;
import dev.onward.tests.Proto;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

@ParameterizedClass
@MethodSource(Devices.FAST)
class DiffTest {
    private static final LoadOptions REFERENCE = LoadOptions.on(Device.cpu()).withPrecision(Precision.FP32);
    private static final Tensor IMAGE = Graphs.random(0, 1, 16, 12, 10);
    private static final List<Integer> SAME = List.of(1, 1, 1, 1);
    private static final int FLOAT32 = 1;
    private static final int FLOAT16 = 10;

    private final Device device;

    @TempDir
    Path folder;

    DiffTest(Device device) {
        this.device = device;
    }

    private boolean onGpu() {
        return device.kind() == Device.Kind.CUDA;
    }

    /** The CPU has no fp16 of its own, so there the file asks for it. */
    private LoadOptions half() {
        return Devices.on(device).withPrecision(onGpu() ? Precision.FP16 : Precision.MODEL);
    }

    private static Proto filters(String name, int seed, float gain) {
        float[] values = Graphs.random(seed, 16, 16, 3, 3).toFloatArray();
        for (int i = 0; i < values.length; i++) {
            values[i] *= gain;
        }
        return constant(name, Tensor.of(values, 16, 16, 3, 3));
    }

    /**
     * The node {@code planted} passes the range of fp16 if the gain is large, and the nodes after it come back into it.
     * A GPU runs convolutions in fp16. The CPU keeps their results in fp32, so there it is a softmax that skips the
     * subtraction of the maximum.
     */
    private Path network(boolean overflows) {
        float gain = overflows ? 4000 : 1;
        Proto[] nodes = onGpu()
                ? new Proto[] {
                    filters("a", 1, 1),
                    filters("b", 2, gain),
                    filters("c", 3, 1 / gain),
                    node("Conv", "x a", "first", "pads", SAME),
                    node("Relu", "first", "operand"),
                    node("Conv", "operand b", "planted", "pads", SAME),
                    node("Relu", "planted", "active"),
                    node("Conv", "active c", "y", "pads", SAME)
                }
                : new Proto[] {
                    constant("gain", OnnxProtos.floats(overflows ? 12 : 1)),
                    constant("axis", OnnxProtos.longs(1)),
                    node("Mul", "x gain", "first"),
                    node("Cast", "first", "operand", "to", FLOAT16),
                    node("Exp", "operand", "planted"),
                    node("Softplus", "planted", "active"),
                    node("ReduceSum", "active axis", "sums"),
                    node("Div", "active sums", "shares"),
                    node("Cast", "shares", "y", "to", FLOAT32)
                };
        return Workloads.save(folder, graph(List.of(input("x", ElementType.FLOAT32, 1, 16, "h", "w")), "y", nodes));
    }

    @Test
    void aPlantedOverflowIsNamedThoughItsKernelIsFused() {
        try (Diff diff = Diff.load(network(true), half(), REFERENCE)) {
            Divergence found = diff.run(IMAGE);
            LayerError first = found.first().orElseThrow();
            assertThat(first.node()).startsWith("node \"planted\"");
            assertThat(first.note()).startsWith("overflow:").contains("infinite in float16");
            assertThat(found.layers())
                    .filteredOn(LayerError::partsWays)
                    .first()
                    .satisfies(layer -> assertThat(layer.fused()).contains(first.node()));
            assertThat(found.layers().getLast().node()).isEqualTo("output \"y\"");
            assertThat(found.layers().getLast().partsWays()).isTrue();
        }
    }

    @Test
    void roundingAloneAgreesUnlessTheToleranceIsTighter() {
        try (Diff diff = Diff.load(network(false), half(), REFERENCE)) {
            assertThat(diff.run(IMAGE).agrees()).isTrue();
            assertThat(diff.run(Graphs.random(1, 1, 16, 5, 7)).agrees()).isTrue();
            assertThat(diff.run(1e-6, IMAGE).agrees()).isFalse();
        }
    }

    @Test
    void loopsLateRegionsAndSizesFromDataAreCompared() {
        try (Diff diff = Diff.load(Workloads.network(folder), Devices.on(device), REFERENCE)) {
            Divergence found = diff.run(Workloads.inputs(30));
            assertThat(found.agrees()).as("%s", found).isTrue();
            assertThat(found.layers())
                    .extracting(layer -> layer.node().split("\"", -1)[1])
                    .containsSubsequence("active", "pooled", "scores", "positive", "next", "next", "items");
        }
    }

    @Test
    void theCommandSavesACaseThatFailsOnlyWhereTheModelDid() {
        Path image = folder.resolve("x.npy");
        Npy.write(image, IMAGE);
        Path saved = folder.resolve("case");
        String tested = "--device " + half().device() + " --precision " + half().precision();

        assertThat(Commands.run(1, "diff", network(true), image, "--save", saved, tested))
                .contains("The first to part ways is node \"planted\"", "overflow");

        Inspection small = Inspection.of(saved.resolve("model.onnx"));
        assertThat(small.operators()).isEqualTo(Map.of(onGpu() ? "Conv" : "Exp", 1L));
        assertThat(small.methods().getFirst().inputs()).extracting(Port::name).containsExactly("operand");
        assertThat(Commands.run(0, "verify", saved, "--precision fp32")).contains("1 passed");
        if (onGpu()) {
            assertThat(Commands.run(1, "verify", saved, tested)).contains("1 failed");
        }
        assertThat(Commands.run(1, "diff", network(true), image, "--save", saved, tested))
                .contains("expected the name of a new folder");
        assertThat(Commands.run(0, "diff", network(false), image, "--json", tested))
                .startsWith("{\"agrees\":true");
    }
}
