package dev.onward.tests.reliability;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.onward.Cancellation;
import dev.onward.CancelledException;
import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Tensor;
import dev.onward.TimedOutException;
import dev.onward.Value;
import dev.onward.ir.Fold;
import dev.onward.ir.Scalar;
import dev.onward.tests.Devices;
import dev.onward.tests.Graphs;
import dev.onward.tests.OnnxProtos;
import dev.onward.tests.Scripts;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A call that is not stopped never ends, so the time limit of these tests only keeps a failure from hanging. */
@ParameterizedClass
@MethodSource(Devices.ALL)
@Timeout(value = 2, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CancellationTest {
    private static final Tensor X = OnnxProtos.floats(1, 2);
    private static final Tensor FOREVER = Value.of(Long.MAX_VALUE);
    private static final Duration BRIEF = Duration.ofMillis(50);

    private final Device device;

    @TempDir
    Path folder;

    CancellationTest(Device device) {
        this.device = device;
    }

    private Model endless(Limits limits) {
        return Model.load(Workloads.loop(folder, false), Devices.on(device).withLimits(limits));
    }

    private static void assertWorks(Model model) {
        assertThat(model.run(X, Value.of(3)).tensor(0)).isEqualTo(OnnxProtos.floats(-1, -2));
    }

    @Test
    void theModelsTimeOutStopsAnEndlessLoop() {
        try (Model model = endless(Limits.DEFAULT.withTimeout(Duration.ofSeconds(1)))) {
            assertThatThrownBy(() -> model.run(X, FOREVER))
                    .isInstanceOf(TimedOutException.class)
                    .hasMessage("the call is past its time-out of 1 s");
            assertWorks(model);
        }
    }

    @Test
    void aDeadlineStopsAnEndlessLoopThroughALongerOne() {
        try (Model model = endless(Limits.DEFAULT.withTimeout(Duration.ofDays(1_000_000)))) {
            assertThatThrownBy(() -> Cancellation.after(BRIEF).during(() -> model.run(X, FOREVER)))
                    .isInstanceOf(TimedOutException.class)
                    .hasMessageEndingWith("0.05 s");
            assertWorks(model);
        }
    }

    @Test
    void anotherThreadCancels() {
        try (Model model = endless(Limits.DEFAULT)) {
            Cancellation cancellation = Cancellation.onRequest();
            later(cancellation::cancel);
            assertThatThrownBy(() -> cancellation.during(() -> model.run(X, FOREVER)))
                    .isExactlyInstanceOf(CancelledException.class);
            assertWorks(model);
        }
    }

    @Test
    void anInterruptionStopsTheCallAndIsKept() {
        try (Model model = endless(Limits.DEFAULT)) {
            later(Thread.currentThread()::interrupt);
            assertThatThrownBy(() -> model.run(X, FOREVER)).isExactlyInstanceOf(CancelledException.class);
            assertThatThrownBy(() -> Model.load(Path.of("../examples/life/model.onnx"), device))
                    .isExactlyInstanceOf(CancelledException.class);
            assertThat(Thread.interrupted()).isTrue();
            assertWorks(model);
        }
    }

    private static void later(Runnable action) {
        CompletableFuture.delayedExecutor(BRIEF.toMillis(), TimeUnit.MILLISECONDS)
                .execute(action);
    }

    @Test
    void aScriptsEndlessLoopStopsToo() throws IOException {
        Path file = new Scripts("""
                def forward(self, x: Tensor) -> Tensor:
                  going = bool(torch.gt(torch.sum(x), 0))
                  while going:
                    x = torch.abs(x)
                    going = bool(torch.gt(torch.sum(x), 0))
                  return x
                """).write(folder);
        try (Model model = Model.load(file, Devices.on(device))) {
            Tensor negative = OnnxProtos.floats(-1, -2);
            assertThat(model.run(negative).tensor(0)).isEqualTo(negative);
            assertThatThrownBy(() -> Cancellation.after(BRIEF).during(() -> model.run(X)))
                    .isInstanceOf(TimedOutException.class);
            assertThat(model.run(negative).tensor(0)).isEqualTo(negative);
        }
    }

    /** A million sums of a million terms each. A GPU finishes any kernel that it has started. */
    @Test
    void oneLongKernelStopsOnTheHost() {
        assumeTrue(device.kind() != Device.Kind.CUDA, "a running GPU kernel cannot be stopped");
        Graphs.Definition sums = (g, x) -> g.map(
                ElementType.FLOAT32,
                x.getFirst().shape(),
                i -> Fold.sum(
                        Scalar.F32,
                        x.getFirst().shape(),
                        j -> x.getFirst().at(i).mul(x.getFirst().at(j))));
        Tensor x = Graphs.random(0, 1 << 20);
        try (Model model = Graphs.compile(Devices.on(device), sums, x)) {
            assertThatThrownBy(() -> Cancellation.after(BRIEF).during(() -> model.run(x)))
                    .isInstanceOf(TimedOutException.class);
        }
    }

    @Test
    void loadingIsCancelledToo() {
        Cancellation cancellation = Cancellation.onRequest();
        cancellation.cancel();
        Path file = Workloads.network(folder);
        LoadOptions options = Devices.on(device);
        assertThatThrownBy(() -> cancellation.during(() -> Model.load(file, options)))
                .isExactlyInstanceOf(CancelledException.class);
    }
}
