package dev.onward.plan;

import static dev.onward.ElementType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.backend.Backend;
import dev.onward.backend.Claim;
import dev.onward.backend.HostMemory;
import dev.onward.backend.HostStream;
import dev.onward.backend.Launcher;
import dev.onward.backend.Memory;
import dev.onward.backend.Stream;
import dev.onward.backend.Unit;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Pattern;
import dev.onward.ir.Sizes;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.kernel.Buffer;
import dev.onward.kernel.Call;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.Schedule;
import dev.onward.ops.Activations;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Shapes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiFunction;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** What the passes and the planner leave for a device to launch. Other tests show that the results are right. */
class PlanningTest {
    /** A back end that claims convolutions, runs nothing, and lists what it is asked to compile. */
    private static final class Recorder implements Backend, Unit {
        final List<String> launches = new ArrayList<>();

        private Launcher record(String launch) {
            launches.add(launch);
            return (_, _) -> () -> {};
        }

        @Override
        public Launcher compile(Call call) {
            return record("map");
        }

        @Override
        public Claim claim(Pattern pattern, Val output) {
            return new Claim() {
                @Override
                public ElementType storage() {
                    return ElementType.FLOAT16;
                }

                @Override
                public int alignment() {
                    return 8;
                }

                @Override
                public List<Input> inputs() {
                    return List.of(new Input(((Pattern.Conv) pattern).input(), true));
                }

                @Override
                public boolean accepts(ScalarFunction epilogue) {
                    return true;
                }

                @Override
                public Launcher compile(Site site) {
                    return record("conv"
                            + site.epilogue().body().stream()
                                    .map(step -> step.prim())
                                    .toList());
                }
            };
        }

        @Override
        public Memory memory() {
            return HostMemory.INSTANCE;
        }

        @Override
        public Schedule schedule() {
            return Schedule.THREADS;
        }

        @Override
        public Unit newUnit() {
            return this;
        }

        @Override
        public Stream newStream() {
            return new HostStream();
        }

        @Override
        public void link() {}

        @Override
        public void close() {}
    }

    private static List<String> launches(BiFunction<GraphBuilder, Val, Val> graph) {
        Recorder recorder = new Recorder();
        try (Folder folder = new Folder(1)) {
            GraphBuilder g = new GraphBuilder(folder);
            Val x = Val.of(new Type.Array(FLOAT32, Dim.list(2, 8, 6, 40)));
            Val y = graph.apply(g, x);
            new Compiler(recorder, folder, true, false)
                    .compile(g.finish(List.of(x), List.of(y)))
                    .release();
        }
        return recorder.launches;
    }

    private static Val constant(long... shape) {
        float[] values = new float[Sizes.count(shape)];
        Arrays.fill(values, 2);
        return Val.constant(Tensor.of(values, shape));
    }

    private static Val conv(GraphBuilder g, Val x) {
        Window same = Window.of(Window.Axis.of(3, 1, 1), Window.Axis.of(3, 1, 1));
        return Convolutions.conv(g, x, constant(8, x.dim(1).value(), 3, 3), null, same, 1);
    }

    @Test
    void aBatchNormFoldsAndTheActivationAndResidualFuse() {
        List<String> launches = launches((g, x) -> {
            Val first = conv(g, x);
            Val scaled = Elementwise.binary(g, conv(g, first), constant(8, 1, 1), Expr::mul);
            Val shifted = Elementwise.binary(g, scaled, constant(8, 1, 1), Expr::add);
            return Elementwise.unary(g, Elementwise.binary(g, shifted, first, Expr::add), Activations::relu);
        });
        assertThat(launches).containsExactly("map", "conv[]", "conv[ADD, MAX]", "map");
    }

    @Test
    void concatenationsAndSlicesOfChannelsCostNothing() {
        List<String> launches = launches((g, x) -> {
            Val both = Shapes.concat(g, List.of(conv(g, x), conv(g, x)), 1);
            return conv(g, Shapes.narrow(g, both, 1, Dim.of(8), Dim.of(8)));
        });
        assertThat(launches).containsExactly("map", "conv[]", "conv[]", "conv[]", "map");
    }

    @Test
    void anActivationFusesAcrossATranspose() {
        List<String> launches = launches((g, x) ->
                Elementwise.unary(g, Shapes.transpose(g, conv(g, x), List.of(3, 0, 1, 2)), Activations::relu));
        assertThat(launches).containsExactly("map", "conv[MAX]", "map");
    }

    @Test
    void workOnConstantsLeavesNoLaunch() {
        assertThat(launches((g, _) -> Elementwise.unary(g, conv(g, constant(1, 8, 4, 4)), Expr::exp)))
                .isEmpty();
    }

    @Test
    void aLayerNormInSingleStepsIsOneKernel() {
        List<String> launches = launches((g, x) -> {
            Val centred = Elementwise.binary(g, x, mean(g, x), Expr::sub);
            Val variance = mean(g, Elementwise.unary(g, centred, value -> value.mul(value)));
            return Elementwise.binary(
                    g,
                    centred,
                    Elementwise.unary(g, variance, value -> value.add(1e-5).sqrt()),
                    Expr::div);
        });
        assertThat(launches).containsExactly("map");
    }

    private static Val mean(GraphBuilder g, Val x) {
        return g.map(
                FLOAT32,
                Indices.with(x.shape(), 3, Dim.ONE),
                index -> Fold.sum(x.scalar(), List.of(x.dim(3)), k -> x.at(Indices.with(index, 3, k.getFirst())))
                        .div(40));
    }

    @Property(tries = 200, seed = "1")
    void buffersOverlapOnlyWhereTheirLifetimesDoNot(@ForAll long seed) {
        Random random = new Random(seed);
        Map<Buffer, Segment.Lifetime> lifetimes = new LinkedHashMap<>();
        for (int i = 0; i < 40; i++) {
            lifetimes.put(
                    new Buffer(ElementType.UINT8, Dim.of(random.nextInt(1000))),
                    new Segment.Lifetime(i / 2, i / 2 + random.nextInt(3), null));
        }
        ArenaLayout layout = ArenaLayout.of(lifetimes, buffer -> buffer.count().value());
        lifetimes.forEach((a, early) -> lifetimes.forEach((b, late) -> {
            long gap = layout.offsets().get(b) - layout.offsets().get(a);
            if (!a.equals(b) && early.first() <= late.last() && late.first() <= early.last()) {
                assertThat(gap >= a.count().value() || -gap >= b.count().value())
                        .isTrue();
            }
        }));
        assertThat(layout.bytes()).isLessThan(12 * 1024);
    }
}
