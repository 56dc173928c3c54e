package dev.onward.bench;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** A published model, and inputs for it in Java arrays. */
public enum SmallModel {
    MNIST("mnist/mnist.onnx"),
    SILERO_VAD("silero_vad/silero_vad_16k_op15.onnx"),
    YUNET("yunet/yunet_n_dynamic.onnx");

    /** An input, whose values are a {@code float[]} or a {@code long[]}. */
    @SuppressWarnings("ArrayRecordComponent")
    record Input(String name, Object values, long... shape) {
        static Input random(String name, long... shape) {
            SplittableRandom random = new SplittableRandom(0);
            float[] values = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
            for (int i = 0; i < values.length; i++) {
                values[i] = random.nextFloat();
            }
            return new Input(name, values, shape);
        }
    }

    private final String file;

    SmallModel(String file) {
        this.file = file;
    }

    /** The file, in the folder of shared test data. */
    Path path() {
        return Path.of(System.getenv().getOrDefault("ONWARD_SHARED", "../shared"), "models", "onnx", file);
    }

    List<Input> inputs() {
        return switch (this) {
            case MNIST -> List.of(Input.random("Input3", 1, 1, 28, 28));
            case SILERO_VAD ->
                List.of(
                        Input.random("input", 1, 576),
                        Input.random("state", 2, 1, 128),
                        new Input("sr", new long[] {16_000}));
            case YUNET -> List.of(Input.random("input", 1, 3, 128, 160));
        };
    }
}
