package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Tensor;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class TuningTest {
    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void tuningLeavesLoadedModelsAloneAndLaterOnesRight(Device device) {
        LoadOptions options = Devices.on(device);
        Path file = Shared.file("models/onnx/mnist/mnist.onnx");
        Tensor input = Graphs.random(1, 1, 1, 28, 28);
        try (Model loaded = Model.load(file, options)) {
            Tensor before = loaded.run(input).tensor(0);
            Model.tune(file, options, input);
            assertThat(loaded.run(input).tensor(0)).isEqualTo(before);
            try (Model tuned = Model.load(file, options)) {
                Graphs.assertClose(tuned.run(input).tensor(0), before, 1e-5);
            }
        }
    }
}
