package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.npy.Npz;
import dev.onward.formats.onnx.OnnxValues;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Other people's MXNet, Torch7 and Caffe2 models, against the outputs that were recorded with them. */
@ParameterizedClass
@MethodSource(Devices.FAST)
class RetiredModelsTest {
    private final Device device;

    RetiredModelsTest(Device device) {
        this.device = device;
    }

    private Model load(String file) {
        return Model.load(Shared.file("models/" + file), Devices.on(device));
    }

    private static Tensor recorded(String model, String name) {
        return Objects.requireNonNull(
                Npz.read(Shared.file("models/" + model + "/case.npz")).get(name));
    }

    /** A model's image with its channels first, as {@code (pixel - shift) / scale}. */
    private static Tensor planes(String model, boolean bgr, float shift, float scale) {
        Tensor image = recorded(model, "image");
        float[] pixels = image.toFloatArray();
        float[] planes = new float[pixels.length];
        for (int i = 0; i < pixels.length; i++) {
            planes[(bgr ? 2 - i % 3 : i % 3) * (pixels.length / 3) + i / 3] = (pixels[i] - shift) / scale;
        }
        return Tensor.of(planes, 1, 3, image.size(0), image.size(1));
    }

    @ParameterizedTest
    @CsvSource({
        "mtcnn_det1, det1-symbol.json, true, 127.5, 128",
        "mtcnn_det2, det2-0001.params, true, 127.5, 128",
        "mobileface_v3, MobileFace_Identification_V3-symbol.json, false, 0, 1"
    })
    void anMxnetModelGivesItsOutputs(String folder, String file, boolean bgr, float shift, float scale) {
        String name = "mxnet/" + folder;
        try (Model model = load(name + "/" + file)) {
            assertThat(model.inputs()).singleElement().hasToString("data: float32[batch, 3, height, width]");
            Outputs outputs = model.run(planes(name, bgr, shift, scale));
            assertThat(outputs.names())
                    .isNotEmpty()
                    .allSatisfy(output -> Graphs.assertClose(outputs.tensor(output), recorded(name, output), 1e-4));
        }
    }

    @Test
    void aTorchPerceptronTakesABatchOrOneVector() {
        try (Model model = load("torch7/xor/xor_model.t7")) {
            Tensor input = recorded("torch7/xor", "input");
            Tensor expected = recorded("torch7/xor", "output");
            Graphs.assertClose(model.run(input).tensor(0), expected, 1e-5);
            Graphs.assertClose(
                    model.run(Tensor.of(Arrays.copyOf(input.toFloatArray(), 2), 2))
                            .tensor(0),
                    Tensor.of(Arrays.copyOf(expected.toFloatArray(), 1), 1),
                    1e-5);
        }
    }

    @Test
    void aTorchNetworkRunsAtTwiceTheSizeAsAFreshOneDoes() {
        Tensor large = planes("torch7/vdsr", false, 127.5f, 255).reshape(3, 48, 64);
        try (Model used = load("torch7/vdsr/nn8000.t7");
                Model fresh = load("torch7/vdsr/nn8000.t7")) {
            assertThat(used.run(Graphs.random(1, 3, 24, 32)).tensor(0).shape()).containsExactly(3, 24, 32);
            Tensor result = used.run(large).tensor(0);
            assertThat(result).isEqualTo(fresh.run(large).tensor(0));
            Graphs.assertClose(result, recorded("torch7/vdsr", "output"), 1e-4);
        }
    }

    /** The graph is {@code b + Linear(1, 2)(a)}. */
    @Test
    void anNngraphTakesItsInputsInOrder() {
        try (Model model = load("torch7/serialisation/gmodule_with_linear_identity.t7")) {
            BiFunction<Double, double[], double[]> run =
                    (a, b) -> model.run(Tensor.of(new double[] {a}, 1), Tensor.of(b, 2))
                            .tensor(0)
                            .toDoubleArray();
            double[] bias = run.apply(0.0, new double[2]);
            double[] one = run.apply(1.0, new double[2]);
            assertThat(one).isNotEqualTo(bias);
            double[] expected = {3 * one[0] - 2 * bias[0] + 10, 3 * one[1] - 2 * bias[1] + 20};
            Graphs.assertClose(Tensor.of(run.apply(3.0, new double[] {10, 20}), 2), Tensor.of(expected, 2), 1e-12);
        }
    }

    @Test
    void aCaffe2StyleIsWithinOneLevel() {
        try (Model model = load("caffe2/style_crayon/predict_net.pb")) {
            Tensor styled = model.run(Map.of("data_int8_bgra", recorded("caffe2/style_crayon", "data_int8_bgra")))
                    .tensor("styled_int8_bgra");
            Graphs.assertClose(styled, recorded("caffe2/style_crayon", "styled_int8_bgra"), 1.001 / 255);
        }
    }

    /**
     * The cases come from {@code tools/retired_cases.py}. The CPU gets a slim copy of the network and a few calls, or as
     * many as the property {@code onward.calls} says.
     */
    @Test
    void everyCallOfMaskRcnnOnAlternatingImagesGivesTheCpusAnswer() {
        LoadOptions options = Devices.on(device);
        boolean gpu = device.kind() == Device.Kind.CUDA;
        Path folder = Shared.require(Path.of(
                System.getenv().getOrDefault("ONWARD_RETIRED_CASES", "../build/retired"),
                "mxnet_networks",
                gpu ? "gluoncv_mask_rcnn" : "gluoncv_mask_rcnn_slim"));
        try (Model cpu = Model.load(folder.resolve("model.json"));
                Model model = Model.load(folder.resolve("model.json"), options)) {
            List<Value> images = Stream.of(0, 1)
                    .map(i -> OnnxValues.read(
                            folder.resolve("test_data_set_" + i + "/input_0.pb"),
                            cpu.inputs().getFirst()))
                    .toList();
            List<Outputs> expected =
                    images.stream().map(image -> cpu.run(image)).toList();
            assertThat(expected.get(0).tensor(0)).isNotEqualTo(expected.get(1).tensor(0));
            List<Outputs> first = new ArrayList<>();
            for (int call = 0; call < Integer.getInteger("onward.calls", gpu ? 200 : 4); call++) {
                Outputs outputs = model.run(images.get(call % 2));
                first.add(call < 2 ? outputs : first.get(call % 2));
                assertThat(outputs).isEqualTo(first.getLast());
                assertThat(outputs.tensor(0)).isEqualTo(expected.get(call % 2).tensor(0));
                for (int i = 1; i < outputs.size(); i++) {
                    Graphs.assertClose(outputs.tensor(i), expected.get(call % 2).tensor(i), 1e-4);
                }
            }
        }
    }
}
