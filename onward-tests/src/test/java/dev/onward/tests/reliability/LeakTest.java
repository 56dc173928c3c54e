package dev.onward.tests.reliability;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.DeviceOutputs;
import dev.onward.DeviceTensor;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Session;
import dev.onward.Tensor;
import dev.onward.tests.Devices;
import dev.onward.vision.Detector;
import dev.onward.vision.TaskOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

@Isolated
@ParameterizedClass
@MethodSource(Devices.FAST)
class LeakTest {
    private static final int WARM_UP_ROUNDS = 40;

    /** The JDK adds a class now and then as method handles get hot, and a leak would add some in every round. */
    private static final int SPARE_CLASSES = 40;

    private static final long SPARE_HEAP_BYTES = 2 << 20;

    private final Device device;

    @TempDir
    Path folder;

    LeakTest(Device device) {
        this.device = device;
    }

    @ParameterizedTest(name = "closes: {0}")
    @ValueSource(booleans = {true, false})
    void roundsOfLoadingAndRunningLeaveNothingBehind(boolean closes) {
        Path file = Workloads.network(folder);
        List<LoadOptions> options = Workloads.precisions(device);
        try (Holdings holdings = new Holdings(device)) {
            options.forEach(each -> round(file, each, true));
            Map<String, Long> held = holdings.now();
            IntConsumer rounds = count ->
                    IntStream.range(0, count).forEach(i -> round(file, options.get(i % options.size()), closes));
            rounds.accept(WARM_UP_ROUNDS);
            assertThat(holdings.settled(held)).isEqualTo(held);
            long heap = Holdings.liveHeapBytes();
            int threads = Holdings.threads();
            int classes = Holdings.classes();

            rounds.accept(Workloads.count(100, 1000));

            assertThat(closes ? holdings.now() : holdings.settled(held)).isEqualTo(held);
            assertThat(Holdings.liveHeapBytes()).isLessThan(heap + SPARE_HEAP_BYTES);
            assertThat(Holdings.threads()).isLessThanOrEqualTo(threads);
            assertThat(Holdings.classes()).isLessThan(classes + SPARE_CLASSES);
        }
    }

    private static void round(Path file, LoadOptions options, boolean closes) {
        Tensor[] inputs = Workloads.inputs(30);
        Model model = Model.load(file, options);
        Outputs expected = model.run(inputs);
        assertThat(model.run(inputs)).isEqualTo(expected);
        Session session = model.newSession();
        DeviceTensor image = model.upload(inputs[0]);
        DeviceTensor axes = model.upload(inputs[1]);
        DeviceOutputs outputs = session.run(image, axes);
        assertThat(outputs.tensor(0).download()).isEqualTo(expected.tensor(0));
        if (closes) {
            model.close();
            outputs.close();
            image.close();
            axes.close();
        }
    }

    @Test
    void aForgottenSessionIsFreedWhileItsModelLives() {
        try (Holdings holdings = new Holdings(device);
                Model model = Model.load(Workloads.network(folder), device)) {
            model.run(Workloads.inputs(0));
            Map<String, Long> held = holdings.now();
            for (int i = 0; i < 20; i++) {
                model.newSession().run(Workloads.inputs(0));
            }
            assertThat(holdings.settled(held)).isEqualTo(held);
        }
    }

    @Test
    void aForgottenTaskIsFreed() {
        Path shapes = Path.of("..", "examples", "shapes");
        Supplier<Detector> load =
                () -> Detector.load(shapes.resolve("detector.onnx"), TaskOptions.on(Devices.on(device)));
        try (Holdings holdings = new Holdings(device)) {
            try (Detector detector = load.get()) {
                detector.run(shapes.resolve("scene.jpg"));
            }
            Map<String, Long> held = holdings.now();
            assertThat(load.get().run(shapes.resolve("scene.jpg"))).isNotEmpty();
            assertThat(holdings.settled(held)).isEqualTo(held);
        }
    }
}
