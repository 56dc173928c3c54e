package dev.onward.tests;

import static dev.onward.tests.Graphs.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.DeviceOutputs;
import dev.onward.DeviceTensor;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Precision;
import dev.onward.Tensor;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Pools;
import dev.onward.ops.Shapes;
import dev.onward.source.SourceModel;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The five promises of docs/reliability.md. It runs alone, because it watches all of a device's memory. */
@Isolated
@ParameterizedClass
@MethodSource(Devices.FAST)
class PromisesTest {
    private static final Window SAME = Window.of(Window.Axis.of(3, 1, 1), Window.Axis.of(3, 1, 1));
    private static final Tensor IMAGE = random(1, 1, 16, 20, 24);

    private final Device device;

    PromisesTest(Device device) {
        this.device = device;
    }

    private static Val network(GraphBuilder g, List<Val> x) {
        Val wide = Convolutions.conv(g, x.get(0), g.constant(random(2, 64, 16, 3, 3)), null, SAME, 1);
        Val pooled = Pools.max(g, Elementwise.unary(g, wide, Activations::sigmoid), SAME);
        return Convolutions.conv(g, pooled, g.constant(random(3, 16, 64, 3, 3)), null, SAME, 1);
    }

    @Test
    void everyCallWorksLikeTheFirst() {
        LoadOptions full = Devices.on(device);
        for (LoadOptions options :
                device.kind() == Device.Kind.CUDA ? List.of(full, full.withPrecision(Precision.FP16)) : List.of(full)) {
            AtomicInteger builds = new AtomicInteger();
            SourceModel source = SourceModel.of(
                    List.of(Port.tensor("x", IMAGE.type(), 1, 16, -1, -1)),
                    List.of(Port.tensor("y", IMAGE.type())),
                    (g, x) -> {
                        builds.incrementAndGet();
                        return List.of(network(g, x));
                    });
            try (Model model = Model.compile(source, options)) {
                Tensor other = random(4, 1, 16, 9, 31);
                Tensor first = model.run(IMAGE).tensor(0);
                int built = builds.get();
                Tensor otherFirst = model.run(other).tensor(0);
                long used = 0;
                for (int call = 0; call < 1000; call++) {
                    assertThat(model.run(IMAGE).tensor(0)).isEqualTo(first);
                    assertThat(model.run(other).tensor(0)).isEqualTo(otherFirst);
                    used = call == 100 ? device.memory().used() : used;
                }
                assertThat(device.memory().used()).isEqualTo(used);
                assertThat(builds).hasValue(built);
            }
        }
    }

    @Test
    void memoryHasOneOwner() throws InterruptedException {
        LoadOptions options = Devices.on(device);
        long before = device.memory().used();
        Model model = Graphs.compile(
                options,
                3,
                (g, x) -> {
                    Val y = network(g, x);
                    return List.of(y, y, x.get(0));
                },
                IMAGE);
        DeviceTensor input = model.upload(IMAGE);
        Tensor expected = model.run(IMAGE).tensor(0);
        for (int call = 0; call < 200; call++) {
            DeviceOutputs outputs = model.run(input);
            if (call % 2 == 0) {
                outputs.close();
                outputs.close();
            }
        }
        DeviceOutputs kept = model.run(input);
        input.close();
        assertThatThrownBy(() -> model.run(input)).hasMessageContaining("closed");
        model.close();
        model.close();
        assertThatThrownBy(() -> model.run(IMAGE)).hasMessageContaining("closed");
        kept.tensor(0).close();
        assertThat(kept.tensor(1).download()).isEqualTo(expected);
        assertThat(kept.tensor(2).download()).isEqualTo(IMAGE);
        kept.close();
        assertThatThrownBy(kept.tensor(1)::download).hasMessageContaining("closed");
        for (int tries = 0; tries < 200 && device.memory().used() > before; tries++) {
            System.gc();
            Thread.sleep(25);
        }
        assertThat(device.memory().used()).isLessThanOrEqualTo(before);
    }

    @Test
    void outputsAreAlwaysDenseAndRowMajor() {
        Tensor channelsLast = random(5, 10, 3, 3, 16);
        Graphs.assertMatchesReference(
                Devices.on(device),
                2e-5,
                (g, x) -> Convolutions.conv(
                        g, x.get(0), Shapes.transpose(g, g.constant(channelsLast), List.of(0, 3, 1, 2)), null, SAME, 1),
                IMAGE);
    }

    @Test
    void noModelCrashesTheProcess() {
        List<Integer> reversed = IntStream.range(0, 12).boxed().toList().reversed();
        Graphs.Definition graph = (g, x) -> {
            g.origin("node \"sum\"");
            return Elementwise.binary(g, Shapes.transpose(g, x.get(0), reversed), x.get(1), Expr::add);
        };
        Tensor deep = random(6, 3, 2, 1, 2, 2, 1, 3, 2, 1, 2, 2, 2);
        Graphs.assertMatchesReference(Devices.on(device), 0, graph, deep, random(7, 2, 3));
        try (Model model = Graphs.compile(Devices.on(device).withFixedSizes(false), graph, deep, random(7, 2, 3))) {
            assertThatThrownBy(() -> model.run(deep, random(7, 2, 4)))
                    .isInstanceOf(OnwardException.class)
                    .hasMessageStartingWith("node \"sum\"");
        }
    }

    @Test
    void whatYouReadIsFinishedAndEqualsTheCpusAnswer() throws Exception {
        List<Tensor> images = IntStream.range(0, 4)
                .mapToObj(seed -> random(seed, IMAGE.shape()))
                .toList();
        try (Model model = Graphs.compile(Devices.on(device), PromisesTest::network, IMAGE);
                Model cpu = Graphs.compile(LoadOptions.on(Device.cpu()), PromisesTest::network, IMAGE);
                var callers = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Tensor> expected =
                    images.stream().map(image -> cpu.run(image).tensor(0)).toList();
            List<Callable<Integer>> calls = IntStream.range(0, 200)
                    .<Callable<Integer>>mapToObj(call -> () -> {
                        try (DeviceTensor input = model.upload(images.get(call % 4));
                                DeviceOutputs outputs = model.run(input)) {
                            Graphs.assertClose(outputs.tensor(0).download(), expected.get(call % 4), 2e-5);
                        }
                        return call;
                    })
                    .toList();
            for (Future<Integer> call : callers.invokeAll(calls)) {
                call.get();
            }
        }
    }
}
