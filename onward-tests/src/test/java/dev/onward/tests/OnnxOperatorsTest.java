package dev.onward.tests;

import static dev.onward.tests.OnnxProtos.constant;
import static dev.onward.tests.OnnxProtos.counting;
import static dev.onward.tests.OnnxProtos.floats;
import static dev.onward.tests.OnnxProtos.load;
import static dev.onward.tests.OnnxProtos.longs;
import static dev.onward.tests.OnnxProtos.node;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.Value;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Cases that ONNX's own suite lacks. The first six are ones that other engines got wrong. */
class OnnxOperatorsTest {
    @TempDir
    Path folder;

    /** Asserts the output {@code y}, with fixed sizes and with symbolic ones. */
    private void assertGives(Device device, List<Tensor> inputs, Tensor expected, double tolerance, Proto... nodes) {
        for (boolean fixed : List.of(true, false)) {
            try (Model model = load(folder, Devices.on(device).withFixedSizes(fixed), inputs, "y", nodes)) {
                Graphs.assertClose(model.run(inputs.toArray(Value[]::new)).tensor(0), expected, tolerance);
            }
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void averagePoolCountsItsPaddingButNotWhatRoundingAdds(Device device) {
        Proto pool = node(
                "AveragePool",
                "a",
                "y",
                "kernel_shape",
                List.of(3, 3),
                "strides",
                List.of(2, 2),
                "pads",
                List.of(1, 1, 1, 1),
                "ceil_mode",
                1,
                "count_include_pad",
                1);
        Tensor expected =
                floats(14 / 9f, 10 / 3f, 2, 19 / 3f, 11, 6, 4.5f, 7.5f, 4).reshape(1, 1, 3, 3);
        assertGives(device, List.of(counting(1, 1, 1, 4, 4)), expected, 1e-6, pool);
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void sliceStepsBackwardsAndStopsShortOfItsEnd(Device device) {
        List<Tensor> inputs = List.of(counting(0, 10), longs(9), longs(0), longs(0), longs(-3));
        assertGives(device, inputs, floats(9, 6, 3), 0, node("Slice", "a b c d e", "y"));
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void convTransposePadsToTheSameSize(Device device) {
        assertGives(
                device,
                List.of(counting(2, 1, 1, 2, 2), counting(2, 1, 1, 3, 3)),
                floats(49, 63, 91, 105).reshape(1, 1, 2, 2),
                1e-6,
                node("ConvTranspose", "a b", "y", "auto_pad", "SAME_UPPER"));
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void badDataNamesTheNodeAndLeavesTheModelUsable(Device device) {
        Tensor values = Tensor.of(new int[] {6, -7}, 2);
        for (String type : List.of("Div", "Gather")) {
            boolean divides = type.equals("Div");
            try (Model model = load(
                    folder,
                    Devices.on(device),
                    List.of(values, values),
                    "y",
                    node(type, "a b", "y").add(3, "risky"))) {
                assertThatThrownBy(() -> model.run(values, Tensor.of(new int[] {2, 0}, 2)))
                        .isInstanceOf(OnwardException.class)
                        .hasMessageContainingAll("node \"risky\" (" + type, divides ? "by zero" : "out of range");
                assertThat(model.run(values, Tensor.of(new int[] {1, -2}, 2))
                                .tensor(0)
                                .toIntArray())
                        .containsExactly(divides ? new int[] {6, 3} : new int[] {-7, 6});
            }
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void concatJoinsABroadcastProductAndASigmoid(Device device) {
        Tensor logits = floats(0, (float) Math.log(3), (float) -Math.log(3), 0).reshape(1, 2, 2);
        assertGives(
                device,
                List.of(counting(1, 1, 2, 2), floats(2, -1), logits),
                floats(2, -2, 6, -4, 0.5f, 0.75f, 0.25f, 0.5f).reshape(1, 4, 2),
                1e-6,
                node("Mul", "a b", "m"),
                node("Sigmoid", "c", "s"),
                node("Concat", "m s", "y", "axis", 1));
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void nanPassesThroughConvAndRelu(Device device) {
        for (float nan : new float[] {Float.NaN, Float.intBitsToFloat(0xffc00000)}) {
            assertGives(
                    device,
                    List.of(floats(nan, 1, -2, 5).reshape(1, 1, 1, 4)),
                    floats(Float.NaN, 0, 3).reshape(1, 1, 1, 3),
                    1e-6,
                    constant("w", floats(1, 1).reshape(1, 1, 1, 2)),
                    node("Conv", "a w", "c"),
                    node("Relu", "c", "y"));
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void aLongSumKeepsItsSmallTerms(Device device) {
        float[] tenths = new float[3 * 1_000_003];
        Arrays.fill(tenths, 0.1f);
        Proto mean = node("ReduceMean", "a", "y", "keepdims", 0);
        for (long[] shape : new long[][] {{tenths.length}, {1_000_003, 3}, {3, 1_000_003}}) {
            assertGives(device, List.of(Tensor.of(tenths, shape)), floats(0.1f).reshape(), 2e-5, mean);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aDoubleRoundsToHalfOnlyOnce(Device device) {
        // Just above a tie between two halves, but nearest to that tie among floats.
        Tensor input = Tensor.of(new double[] {1 + 0x1p-11 + 0x1p-40, 1e300}, 2);
        Tensor expected = floats(1 + 0x1p-10f, Float.POSITIVE_INFINITY).convert(ElementType.FLOAT16);
        assertGives(device, List.of(input), expected, 0, node("Cast", "a", "y", "to", 10));
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void integerPowersAreExact(Device device) {
        List<Tensor> inputs = List.of(longs(3, -1, 2, 0), longs(39, -3, -1, 0));
        try (Model model = load(folder, Devices.on(device), inputs, "y", node("Pow", "a b", "y"))) {
            assertThat(model.run(inputs.toArray(Value[]::new)).tensor(0))
                    .isEqualTo(longs(4052555153018976267L, -1, 0, 1));
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aScaleMeansTheFractionThatItApproximates(Device device) {
        Proto resize =
                node("Resize", "a - b", "y", "coordinate_transformation_mode", "asymmetric", "nearest_mode", "floor");
        assertGives(device, List.of(counting(0, 15), floats(0.2f)), floats(0, 5, 10), 0, resize);
        assertGives(device, List.of(counting(0, 10), floats(0.7f)), floats(0, 1, 2, 4, 5, 7, 8), 0, resize);
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void sizesFromDataAreChecked(Device device) {
        List<Tensor> inputs = List.of(counting(0, 6), longs(2, 3));
        for (String type : List.of("Reshape", "Expand", "Pad")) {
            try (Model model = load(folder, Devices.on(device), inputs, "y", node(type, "a b", "y"))) {
                for (Tensor sizes : List.of(longs(-7, -7), longs(1L << 32, 6), longs(Long.MIN_VALUE, Long.MAX_VALUE))) {
                    assertThatThrownBy(() -> model.run(inputs.getFirst(), sizes))
                            .isInstanceOf(OnwardException.class)
                            .hasMessageContaining("(" + type + ", opset 21)");
                }
            }
        }
    }

    /** Covers each way in which the work is divided: stride 1, a stride that divides the filter, and neither. */
    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void convTransposeAgreesWithItsDefinition(Device device) {
        Tensor x = Graphs.random(1, 1, 4, 5);
        for (int[] filter : new int[][] {{3, 1, 2}, {4, 2, 1}, {3, 2, 1}, {2, 2, 3}, {2, 3, 1}}) {
            int size = filter[0];
            int stride = filter[1];
            int dilation = filter[2];
            Tensor weights = Graphs.random(2, 4, 3, size);
            int length = 4 * stride + (size - 1) * dilation + 1;
            float[] in = x.toFloatArray();
            float[] w = weights.toFloatArray();
            float[] expected = new float[6 * length];
            for (int i = 0; i < w.length; i++) {
                int channel = i / (3 * size);
                int output = channel / 2 * 3 + i / size % 3;
                for (int position = 0; position < 5; position++) {
                    int target = position * stride + i % size * dilation - 1;
                    if (target >= 0) {
                        expected[output * length + target] += in[channel * 5 + position] * w[i];
                    }
                }
            }
            Proto node = node(
                    "ConvTranspose",
                    "a w",
                    "y",
                    "group",
                    2,
                    "strides",
                    List.of(stride),
                    "dilations",
                    List.of(dilation),
                    "pads",
                    List.of(1, 0),
                    "output_padding",
                    List.of(1));
            assertGives(device, List.of(x), Tensor.of(expected, 1, 6, length), 1e-5, constant("w", weights), node);
        }
    }
}
