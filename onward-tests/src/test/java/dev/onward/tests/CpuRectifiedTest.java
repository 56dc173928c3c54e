package dev.onward.tests;

import static dev.onward.tests.CpuTargets.assertMatchesReference;
import static dev.onward.tests.Graphs.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Model;
import dev.onward.PlanStep;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Pools;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What the CPU makes of networks with ReLUs: products that skip zeros, and chains that run as one launch. */
class CpuRectifiedTest {
    private static final double TOLERANCE = 2e-5;

    static IntStream seeds() {
        return IntStream.range(0, Integer.getInteger("onward.test.seeds", 12));
    }

    private static Window square(int size, int stride) {
        Window.Axis axis = Window.Axis.of(size, stride, size / 2);
        return Window.of(axis, axis);
    }

    private static Val conv(GraphBuilder g, Val x, int channels, int outputs, Window window, int groups) {
        long[] shape = {
            outputs, channels / groups, window.axis(0).size(), window.axis(1).size()
        };
        return Convolutions.conv(
                g, x, g.constant(random(outputs, shape)), g.constant(random(2, outputs)), window, groups);
    }

    private static Val relu(GraphBuilder g, Val x) {
        return Elementwise.unary(g, x, Activations::relu);
    }

    private static Val clip(GraphBuilder g, Val x) {
        return Elementwise.unary(g, x, value -> value.max(0).min(2));
    }

    /** Chunks and panels that end early, several levels of the depth, taps, and rows from dense to empty. */
    @ParameterizedTest
    @CsvSource({
        "1, 1, 48, 96, 4, 0",
        "1, 1, 97, 103, 4, 0",
        "1, 2, 130, 200, 8, -0.97",
        "1, 1, 800, 96, 4, 1",
        "3, 1, 50, 128, 4, 0",
        "2, 2, 64, 96, 7, -2"
    })
    void zerosAreSkipped(int size, int stride, int channels, int outputs, int side, double shift) {
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> {
                    Val rectified = Elementwise.unary(g, x.get(0), value -> Activations.relu(value.add(shift)));
                    return conv(g, rectified, channels, outputs, square(size, stride), 1);
                },
                random(3, 2, channels, side, side + 1));
    }

    @Test
    void aNanIsNotSkippedAndNorIsAZeroThatMeetsAnInfinity() {
        float[] pixels = new float[64 * 40];
        Arrays.fill(pixels, -1);
        pixels[63 * 40] = Float.NaN;
        for (float weight : new float[] {1, Float.POSITIVE_INFINITY}) {
            float[] weights = new float[128 * 64];
            weights[5] = weight;
            Graphs.Definition graph = (g, x) -> Convolutions.conv(
                    g, relu(g, x.get(0)), g.constant(Tensor.of(weights, 128, 64, 1, 1)), null, square(1, 1), 1);
            float[] result = Graphs.run(CpuTargets.threads(2), graph, Tensor.of(pixels, 1, 64, 1, 40))
                    .toFloatArray();
            assertThat(new float[] {result[0], result[1], result[40], result[41]})
                    .containsExactly(Float.NaN, 0 * weight, Float.NaN, 0);
        }
    }

    /** Each kind of chain, with windows that overlap, leave gaps or lie in the padding. */
    @ParameterizedTest
    @MethodSource("seeds")
    void chain(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        Window.Axis[] axes = new Window.Axis[2];
        Arrays.setAll(
                axes,
                _ -> new Window.Axis(
                        random.nextInt(1, 5),
                        random.nextInt(1, 4),
                        random.nextInt(1, 3),
                        Dim.of(random.nextInt(-1, 5)),
                        Dim.of(random.nextInt(0, 4))));
        Window window = Window.of(axes);
        int channels = random.nextInt(1, 12);
        int wide = seed % 4 == 1 ? channels + 1 : random.nextInt(2, 70);
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> {
                    Val y = seed % 4 == 1
                            ? x.get(0)
                            : clip(g, conv(g, x.get(0), channels, wide, square(seed % 4 == 2 ? 3 : 1, 1), 1));
                    y = seed % 3 == 0
                            ? Elementwise.unary(g, Pools.max(g, y, window), value -> value.max(-1))
                            : relu(g, conv(g, y, wide, wide, window, wide));
                    return seed % 4 == 3 ? y : conv(g, y, wide, 5 + 4 * seed, square(1, 1), 1);
                },
                random(
                        3,
                        random.nextInt(1, 3),
                        seed % 4 == 1 ? wide : channels,
                        axes[0].span() + 10L + random.nextInt(8),
                        axes[1].span() + 1L + random.nextInt(4)));
    }

    private static Val invertedResidual(GraphBuilder g, Val x, int channels, int wide) {
        Val expanded = clip(g, conv(g, x, channels, wide, square(1, 1), 1));
        Val filtered = clip(g, conv(g, expanded, wide, wide, square(3, 1), wide));
        return Elementwise.binary(
                g, conv(g, filtered, wide, channels, square(1, 1), 1), x, (sum, skip) -> sum.add(skip));
    }

    /** Too large for the interpreter: many bands that share lines, slices of channels, and heavy weights. */
    @ParameterizedTest
    @CsvSource({"1, 16, 96, 50, 90", "3, 24, 150, 31, 40", "1, 96, 580, 9, 7", "2, 130, 1100, 5, 5"})
    void aChainIsOneLaunchWithTheResultsOfThree(int batch, int channels, int wide, int height, int width) {
        Graphs.Definition graph = (g, x) -> invertedResidual(g, x.get(0), channels, wide);
        Tensor input = random(3, batch, channels, height, width);
        Tensor other = random(4, batch, channels, height, width);
        Tensor apart =
                CpuTargets.unchecked(() -> Graphs.run(CpuTargets.threads(1).withPasses(false), graph, input));
        for (int threads : new int[] {1, 2, 7}) {
            try (Model model = CpuTargets.unchecked(() -> Graphs.compile(CpuTargets.threads(threads), graph, input))) {
                model.run(other);
                assertThat(model.run(input).tensor(0)).isEqualTo(apart);
                assertThat(model.plan().stream().map(PlanStep::work).filter(work -> work.contains("Conv")))
                        .hasSize(1);
            }
        }
    }

    @Test
    void aValueThatIsNeededElsewhereEndsAChain() {
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> {
                    Val first = relu(g, conv(g, x.get(0), 8, 24, square(1, 1), 1));
                    Val second = Elementwise.binary(
                            g, conv(g, first, 24, 24, square(3, 1), 24), first, (sum, skip) -> sum.add(skip));
                    return Elementwise.binary(
                            g, conv(g, second, 24, 24, square(1, 1), 1), second, (sum, skip) -> sum.mul(skip));
                },
                random(3, 1, 8, 6, 5));
    }

    @Test
    void aChainTakesAnEmptyBatch() {
        Graphs.Definition graph = (g, x) -> invertedResidual(g, x.get(0), 8, 24);
        try (Model model = Graphs.compile(CpuTargets.threads(2).withFixedSizes(false), graph, random(1, 2, 8, 6, 5))) {
            assertThat(model.run(random(1, 0, 8, 6, 5)).tensor(0).shape()).containsExactly(0, 8, 6, 5);
        }
    }
}
