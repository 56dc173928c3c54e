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
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Trained models by other people, against outputs recorded from ONNX Runtime. */
class OnnxModelsTest {
    private static final double TOLERANCE = 1e-4;

    private static Model load(Device device, String file) {
        return Model.load(Shared.file("models/onnx/" + file), Devices.on(device));
    }

    private static Map<String, Tensor> recorded(String model) {
        return Npz.read(Shared.file("models/onnx/" + model + "/case.npz"));
    }

    private interface Pixel {
        /** The input's value, given the image's value in each channel at that place. */
        float at(int channel, IntFunction<Float> image);
    }

    /** An RGB image as [1, 3, height, width], with zeros where that is larger than the image. */
    private static Tensor channelsFirst(Tensor image, int height, int width, Pixel pixel) {
        float[] source = image.toFloatArray();
        float[] target = new float[3 * height * width];
        for (int y = 0; y < image.size(0); y++) {
            for (int x = 0; x < image.size(1); x++) {
                int first = 3 * (y * (int) image.size(1) + x);
                for (int channel = 0; channel < 3; channel++) {
                    target[(channel * height + y) * width + x] = pixel.at(channel, other -> source[first + other]);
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
                Tensor found = model.run(Tensor.of(Arrays.copyOfRange(images, 784 * i, 784 * (i + 1)), 1, 1, 28, 28)).tensor(0);
                Graphs.assertClose(found, Tensor.of(Arrays.copyOfRange(logits, 10 * i, 10 * (i + 1)), 1, 10), TOLERANCE);
                assertThat(largest(found.toFloatArray())).isEqualTo(recorded.get("labels").toIntArray()[i]);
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
        Pixel bgr = (channel, image) -> image.apply(2 - channel);
        try (Model model = load(device, "yunet/yunet_n_dynamic.onnx")) {
            for (int[] size : new int[][] {{256, 192}, {128, 160}, {160, 320}, {128, 160}}) {
                Outputs outputs = model.run(channelsFirst(recorded.get("image"), size[0], size[1], bgr));
                float[] face = bestFace(outputs, size[1]);
                assertThat(face[0]).isCloseTo(0.933f, within(0.01f));
                assertThat(Arrays.copyOfRange(face, 1, 5)).containsExactly(new float[] {82, 60, 45, 57}, within(1.5f));
                if (size[0] == 128) {
                    assertThat(outputs.names())
                            .hasSize(12)
                            .allSatisfy(name -> Graphs.assertClose(outputs.tensor(name), recorded.get(name), TOLERANCE));
                }
            }
        }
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

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void quantisedShuffleNetSeesACat(Device device) {
        Map<String, Tensor> recorded = recorded("shufflenet_v2_int8");
        float[] mean = {0.485f, 0.456f, 0.406f};
        float[] deviation = {0.229f, 0.224f, 0.225f};
        Pixel normalised = (channel, image) -> (image.apply(channel) / 255 - mean[channel]) / deviation[channel];
        float quantisationStep = 0.1725f;
        try (Model model = load(device, "shufflenet_v2_int8/shufflenet-v2-12-int8.onnx")) {
            float[] scores = model.run(channelsFirst(recorded.get("image"), 224, 224, normalised)).tensor(0).toFloatArray();
            assertThat(largest(scores)).isEqualTo(285);
            assertThat(scores).containsExactly(recorded.get("output").toFloatArray(), within(quantisationStep));
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void sileroCarriesItsStateThroughSpeech(Device device) {
        Map<String, Tensor> recorded = recorded("silero_vad");
        float[] pcm = recorded.get("pcm").toFloatArray();
        float[] samples = new float[64 + pcm.length];
        for (int i = 0; i < pcm.length; i++) {
            samples[64 + i] = pcm[i] / 32768;
        }
        Tensor state = Tensor.of(new float[256], 2, 1, 128);
        float[] probabilities = new float[40];
        try (Model model = load(device, "silero_vad/silero_vad_16k_op15.onnx")) {
            for (int chunk = 0; chunk < probabilities.length; chunk++) {
                Tensor input = Tensor.of(Arrays.copyOfRange(samples, 512 * chunk, 512 * chunk + 576), 1, 576);
                Outputs outputs = model.run(Map.of("input", input, "state", state, "sr", Tensor.of(new long[] {16000})));
                probabilities[chunk] = outputs.tensor("output").toFloatArray()[0];
                state = outputs.tensor("stateN");
            }
        }
        Graphs.assertClose(Tensor.of(probabilities, 40), recorded.get("probabilities"), TOLERANCE);
        Graphs.assertClose(state, recorded.get("final_state"), TOLERANCE);
    }
}
