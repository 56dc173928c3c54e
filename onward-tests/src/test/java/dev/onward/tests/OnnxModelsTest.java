package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.onward.Device;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Tensor;
import dev.onward.formats.npy.Npz;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Trained convolutional networks by other people, against outputs recorded from ONNX Runtime. */
class OnnxModelsTest {
    private static final double TOLERANCE = 1e-4;

    private static Model load(Device device, String file) {
        return Model.load(Shared.file("models/onnx/" + file), Devices.on(device));
    }

    private static Map<String, Tensor> recorded(String model) {
        return Npz.read(Shared.file("models/onnx/" + model + "/case.npz"));
    }

    /** An RGB image as BGR [1, 3, height, width], with zeros where that is larger than the image. */
    private static Tensor channelsFirst(Tensor image, int height, int width) {
        float[] source = image.toFloatArray();
        float[] target = new float[3 * height * width];
        for (int y = 0; y < image.size(0); y++) {
            for (int x = 0; x < image.size(1); x++) {
                int first = 3 * (y * (int) image.size(1) + x);
                for (int channel = 0; channel < 3; channel++) {
                    target[(channel * height + y) * width + x] = source[first + 2 - channel];
                }
            }
        }
        return Tensor.of(target, 1, 3, height, width);
    }

    private static int largest(float[] values) {
        return IntStream.range(0, values.length).reduce(0, (best, i) -> values[i] > values[best] ? i : best);
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void mnistReadsThreeDigits(Device device) {
        Map<String, Tensor> recorded = recorded("mnist");
        float[] images = recorded.get("images").toFloatArray();
        float[] logits = recorded.get("logits").toFloatArray();
        try (Model model = load(device, "mnist/mnist.onnx")) {
            for (int i = 0; i < 3; i++) {
                Tensor found = model.run(Tensor.of(Arrays.copyOfRange(images, 784 * i, 784 * (i + 1)), 1, 1, 28, 28))
                        .tensor(0);
                Graphs.assertClose(
                        found, Tensor.of(Arrays.copyOfRange(logits, 10 * i, 10 * (i + 1)), 1, 10), TOLERANCE);
                assertThat(largest(found.toFloatArray()))
                        .isEqualTo(recorded.get("labels").toIntArray()[i]);
            }
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void superResolutionEnlargesAPhoto(Device device) {
        Map<String, Tensor> recorded = recorded("super_resolution");
        float[] pixels = recorded.get("image").toFloatArray();
        for (int i = 0; i < pixels.length; i++) {
            pixels[i] /= 255;
        }
        try (Model model = load(device, "super_resolution/super_resolution.onnx")) {
            Tensor output = model.run(Tensor.of(pixels, 1, 1, 224, 224)).tensor(0);
            assertThat(output.shape()).containsExactly(1, 1, 672, 672);
            float[] all = output.toFloatArray();
            float[] sample = new float[96 * 96];
            for (int i = 0; i < sample.length; i++) {
                sample[i] = all[7 * (i / 96 * 672 + i % 96)];
            }
            Graphs.assertClose(Tensor.of(sample, 1, 1, 96, 96), recorded.get("output_every_7th"), TOLERANCE);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void yunetFindsTheSameFaceAtSeveralSizes(Device device) {
        Map<String, Tensor> recorded = recorded("yunet");

        try (Model model = load(device, "yunet/yunet_n_dynamic.onnx")) {
            for (int[] size : new int[][] {{256, 192}, {128, 160}, {160, 320}, {128, 160}}) {
                Outputs outputs = model.run(channelsFirst(recorded.get("image"), size[0], size[1]));
                float[] face = bestFace(outputs, size[1]);
                assertThat(face[0]).isCloseTo(0.933f, within(0.01f));
                assertThat(Arrays.copyOfRange(face, 1, 5)).containsExactly(new float[] {82, 60, 45, 57}, within(1.5f));
                if (size[0] == 128) {
                    assertThat(outputs.names())
                            .hasSize(12)
                            .allSatisfy(name -> assertAgrees(outputs.tensor(name), recorded.get(name)));
                }
            }
        }
    }

    /** ONNX Runtime's sigmoid is accurate only to the last bit of 1, which shows where every score is tiny. */
    private static void assertAgrees(Tensor found, Tensor expected) {
        double largest =
                Arrays.stream(expected.toDoubleArray()).map(Math::abs).max().orElseThrow();
        Graphs.assertClose(found, expected, Math.max(TOLERANCE, Math.ulp(1f) / largest));
    }

    /** Its score, centre and size. */
    private static float[] bestFace(Outputs outputs, int width) {
        float[] best = new float[5];
        for (int stride : new int[] {8, 16, 32}) {
            float[] classes = outputs.tensor("cls_" + stride).toFloatArray();
            float[] objects = outputs.tensor("obj_" + stride).toFloatArray();
            float[] boxes = outputs.tensor("bbox_" + stride).toFloatArray();
            for (int cell = 0; cell < classes.length; cell++) {
                float score = (float) Math.sqrt(classes[cell] * objects[cell]);
                int row = cell / (width / stride);
                int column = cell % (width / stride);
                if (score > best[0]) {
                    best = new float[] {
                        score,
                        (column + boxes[4 * cell]) * stride,
                        (row + boxes[4 * cell + 1]) * stride,
                        (float) Math.exp(boxes[4 * cell + 2]) * stride,
                        (float) Math.exp(boxes[4 * cell + 3]) * stride
                    };
                }
            }
        }
        return best;
    }
}
