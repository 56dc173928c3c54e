package dev.onward.tests.reliability;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.DeviceOutputs;
import dev.onward.DeviceTensor;
import dev.onward.Limits;
import dev.onward.LoadOptions;
import dev.onward.MemoryUse;
import dev.onward.Model;
import dev.onward.OutOfMemoryException;
import dev.onward.Session;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.tests.Devices;
import dev.onward.tests.Graphs;
import dev.onward.tests.OnnxProtos;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

@Isolated
@ParameterizedClass
@MethodSource(Devices.FAST)
class MemoryBudgetTest {
    private static final long MIB = 1 << 20;
    private static final Tensor ONE = OnnxProtos.floats(1);

    private final Device device;

    @TempDir
    Path folder;

    MemoryBudgetTest(Device device) {
        this.device = device;
    }

    private Model expansion(Limits limits) {
        return Model.load(Workloads.expansion(folder), Devices.on(device).withLimits(limits));
    }

    private static Tensor floatsIn(long bytes) {
        return OnnxProtos.longs(bytes / Float.BYTES);
    }

    private static void assertYields(Model model, long bytes) {
        assertThat(model.run(ONE, floatsIn(bytes)).tensor(0).data().byteSize()).isEqualTo(bytes);
    }

    /** Runs with the device's limit so far above what is in use. */
    private void withRoom(long bytes, Runnable action) {
        MemoryUse before = device.memory();
        device.limitMemory(before.used() + bytes);
        try {
            action.run();
        } finally {
            device.limitMemory(before.limit());
        }
    }

    @Test
    void useIsCountedForTheModelAndForTheDevice() {
        try (Holdings _ = new Holdings(device)) {
            long before = device.memory().used();
            Model model = expansion(Limits.DEFAULT);
            assertYields(model, 8 * MIB);
            assertThat(model.memory().used()).isBetween(8 * MIB, 10 * MIB);
            assertThat(device.memory().used()).isEqualTo(before + model.memory().used());
            model.close();
            assertThat(model.memory().used()).isZero();
            assertThat(model.memory().peak()).isBetween(8 * MIB, 10 * MIB);
            assertThat(device.memory().used()).isEqualTo(before);
        }
    }

    @Test
    void aCallPastTheModelsBudgetNamesItsLargestTensor() {
        try (Model model = expansion(Limits.DEFAULT.withMemoryBytes(10 * MIB))) {
            assertThatThrownBy(() -> assertYields(model, 12 * MIB))
                    .isInstanceOf(OutOfMemoryException.class)
                    .hasMessageContainingAll("'memory' is 10485760 bytes", "float32[3145728] of node \"large\"");
            assertYields(model, 8 * MIB);
            assertThat(model.memory().peak()).isLessThanOrEqualTo(model.memory().limit());
        }
    }

    @Test
    void weightsPastTheBudgetFailTheLoading() {
        try (Holdings holdings = new Holdings(device)) {
            Path file = Workloads.network(folder);
            Model.load(file, device).close();
            Map<String, Long> held = holdings.now();
            LoadOptions options = Devices.on(device).withLimits(Limits.DEFAULT.withMemoryBytes(4096));
            assertThatThrownBy(() -> Model.load(file, options)).isInstanceOf(OutOfMemoryException.class);
            assertThat(holdings.now()).isEqualTo(held);
        }
    }

    @Test
    void aTensorPastItsLimitIsRefusedBeforeItIsAllocated() {
        try (Model model = expansion(Limits.DEFAULT.withTensorBytes(MIB))) {
            assertThatThrownBy(() -> assertYields(model, MIB + Float.BYTES))
                    .hasMessageContainingAll("node \"large\"", "past the limit 'tensor'");
            assertThat(model.memory().peak()).isLessThan(MIB);
            assertThatThrownBy(() -> model.upload(Graphs.random(0, MIB))).hasMessageContaining("limit 'tensor'");
            assertYields(model, MIB);
        }
    }

    @Test
    void aLoopThatGathersWithoutEndRunsOutOfItsBudget() {
        LoadOptions options = Devices.on(device).withLimits(Limits.DEFAULT.withMemoryBytes(4 * MIB));
        Tensor x = Graphs.random(0, 10_000);
        try (Model model = Model.load(Workloads.loop(folder, true), options)) {
            assertThatThrownBy(() -> model.run(x, Value.of(Long.MAX_VALUE))).isInstanceOf(OutOfMemoryException.class);
            assertThat(model.run(x, Value.of(20)).tensor(0).shape()).containsExactly(20, 10_000);
        }
    }

    @Test
    void whatIdleSessionsKeepMakesRoom() {
        try (Holdings _ = new Holdings(device);
                Model first = expansion(Limits.DEFAULT.withMemoryBytes(10 * MIB));
                Model second = expansion(Limits.DEFAULT);
                Session session = first.newSession()) {
            withRoom(10 * MIB, () -> {
                assertYields(first, 8 * MIB);
                assertThat(session.run(ONE, floatsIn(8 * MIB)).tensor(0).count())
                        .isEqualTo(2 * MIB);
                assertYields(second, 8 * MIB);
                assertThatThrownBy(() -> assertYields(second, 12 * MIB)).isInstanceOf(OutOfMemoryException.class);
                assertYields(first, 8 * MIB);
            });
        }
    }

    @Test
    void forgottenTensorsMakeRoom() {
        try (Model model = expansion(Limits.DEFAULT.withMemoryBytes(20 * MIB));
                DeviceTensor x = model.upload(ONE);
                DeviceTensor shape = model.upload(floatsIn(4 * MIB))) {
            for (int call = 0; call < 12; call++) {
                assertThat(model.run(x, shape).tensor(0).shape()).containsExactly(MIB);
            }
        }
    }

    /** On the CPU the limit is what keeps the system from killing the process. A GPU is really filled. */
    @Test
    void theDeviceItselfHasALimit() {
        try (Model model = expansion(Limits.DEFAULT);
                DeviceTensor x = model.upload(ONE);
                DeviceTensor shape = model.upload(floatsIn(2048 * MIB))) {
            long limit = device.memory().limit();
            assertThat(limit).isBetween(256 * MIB, 64 * MIB * MIB);
            if (device.kind() == Device.Kind.CUDA) {
                List<DeviceOutputs> kept = new ArrayList<>();
                assertThatThrownBy(() -> {
                            while (kept.size() <= limit / (2048 * MIB)) {
                                kept.add(model.run(x, shape));
                            }
                        })
                        .isInstanceOf(OutOfMemoryException.class)
                        .hasMessageContaining("the GPU is out of memory");
                kept.forEach(DeviceOutputs::close);
            }
            assertYields(model, MIB);
        }
    }
}
