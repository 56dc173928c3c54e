package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Tensor;
import dev.onward.formats.npy.Npz;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A quantised classifier and a recurrent voice detector from other people, against ONNX Runtime's outputs. */
@ParameterizedClass
@MethodSource(Devices.FAST)
class ZooModelsTest {
    private final Device device;

    ZooModelsTest(Device device) {
        this.device = device;
    }

    private static Tensor recorded(String model, String name) {
        return Objects.requireNonNull(
                Npz.read(Shared.file("models/onnx/" + model + "/case.npz")).get(name));
    }

    private static List<Integer> best(float[] logits) {
        return IntStream.range(0, logits.length)
                .boxed()
                .sorted(Comparator.comparingDouble(i -> -logits[i]))
                .limit(4)
                .toList();
    }

    /**
     * The recorded logits are up to nine steps off, since ONNX Runtime's 8-bit products saturate on AVX2. They give the
     * ranking. The two sums are of its exact logits, from a session with {@code session.x64quantprecision} set.
     */
    @Test
    void aQuantisedShuffleNetGivesTheSameCodes() {
        float[] mean = {0.485f, 0.456f, 0.406f};
        float[] deviation = {0.229f, 0.224f, 0.225f};
        float[] pixels = recorded("shufflenet_v2_int8", "image").toFloatArray();
        float[] planes = new float[pixels.length];
        for (int i = 0; i < pixels.length; i++) {
            planes[i % 3 * (pixels.length / 3) + i / 3] = (pixels[i] / 255 - mean[i % 3]) / deviation[i % 3];
        }
        try (Model model = Model.load(
                Shared.file("models/onnx/shufflenet_v2_int8/shufflenet-v2-12-int8.onnx"), Devices.on(device))) {
            float[] logits =
                    model.run(Tensor.of(planes, 1, 3, 224, 224)).tensor(0).toFloatArray();
            assertThat(best(logits))
                    .startsWith(285)
                    .isEqualTo(best(recorded("shufflenet_v2_int8", "output").toFloatArray()));
            long[] steps = IntStream.range(0, logits.length)
                    .mapToLong(i -> Math.round(logits[i] / 0.1724))
                    .toArray();
            assertThat(LongStream.of(steps).sum()).isEqualTo(4442);
            assertThat(IntStream.range(0, steps.length)
                            .mapToLong(i -> i * steps[i])
                            .sum())
                    .isEqualTo(2_753_351);
        }
    }

    @Test
    void aVoiceDetectorCarriesItsStateFromCallToCall() {
        int chunk = 512;
        int context = 64;
        float[] pcm = recorded("silero_vad", "pcm").toFloatArray();
        float[] samples = new float[context + pcm.length];
        for (int i = 0; i < pcm.length; i++) {
            samples[context + i] = pcm[i] / 32768;
        }
        float[] chances = new float[pcm.length / chunk];
        Tensor state = Tensor.of(new float[256], 2, 1, 128);
        try (Model model =
                Model.load(Shared.file("models/onnx/silero_vad/silero_vad_16k_op15.onnx"), Devices.on(device))) {
            for (int i = 0; i < chances.length; i++) {
                Tensor input = Tensor.of(
                        Arrays.copyOfRange(samples, i * chunk, context + (i + 1) * chunk), 1, context + chunk);
                Outputs outputs =
                        model.run(Map.of("input", input, "state", state, "sr", Tensor.of(new long[] {16_000})));
                chances[i] = outputs.tensor(0).toFloatArray()[0];
                state = outputs.tensor(1);
            }
        }
        Graphs.assertClose(Tensor.of(chances, chances.length), recorded("silero_vad", "probabilities"), 1e-5);
        Graphs.assertClose(state, recorded("silero_vad", "final_state"), 1e-5);
    }
}
