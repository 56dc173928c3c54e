package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Method;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Outputs;
import dev.onward.Precision;
import dev.onward.Session;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.npy.Npz;
import dev.onward.formats.onnx.OnnxValues;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.assertj.core.data.Offset;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Models that other people saved between 2019 and 2025, and those that {@code tools/torch_cases.py} exports. */
class TorchModelsTest {
    private static final int CHUNK = 512;
    private static final Tensor RATE = Value.of(16000);

    private static Path file(String name) {
        return Shared.file("models/torchscript/" + name);
    }

    private static Tensor array(String folder, String name) {
        return Objects.requireNonNull(Npz.read(file(folder + "/case.npz")).get(name));
    }

    private static Path exported(String name) {
        return Shared.require(Path.of(System.getenv().getOrDefault("ONWARD_TORCH_CASES", "../build/torch"), name));
    }

    private static void assertClose(Tensor found, Tensor expected, float limit) {
        assertThat(found.shape()).isEqualTo(expected.shape());
        assertThat(found.toFloatArray()).containsExactly(expected.toFloatArray(), Offset.offset(limit));
    }

    private static float[] samples(String folder) {
        float[] samples = array(folder, "pcm").toFloatArray();
        for (int i = 0; i < samples.length; i++) {
            samples[i] /= 32768;
        }
        return samples;
    }

    private static Tensor chunk(float[] samples, int number) {
        return Tensor.of(Arrays.copyOfRange(samples, number * CHUNK, (number + 1) * CHUNK), 1, CHUNK);
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void aNetworkTracedIn2020(Device device) {
        try (Model model = Model.load(file("affnet/AffNetJIT.pt"), Devices.on(device))) {
            Tensor patches =
                    array("affnet", "patches").convert(ElementType.FLOAT32).reshape(4, 1, 32, 32);
            assertClose(model.run(patches).tensor(0), array("affnet", "output"), 1e-5f);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void theLayoutOf2019(Device device) {
        String folder = "legacy_2019";
        try (Model foo = Model.load(file(folder + "/foo.pt"), Devices.on(device));
                Model foo3 = Model.load(file(folder + "/foo3.pt"), Devices.on(device))) {
            assertClose(
                    foo.run(array(folder, "foo_x"), array(folder, "foo_y")).tensor(0), array(folder, "foo_output"), 0);
            assertClose(foo3.run(array(folder, "foo3_x")).tensor(0), array(folder, "foo3_output"), 0);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void aQuantisedDetectorOf2021(Device device) {
        String folder = "silero_vad_micro_2021";
        try (Model model = Model.load(file(folder + "/model_micro.jit"), Devices.on(device))) {
            assertClose(model.run(Tensor.of(samples(folder), 5, 4000)).tensor(0), array(folder, "output"), 5e-3f);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void twoAudioStreamsShareOneModel(Device device) {
        float[] samples = samples("silero_vad");
        float[] expected = array("silero_vad", "probabilities").toFloatArray();
        LoadOptions options = Devices.on(device);
        CountedScript script = new CountedScript(file("silero_vad/silero_vad.jit"));
        try (Model model = Model.compile(script, options);
                Session ahead = model.newSession();
                Session behind = model.newSession()) {
            int lag = 7;
            int warm = 0;
            for (int i = 0; i < expected.length; i++) {
                assertThat(probability(ahead.run(chunk(samples, i), RATE))).isCloseTo(expected[i], within(1e-5f));
                if (i >= lag) {
                    assertThat(probability(behind.run(chunk(samples, i - lag), RATE)))
                            .isCloseTo(expected[i - lag], within(1e-5f));
                }
                assertThat(probability(model.run(chunk(samples, 0), RATE))).isCloseTo(expected[0], within(1e-5f));
                warm = i == 1 ? script.builds() : warm;
            }
            assertThat(script.builds()).isEqualTo(warm);
            assertThat(ahead.call("reset_states").size()).isZero();
            behind.reset();
            for (Session session : List.of(ahead, behind)) {
                assertThat(probability(session.run(chunk(samples, 0), RATE))).isCloseTo(expected[0], within(1e-5f));
            }
        }
    }

    private static float probability(Outputs outputs) {
        return outputs.tensor(0).toFloatArray()[0];
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void anotherMethodRunsAWholeRecording(Device device) {
        Tensor expected = array("silero_vad", "probabilities");
        try (Model model =
                Model.load(file("silero_vad/silero_vad.jit"), Devices.on(device).withMethod("audio_forward"))) {
            assertThat(model.methods()).extracting(Method::name).contains("forward", "audio_forward", "reset_states");
            Tensor recording = Tensor.of(samples("silero_vad"), 1, (long) expected.count() * CHUNK);
            assertClose(model.run(recording, RATE).tensor(0), expected.reshape(1, expected.count()), 1e-5f);
            assertThatThrownBy(() -> model.call("forward", Tensor.of(new float[600], 1, 600), RATE))
                    .isInstanceOf(OnwardException.class)
                    .hasMessageContaining("Provided number of samples is 600");
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void aHalfPrecisionYoloRepeatsBitForBit(Device device) {
        boolean gpu = device.kind() == Device.Kind.CUDA;
        LoadOptions options = Devices.on(device).withPrecision(gpu ? Precision.FP16 : Precision.MODEL);
        Tensor image = OnnxValues.readTensor(exported("yolov5s_half/test_data_set_0/input_0.pb"));
        CountedScript script = new CountedScript(exported("yolov5s_half/model.pt"));
        try (Model model = Model.compile(script, options)) {
            Tensor first = model.run(image).tensor(0);
            int builds = script.builds();
            assertThat(first.type()).isEqualTo(ElementType.FLOAT16).isEqualTo(model.floatType());
            for (int call = 1; call < (gpu ? 1000 : 3); call++) {
                assertThat(model.run(image).tensor(0)).isEqualTo(first);
            }
            assertThat(script.builds()).isEqualTo(builds);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void aDetectorCompilesNothingForANewImageSizeOrCountOfBoxes(Device device) {
        LoadOptions options = Devices.on(device);
        CountedScript script = new CountedScript(exported("mask_rcnn/scripted/model.pt"));
        try (Model model = Model.compile(script, options)) {
            Set<Long> counts = new HashSet<>();
            for (int set = 0; set < 3; set++) {
                Tensor image =
                        OnnxValues.readTensor(exported("mask_rcnn/scripted/test_data_set_" + set + "/input_0.pb"));
                Tensor masks = model.run(Value.list(image)).get(1).tensors().getLast();
                assertThat(masks.shape()).endsWith(1, image.size(1), image.size(2));
                counts.add(masks.size(0));
            }
            assertThat(counts).contains(0L).hasSizeGreaterThan(1);
            assertThat(script.builds()).isOne();
        }
    }
}
