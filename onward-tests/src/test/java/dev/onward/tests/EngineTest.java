package dev.onward.tests;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.tests.Graphs.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Lists;
import dev.onward.ir.NeedsStructure;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Pools;
import dev.onward.ops.Shapes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Each form of the graph, on each device. */
@ParameterizedClass
@MethodSource(Devices.ALL)
class EngineTest {
    private final Device device;

    EngineTest(Device device) {
        this.device = device;
    }

    private static Tensor floats(float... values) {
        return Tensor.of(values, values.length);
    }

    private static Tensor scalar(long value) {
        return Tensor.of(new long[] {value});
    }

    @Test
    void viewsMoveElements() {
        Tensor result = Graphs.run(
                Devices.on(device),
                (g, x) -> Shapes.reshape(
                        g,
                        Shapes.transpose(g, Shapes.reshape(g, x.get(0), Dim.list(2, 3)), List.of(1, 0)),
                        Dim.list(6)),
                floats(0, 1, 2, 3, 4, 5));
        assertThat(result).isEqualTo(floats(0, 3, 1, 4, 2, 5));
    }

    @Test
    void oneModelBroadcastsAtEverySizeIncludingNone() {
        try (Model model = Graphs.compile(
                Devices.on(device).withFixedSizes(false),
                (g, x) -> Elementwise.binary(g, x.get(0), x.get(1), Expr::add),
                floats(),
                floats())) {
            assertThat(model.run(floats(1, 2), floats(10)).tensor(0)).isEqualTo(floats(11, 12));
            assertThat(model.run(floats(1), floats(10, 20)).tensor(0)).isEqualTo(floats(11, 21));
            assertThat(model.run(floats(), floats(1)).tensor(0)).isEqualTo(floats());
            assertThatThrownBy(() -> model.run(floats(1, 2), floats(1, 2, 3)))
                    .isInstanceOf(OnwardException.class)
                    .hasMessageContaining("broadcast, but found [2] and [3]");
        }
    }

    /** The parts are larger than what a GPU stages at once, and no multiple of its pieces. */
    @Test
    void aConcatenationIsReadWhereItsPartsLie() {
        int width = 700_001;
        Tensor whole = Graphs.random(1, 7, width);
        List<Tensor> parts = new ArrayList<>();
        long start = 0;
        for (long rows : new long[] {1, 0, 4, 2, 0}) {
            MemorySegment bytes = whole.data().asSlice(4L * width * start, 4L * width * rows);
            parts.add(Tensor.wrap(whole.type(), bytes, rows, width));
            start += rows;
        }
        Tensor joined = Tensor.concatenate(parts);
        assertThat(Graphs.run(Devices.on(device), (g, x) -> Elementwise.unary(g, x.get(0), v -> v.max(v)), joined))
                .isEqualTo(whole);
        assertThat(joined.reshape(width, 7)).isEqualTo(whole.reshape(width, 7));
        assertThat(Tensor.concatenate(List.of(Tensor.of(List.of("a"), 1), Tensor.of(List.of("b", "c"), 2))))
                .isEqualTo(Tensor.of(List.of("a", "b", "c"), 3));
        assertThatThrownBy(() -> Tensor.concatenate(List.of(whole, floats(1))))
                .isInstanceOf(OnwardException.class)
                .hasMessageContaining("differ only in their first size");
    }

    @Test
    void memoryThatTheDeviceReadsInPlaceIsSafeToClose() {
        Graphs.Definition negation = (g, x) -> Elementwise.unary(g, x.get(0), Expr::neg);
        try (Model model = Graphs.compile(Devices.on(device), negation, floats(0, 0, 0, 0))) {
            Tensor input;
            try (Arena arena = Arena.ofShared()) {
                MemorySegment memory = device.allocateHost(20, arena);
                Tensor low = Tensor.wrap(ElementType.FLOAT32, memory.asSlice(1, 8), 2);
                Tensor high = Tensor.wrap(ElementType.FLOAT32, memory.asSlice(12), 2);
                input = Tensor.concatenate(List.of(high, low));
                for (float first : new float[] {1, 5}) {
                    memory.asSlice(12).copyFrom(floats(first, 2).data());
                    memory.asSlice(1).copyFrom(floats(3, 4).data());
                    assertThat(model.run(input).tensor(0)).isEqualTo(floats(-first, -2, -3, -4));
                    assertThat(model.run(Tensor.concatenate(List.of(low, floats(7, 8))))
                                    .tensor(0))
                            .isEqualTo(floats(-3, -4, -7, -8));
                }
            }
            assertThatThrownBy(() -> model.run(input)).hasMessageContaining("closed");
        }
    }

    @Test
    void integersKeepAllSixtyFourBits() {
        Tensor result = Graphs.run(
                Devices.on(device),
                (g, x) -> Elementwise.unary(g, x.get(0), value -> value.add(1)),
                Tensor.of(new long[] {Long.MAX_VALUE - 1, (1L << 53) + 2}, 2));
        assertThat(result.toLongArray()).containsExactly(Long.MAX_VALUE, (1L << 53) + 3);
    }

    @Test
    void aBlockOfLayersMatchesItsDefinition() {
        Window same = Window.of(Window.Axis.of(3, 1, 1), Window.Axis.of(3, 1, 1));
        Graphs.Definition block = (g, x) -> {
            Val first = Convolutions.conv(g, x.get(0), g.constant(random(1, 16, 3, 3, 3)), null, same, 1);
            Val scaled = Elementwise.binary(g, first, g.constant(random(2, 16, 1, 1)), Expr::mul);
            Val shifted = Elementwise.binary(g, scaled, g.constant(random(3, 16, 1, 1)), Expr::add);
            Val gated = Elementwise.binary(g, shifted, Elementwise.unary(g, shifted, Activations::sigmoid), Expr::mul);
            Val second = Convolutions.conv(g, gated, g.constant(random(4, 16, 16, 3, 3)), null, same, 1);
            Val sum = Elementwise.unary(g, Elementwise.binary(g, second, gated, Expr::add), Activations::relu);
            Val joined = Shapes.concat(g, List.of(sum, Pools.max(g, sum, same), gated), 1);
            return MatMuls.matmul(g, Shapes.transpose(g, joined, List.of(0, 2, 3, 1)), g.constant(random(5, 48, 5)));
        };
        Graphs.assertMatchesReference(Devices.on(device), 2e-5, block, random(6, 2, 3, 7, 9));
    }

    @Test
    void reductionsFuseIntoTheirRows() {
        Graphs.Definition softmax = (g, in) -> {
            Val x = in.get(0);
            List<Dim> rows = List.of(x.dim(0));
            List<Dim> row = List.of(x.dim(1));
            Expr lowest = Expr.of(Scalar.F32, Double.NEGATIVE_INFINITY);
            Val top = g.map(FLOAT32, rows, i -> Fold.reduce(row, lowest, k -> x.at(i.get(0), k.get(0)), Expr::max));
            Val e = g.map(FLOAT32, x.shape(), i -> x.at(i).sub(top.at(i.get(0))).exp());
            Val sum = g.map(FLOAT32, rows, i -> Fold.sum(Scalar.F32, row, k -> e.at(i.get(0), k.get(0))));
            return g.map(FLOAT32, x.shape(), i -> e.at(i).div(sum.at(i.get(0))));
        };
        for (int length : new int[] {1, 5, 77, 1500}) {
            Graphs.assertMatchesReference(Devices.on(device), 1e-5, softmax, random(length, 3, length));
        }
    }

    @Test
    void aRoutineMixesSerialAndParallelWork() {
        Graphs.Definition reversedSums = (g, in) -> g.routine(List.of(), (r, _) -> {
                    Val x = in.get(0);
                    var sums = r.output(FLOAT32, x.shape());
                    var reversed = r.output(FLOAT32, x.shape());
                    var total = r.variable(Expr.of(Scalar.F32, 0));
                    r.forEach(x.dim(0), i -> {
                        total.set(total.get().add(x.at(i)));
                        sums.set(List.of(i), total.get());
                    });
                    r.inParallel(
                            x.dim(0),
                            i -> reversed.set(
                                    List.of(i), sums.get(x.dim(0).minus(i).minus(1))));
                })
                .get(1);
        assertThat(Graphs.run(Devices.on(device), reversedSums, floats(1, 2, 3)))
                .isEqualTo(floats(6, 3, 1));
    }

    @Test
    void aLoopCarriesAGrowingTensorAndAList() {
        Graphs.Definition doubling = (g, x) -> {
            List<Val> ends = ControlFlow.loop(
                    g,
                    g.readScalar(x.get(1)),
                    Expr.TRUE,
                    List.of(x.get(0), Lists.of(g, List.of())),
                    (body, i, carried) -> {
                        Val next = Elementwise.unary(
                                body,
                                carried.get(0),
                                value -> value.add(i.to(Scalar.F32).add(1)));
                        Val longer = Shapes.concat(body, List.of(carried.get(0), next), 0);
                        return new ControlFlow.Next(
                                List.of(longer, Lists.insert(body, carried.get(1), next, null)), Expr.TRUE);
                    });
            return Shapes.concat(g, List.of(ends.get(0), Lists.join(g, ends.get(1), 0, false, null)), 0);
        };
        assertThat(Graphs.run(Devices.on(device), doubling, floats(0), scalar(2)))
                .isEqualTo(floats(0, 1, 2, 3, 1, 2, 3));
    }

    @Test
    void armsOfDifferentRankAreEachBuiltOnce() {
        AtomicInteger builds = new AtomicInteger();
        Graphs.Definition graph = (g, x) -> {
            List<Val> chosen = ControlFlow.branch(
                    g,
                    g.readScalar(x.get(1)).gt(0),
                    _ -> List.of(x.get(0)),
                    arm -> List.of(Shapes.reshape(arm, x.get(0), Dim.list(2, 1))));
            return ControlFlow.late(
                            g, new NeedsStructure(List.of()), chosen, 1, (GraphBuilder rest, List<Val> known) -> {
                                builds.incrementAndGet();
                                return List.of(Elementwise.unary(rest, known.get(0), Expr::neg));
                            })
                    .get(0);
        };
        try (Model model = Graphs.compile(Devices.on(device), graph, floats(1, 2), scalar(0))) {
            for (int i = 0; i < 3; i++) {
                assertThat(model.run(floats(1, 2), scalar(1)).tensor(0)).isEqualTo(floats(-1, -2));
                assertThat(model.run(floats(1, 2), scalar(0)).tensor(0))
                        .isEqualTo(floats(-1, -2).reshape(2, 1));
            }
        }
        assertThat(builds).hasValue(2);
    }

    @Test
    void aFailedCheckOnDataNamesItsNodeAndLeavesTheModelUsable() {
        Graphs.Definition lookup = (g, x) -> {
            g.origin("node \"lookup\"");
            return g.map(FLOAT32, List.of(), _ -> {
                Expr at = x.get(1).at();
                Dim size = x.get(0).dim(0);
                Expr inside = at.ge(0).and(at.lt(size.to(Scalar.I64)));
                return g.checked(inside, x.get(0).at(Dim.clamped(at, size)), "the index is out of range");
            });
        };
        try (Model model = Graphs.compile(Devices.on(device), lookup, floats(5, 6), scalar(0))) {
            assertThatThrownBy(() -> model.run(floats(5, 6), scalar(1L << 32)))
                    .isInstanceOf(OnwardException.class)
                    .hasMessage("node \"lookup\": the index is out of range");
            assertThat(model.run(floats(5, 6), scalar(1)).tensor(0).toFloatArray())
                    .containsExactly(6);
        }
    }

    @Test
    void shapeArithmeticStaysOnTheHost() {
        Graphs.Definition flatten = (g, in) -> {
            Val x = in.get(0);
            Val shape = g.tensorOf(
                    INT64,
                    Dim.list(2),
                    x.shape().stream().map(d -> d.to(Scalar.I64)).toList());
            Val count = g.map(
                    INT64, Dim.list(1), _ -> Fold.reduce(shape.shape(), Expr.of(Scalar.I64, 1), shape::at, Expr::mul));
            assertThat(g.readDims(count)).containsExactly(x.count());
            return Shapes.reshape(g, x, g.readDims(count));
        };
        Tensor input = random(1, 3, 4);
        assertThat(Graphs.run(Devices.on(device).withFixedSizes(false), flatten, input))
                .isEqualTo(input.reshape(12));
    }
}
