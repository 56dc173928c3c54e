package dev.onward.tests;

import static dev.onward.tests.Graphs.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Tensor;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Lists;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Extents;
import dev.onward.ops.Operands;
import dev.onward.ops.Resampling;
import dev.onward.ops.Resizes;
import dev.onward.ops.Slices;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Loops whose iterations a wide device runs together give what they give in turn. */
class LoopStackingTest {
    private static final int LENGTH = 24;

    /** Resizes each row to its own length, and pastes that at its own offset. The limits are [rows, 2]. */
    private static Val paste(GraphBuilder g, List<Val> x) {
        Operands.requireShape(g, "limits", x.get(1), x.get(0).dim(0), Dim.of(2));
        Val list = ControlFlow.loop(
                        g,
                        x.get(0).dim(0).to(Scalar.I64),
                        Expr.TRUE,
                        List.of(Lists.of(g, List.of())),
                        (body, row, carried) -> {
                            List<Dim> limits = body.readDims(body.map(
                                    ElementType.INT64,
                                    Dim.list(2),
                                    at -> x.get(1).at(row, at.getFirst())));
                            Dim start = Extents.offset(body, limits.get(0));
                            Dim size = Extents.size(
                                    body, limits.get(1).times(limits.get(1)).floorDiv(3));
                            Val own = Slices.select(body, x.get(0), 0, row);
                            Val resized = Resizes.interpolate(
                                    body,
                                    own,
                                    List.of(Resampling.toSize(body, own, 0, size, Resampling.Alignment.EDGES)),
                                    Resizes.Filter.linear(false, false));
                            Val pasted = body.map(ElementType.FLOAT32, Dim.list(LENGTH), at -> {
                                Dim place = at.getFirst().minus(start);
                                return Expr.when(place.within(size), () -> resized.at(place), () -> row.to(Scalar.F32));
                            });
                            return new ControlFlow.Next(
                                    List.of(Lists.insert(body, carried.getFirst(), pasted, null)), Expr.TRUE);
                        })
                .getFirst();
        return Lists.join(g, list, 0, true, null);
    }

    private static Tensor limits(int rows, long... first) {
        long[] limits = new SplittableRandom(rows).longs(2L * rows, -9, 14).toArray();
        System.arraycopy(first, 0, limits, 0, first.length);
        return Tensor.of(limits, rows, 2);
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void raggedIterationsGiveTheSameResult(Device device) {
        for (int rows : List.of(1, 7, 150)) {
            Graphs.assertMatchesReference(
                    Devices.on(device), 1e-6, LoopStackingTest::paste, random(rows, rows, 5), limits(rows));
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void anIterationThatFailsKeepsItsMessage(Device device) {
        LoadOptions options = Devices.on(device).withFixedSizes(false);
        assertThatThrownBy(() ->
                        Graphs.run(options, LoopStackingTest::paste, random(1, 3, 5), limits(3, 0, 1, 0, 1 << 20)))
                .hasMessageContaining("expected a size from 0");
        // The square wraps around to 0.
        assertThatThrownBy(() -> Graphs.run(options, LoopStackingTest::paste, random(1, 3, 5), limits(3, 0, 1L << 32)))
                .hasMessageContaining("overflows 64 bits");
        assertThatThrownBy(() -> Graphs.run(options, LoopStackingTest::paste, random(1, 0, 5), limits(0)))
                .hasMessageContaining("found an empty one");
    }

    @Test
    void onlyIterationsOfVeryDifferentSizesRunInTurn() {
        Tensor rows = random(1, 150, 5);
        try (Model model =
                Graphs.compile(LoadOptions.on(Device.interpreter()), LoopStackingTest::paste, rows, limits(150))) {
            assertThat(model.profile(1, rows, limits(150)).toString()).doesNotContain("ListInsert");
            assertThat(model.profile(1, rows, limits(150, 0, 300)).toString()).contains("ListInsert");
        }
    }
}
