package dev.onward.tests;

import static dev.onward.tests.CpuTargets.assertMatchesReference;
import static dev.onward.tests.Graphs.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Pools;
import dev.onward.ops.Reductions;
import dev.onward.ops.Shapes;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The CPU's generated kernels, in their scalar and vector forms. */
class CpuGeneratedKernelsTest {
    private static final float[] EDGES = {
        0f,
        -0f,
        1,
        -1,
        Float.NaN,
        Float.POSITIVE_INFINITY,
        Float.NEGATIVE_INFINITY,
        Float.MIN_VALUE,
        -Float.MAX_VALUE,
        88.72f,
        88.73f,
        -87.4f,
        -103.9f,
        -104.1f,
        0.625f,
        4,
        10
    };

    /** The edges, then floats of every size, then floats where the functions change. */
    private static Tensor samples() {
        SplittableRandom random = new SplittableRandom(1);
        float[] values = Arrays.copyOf(EDGES, 30_001);
        for (int i = EDGES.length; i < values.length; i++) {
            values[i] = i % 3 == 0
                    ? Float.intBitsToFloat(random.nextInt())
                    : random.nextFloat(-1, 1) * (i % 3 == 1 ? 5 : 105);
        }
        return Tensor.of(values, values.length);
    }

    /** The results, which must be the same in scalar code and in vectors of each width. */
    private static float[] atEveryWidth(Graphs.Definition graph, Tensor input) {
        float[] scalar = CpuTargets.checked("32", () -> Graphs.run(CpuTargets.threads(1), graph, input))
                .toFloatArray();
        for (String width : List.of("128", "256", "512")) {
            Tensor vectors = CpuTargets.checked(width, () -> Graphs.run(CpuTargets.threads(2), graph, input));
            assertThat(Arrays.mismatch(vectors.toFloatArray(), scalar)).isEqualTo(-1);
        }
        return scalar;
    }

    @ParameterizedTest
    @EnumSource(names = {"EXP", "TANH", "ERF"})
    void polynomialsAreWithinTwoUlps(Prim prim) {
        Graphs.Definition graph =
                (g, x) -> Elementwise.unary(g, x.get(0), v -> Expr.apply(prim, Scalar.F32, List.of(v)));
        float[] found = atEveryWidth(graph, samples());
        float[] exact = Graphs.reference(graph, samples()).toFloatArray();
        for (int i = 0; i < found.length; i++) {
            if (Float.compare(found[i], exact[i]) != 0) {
                assertThat(exact[i]).isFinite();
                assertThat(Math.abs(found[i] - exact[i]))
                        .as("element %d", i)
                        .isLessThanOrEqualTo(2 * Math.ulp(exact[i]));
            }
        }
    }

    @Test
    void theShortFormOfASigmoidChangesNoBit() {
        float[] sums = atEveryWidth((g, x) -> Elementwise.unary(g, x.get(0), Expr::exp), samples());
        for (int i = 0; i < sums.length; i++) {
            sums[i] += 1;
        }
        float[] found = atEveryWidth(
                (g, x) -> Elementwise.unary(g, x.get(0), v -> v.exp().add(1)), samples());
        assertThat(Arrays.mismatch(found, sums)).isEqualTo(-1);
    }

    @Test
    void theShortFormOfAGeluIsWithinTwoUlpsOfOne() {
        Graphs.Definition graph =
                (g, x) -> Elementwise.unary(g, x.get(0), v -> v.erf().add(1));
        float[] inputs = samples().toFloatArray();
        float[] found = atEveryWidth(graph, samples());
        float[] exact = Graphs.reference(graph, samples()).toFloatArray();
        for (int i = 0; i < found.length; i++) {
            if (Float.compare(found[i], exact[i]) != 0) {
                // Further out the factor has to be exact, as it multiplies a large number.
                assertThat(Math.abs(inputs[i])).isLessThan(4);
                assertThat(Math.abs(found[i] - exact[i])).isLessThanOrEqualTo(2 * Math.ulp(1f));
            }
        }
    }

    @Test
    void roundingAndIntegersAreExactInVectors() {
        for (UnaryOperator<Expr> function : List.<UnaryOperator<Expr>>of(
                v -> Expr.apply(Prim.ROUND, Scalar.F32, List.of(v.mul(0.5))),
                v -> v.to(Scalar.I32).mul(3).max(-7).to(Scalar.F32),
                v -> v.to(Scalar.I32).lt(5).select(v, v.to(Scalar.BOOL).to(Scalar.F32)))) {
            Graphs.Definition graph = (g, x) -> Elementwise.unary(g, x.get(0), function);
            float[] exact = Graphs.reference(graph, samples()).toFloatArray();
            assertThat(Arrays.mismatch(atEveryWidth(graph, samples()), exact)).isEqualTo(-1);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"UINT8", "INT8"})
    void bytesAreLoadedAndStoredInVectors(ElementType type) {
        assertMatchesReference(
                0,
                (g, x) -> g.map(
                        type,
                        x.get(0).shape(),
                        index -> x.get(0).at(index).mul(3).add(1)),
                Tensor.of(Arrays.copyOfRange(samples().toFloatArray(), 100, 177), 77)
                        .convert(type));
    }

    /** Loops along channels that hold branches and other loops, at lengths around a vector and past a strip. */
    @ParameterizedTest
    @ValueSource(ints = {16, 21, 600})
    void poolsAndBranchesAreVectorisedAlongChannels(int channels) {
        Window.Axis axis = Window.Axis.of(3, 2, 1);
        assertMatchesReference(
                1e-6,
                (g, x) -> {
                    Val filters = g.constant(random(1, channels, 2, 1, 1));
                    Val y = Convolutions.conv(
                            g, x.get(0), filters, null, Window.of(Window.Axis.of(1, 1, 0), Window.Axis.of(1, 1, 0)), 1);
                    Val pooled = Pools.average(g, y, Window.of(axis, axis), false, false);
                    Val joined = Shapes.concat(g, List.of(pooled, Elementwise.unary(g, pooled, Expr::abs)), 2);
                    return Reductions.mean(Pools.global(g, joined), joined);
                },
                random(2, 2, 2, 3, 4));
    }

    /** Each total needs the other's old value, which a row of scratch memory would have lost. */
    @Test
    void totalsThatFeedEachOtherKeepTheirOrder() {
        assertMatchesReference(
                0,
                (g, x) -> g.map(ElementType.FLOAT32, x.get(0).shape(), index -> {
                    Expr own = x.get(0).at(index);
                    List<Expr> totals = Fold.serial(
                            List.of(Dim.of(5)),
                            List.of(own, own.mul(2)),
                            (_, old) -> List.of(old.get(1), old.get(0).sub(old.get(1))));
                    return totals.get(0).mul(totals.get(1));
                }),
                random(1, 70));
    }

    @ParameterizedTest
    @ValueSource(floats = {0f, -0f, -1, Float.NaN})
    void boundsKeepNanAndTheSignOfZero(float bound) {
        Tensor input = Tensor.of(Arrays.copyOf(EDGES, 64), 64);
        for (UnaryOperator<Expr> limit : List.<UnaryOperator<Expr>>of(v -> v.max(bound), v -> v.min(bound))) {
            Graphs.Definition graph = (g, x) -> Elementwise.unary(g, x.get(0), limit);
            assertThat(Arrays.mismatch(
                            atEveryWidth(graph, input),
                            Graphs.reference(graph, input).toFloatArray()))
                    .isEqualTo(-1);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 15, 32, 77})
    void rowsAreReducedAtEveryLength(int length) {
        assertMatchesReference(1e-6, (g, x) -> Normalisations.softmax(g, x.get(0), List.of(1)), random(1, 3, length));
    }

    @Test
    void aKernelPastTheLimitsOfAMethodWorks() {
        assertMatchesReference(
                0,
                (g, x) -> g.map(ElementType.FLOAT32, x.get(0).shape(), index -> {
                    Expr own = x.get(0).at(index);
                    Expr sum = Fold.serial(
                                    List.of(Dim.of(2)),
                                    List.of(own),
                                    (_, total) -> List.of(tree(total.getFirst(), 1, 12)))
                            .getFirst();
                    return sum.add(own);
                }),
                random(1, 5));
    }

    private static Expr tree(Expr x, int node, int depth) {
        return depth == 0 ? x.mul(1.0 / node) : tree(x, 2 * node, depth - 1).add(tree(x, 2 * node + 1, depth - 1));
    }
}
