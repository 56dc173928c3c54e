package dev.onward.tests;

import static dev.onward.tests.CpuTargets.assertMatchesReference;
import static dev.onward.tests.Graphs.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Pools;
import dev.onward.ops.Shapes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The CPU's tuned kernels against their definitions, on seeded awkward sizes. */
class CpuTunedKernelsTest {
    private static final double TOLERANCE = 2e-5;

    static IntStream seeds() {
        return IntStream.range(0, Integer.getInteger("onward.test.seeds", 16));
    }

    /** A window, and the shape of an input that it fits. */
    private record Geometry(Window window, List<Long> sizes) {
        static Geometry of(SplittableRandom random, int rank) {
            List<Window.Axis> axes = new ArrayList<>();
            List<Long> sizes = new ArrayList<>();
            for (int i = 0; i < rank; i++) {
                Window.Axis axis = new Window.Axis(
                        random.nextInt(1, rank == 3 ? 3 : 5),
                        random.nextInt(1, 4),
                        random.nextInt(3) == 0 ? 2 : 1,
                        Dim.of(random.nextInt(-1, 4)),
                        Dim.of(random.nextInt(0, 3)));
                axes.add(axis);
                sizes.add(axis.span() + 1L + random.nextInt(i == rank - 1 ? 40 / rank : 4));
            }
            return new Geometry(new Window(axes), sizes);
        }

        long[] input(long batch, long channels) {
            return shape(batch, channels, sizes);
        }

        long[] filters(long outputs, long channels) {
            return shape(
                    outputs, channels, window.sizes().stream().map(Dim::value).toList());
        }

        private static long[] shape(long first, long second, List<Long> rest) {
            return LongStream.concat(LongStream.of(first, second), rest.stream().mapToLong(Long::longValue))
                    .toArray();
        }
    }

    private static Window square(int size, int stride, int padding) {
        return Window.of(Window.Axis.of(size, stride, padding), Window.Axis.of(size, stride, padding));
    }

    /** One of several epilogues, some with a second tensor or with constants for each channel. */
    private static Val finish(GraphBuilder g, Val y, int channelAxis, int channels, int kind) {
        long[] perChannel = new long[y.rank()];
        Arrays.fill(perChannel, 1);
        perChannel[channelAxis] = channels;
        Val other = g.map(
                y.element(),
                y.shape(),
                index -> Axes.flatten(index, y.shape()).mod(7).to(Scalar.F32));
        return switch (kind % 4) {
            case 0 -> y;
            case 1 -> Elementwise.unary(g, y, v -> v.mul(Activations.sigmoid(v)));
            case 2 -> Elementwise.binary(g, y, other, (v, residual) -> Activations.relu(v.add(residual)));
            default ->
                Elementwise.binary(
                        g,
                        y,
                        g.constant(random(kind, perChannel)),
                        (v, slope) -> v.lt(0).select(v.mul(slope), v));
        };
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void convolution(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        Geometry geometry = Geometry.of(random, 1 + seed % 3);
        int groups = random.nextBoolean() ? 1 : random.nextInt(2, 4);
        int channels = random.nextInt(1, random.nextBoolean() ? 4 : 20);
        int outputs = groups * (random.nextInt(4) == 0 ? 16 : random.nextInt(1, 40 / groups));
        boolean constant = random.nextInt(4) > 0;
        Tensor filters = random(1, geometry.filters(outputs, channels));
        Tensor bias = random(2, outputs);
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> {
                    Val w = constant ? g.constant(filters) : x.get(1);
                    Val b = seed % 5 == 0 ? null : constant ? g.constant(bias) : x.get(2);
                    return finish(g, Convolutions.conv(g, x.get(0), w, b, geometry.window, groups), 1, outputs, seed);
                },
                random(3, geometry.input(random.nextInt(1, 3), (long) groups * channels)),
                filters,
                bias);
    }

    /** Pointwise, deep and wide products, and each Winograd form with tiles over every edge. */
    @ParameterizedTest
    @CsvSource({
        "1, 1, 0, 2, 19, 33, 7, 9",
        "1, 2, 0, 1, 530, 70, 5, 3",
        "3, 1, 1, 1, 16, 20, 17, 22",
        "3, 1, 0, 2, 67, 17, 9, 10",
        "3, 1, 2, 1, 17, 70, 5, 9",
        "3, 1, 1, 1, 16, 16, 1, 40",
        "3, 1, 1, 2, 32, 16, 15, 20",
        "3, 2, 1, 1, 48, 67, 15, 16",
        "3, 2, 1, 2, 48, 64, 20, 29",
        "7, 2, 3, 1, 3, 16, 21, 30",
        "6, 2, 2, 2, 3, 19, 8, 7",
        "5, 2, 9, 1, 1, 5, 3, 250",
        "8, 2, -1, 1, 4, 3, 23, 12"
    })
    void squareConvolution(
            int size, int stride, int padding, int batch, int channels, int outputs, int height, int width) {
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> {
                    Val filters = g.constant(random(1, outputs, channels, size, size));
                    Val bias = g.constant(random(2, outputs));
                    return finish(
                            g,
                            Convolutions.conv(g, x.get(0), filters, bias, square(size, stride, padding), 1),
                            1,
                            outputs,
                            width);
                },
                random(3, batch, channels, height, width));
    }

    /** Taps as products of their own, groups by Winograd, groups within a vector, and weights that are read ahead. */
    @ParameterizedTest
    @CsvSource({
        "3, 1, 4, 4, 1, 70, 9, 3, 6",
        "2, 2, 1, 1, 2, 64, 5, 4, 5",
        "3, 1, 1, 1, 2, 16, 16, 12, 13",
        "3, 2, 1, 1, 7, 4, 4, 6, 9",
        "2, 1, 9, 3, 1, 2, 3, 7, 30",
        "3, 1, 1, 1, 1, 64, 80, 6, 5",
        "1, 1, 1, 0, 1, 1024, 70, 3, 3"
    })
    void groupedOrDilatedConvolution(
            int size,
            int stride,
            int dilation,
            int padding,
            int groups,
            int channels,
            int outputs,
            int height,
            int width) {
        Window.Axis axis = new Window.Axis(size, stride, dilation, Dim.of(padding), Dim.of(padding));
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> {
                    Val filters = g.constant(random(1, (long) groups * outputs, channels, size, size));
                    Val bias = g.constant(random(2, (long) groups * outputs));
                    Val y = Convolutions.conv(g, x.get(0), filters, bias, Window.of(axis, axis), groups);
                    return finish(g, y, 1, groups * outputs, width);
                },
                random(3, 1, (long) groups * channels, height, width));
    }

    /** Windows of several parts, with strides that part the pixels or share a factor with the dilation. */
    @ParameterizedTest
    @CsvSource({"7, 1, 1", "15, 1, 1", "9, 2, 3", "3, 6, 1", "3, 4, 2", "2, 7, 3"})
    void wideDepthwiseConvolutionAndMaxPool(int size, int stride, int dilation) {
        Window window = Window.of(
                Window.Axis.of(2, 1, 1), new Window.Axis(size, stride, dilation, Dim.of(size / 2), Dim.of(size - 1)));
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> Elementwise.binary(
                        g,
                        Convolutions.conv(g, x.get(0), g.constant(random(1, 9, 1, 2, size)), null, window, 9),
                        Pools.max(g, x.get(0), window),
                        (sum, largest) -> sum.add(largest.max(-2))),
                random(3, 1, 9, 2, 41));
    }

    @ParameterizedTest
    @CsvSource({"1, 1, 8", "53, 17, 20", "5, 530, 16", "7, 0, 8", "26, 32, 3", "9, 9, 24"})
    void attention(int queries, int keys, int depth) {
        for (int kind = 0; kind < 3; kind++) {
            int mask = kind;
            assertMatchesReference(
                    TOLERANCE,
                    (g, x) -> {
                        Val products = MatMuls.matmul(g, x.get(0), Shapes.transpose(g, x.get(1), List.of(0, 1, 3, 2)));
                        Val scores = g.map(products.element(), products.shape(), i -> {
                            Expr score = products.at(i).mul(3);
                            return switch (mask) {
                                case 0 -> score.add(x.get(1).at(Dim.ZERO, Dim.ZERO, i.get(3), Dim.ZERO));
                                case 1 -> score.mul(x.get(0).at(Dim.ZERO, i.get(1), i.get(2), Dim.ZERO));
                                default ->
                                    i.get(3).lt(i.get(2)).select(score, score.constant(Double.NEGATIVE_INFINITY));
                            };
                        });
                        Val soft = Normalisations.softmax(g, scores, List.of(3));
                        // The first query sees no key under the last mask, which gives NaN unless this removes it.
                        Val weights = depth % 8 == 0
                                ? Elementwise.unary(g, soft, w -> w.isNaN().select(w.constant(0), w))
                                : soft;
                        return MatMuls.matmul(g, weights, x.get(2));
                    },
                    random(1, 1, 2, queries, depth),
                    random(2, 1, 2, keys, depth),
                    random(3, 1, 2, keys, depth + 1));
        }
    }

    @Test
    void aGrowingConcatenationKeepsEveryPart() {
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> {
                    List<Val> parts = new ArrayList<>();
                    Val all = x.getFirst();
                    long channels = 0;
                    for (int outputs : new int[] {16, 8, 24, 5, 16}) {
                        Val filters = g.constant(random(outputs, outputs, Math.max(16, channels), 1, 1));
                        parts.add(Convolutions.conv(g, all, filters, null, square(1, 1, 0), 1));
                        all = Elementwise.unary(g, Shapes.concat(g, parts, 1), Activations::relu);
                        channels += outputs;
                    }
                    return Shapes.concat(g, parts, 1);
                },
                random(1, 1, 16, 3, 5));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void depthwiseConvolutionAndMaxPool(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        Geometry geometry = Geometry.of(random, 1 + seed % 2);
        int channels = random.nextInt(2, 40);
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> {
                    Val input = Shapes.narrow(g, x.get(0), 1, Dim.ZERO, Dim.of(channels));
                    Val filters = g.constant(random(1, geometry.filters(channels, 1)));
                    Val bias = seed % 5 == 0 ? null : g.constant(random(2, channels));
                    return seed % 3 == 0
                            ? Pools.max(g, input, geometry.window)
                            : finish(
                                    g,
                                    Convolutions.conv(g, input, filters, bias, geometry.window, channels),
                                    1,
                                    channels,
                                    seed / 2);
                },
                random(3, geometry.input(random.nextInt(1, 3), channels)));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void matrixProduct(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int rows = seed % 7 == 0 ? 1 : random.nextInt(2, 30);
        int depth = seed % 8 == 1 ? 520 : seed % 8 == 5 ? 0 : random.nextInt(1, 40);
        int columns = random.nextInt(1, 80);
        boolean leftTransposed = random.nextInt(3) == 0;
        boolean rightTransposed = random.nextBoolean();
        boolean batched = random.nextBoolean();
        boolean constant = random.nextBoolean();
        long[] matrix = rightTransposed ? new long[] {columns, depth} : new long[] {depth, columns};
        Tensor right = random(1, batched ? new long[] {2, matrix[0], matrix[1]} : matrix);
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> {
                    Val a = leftTransposed ? Shapes.transpose(g, x.get(0), List.of(0, 2, 1)) : x.get(0);
                    Val b = constant ? g.constant(right) : x.get(1);
                    b = rightTransposed ? Shapes.transpose(g, b, batched ? List.of(0, 2, 1) : List.of(1, 0)) : b;
                    return finish(g, MatMuls.product(g, a, b, seed % 3 == 0 ? null : x.get(2)), 2, columns, seed / 2);
                },
                random(2, 2, leftTransposed ? depth : rows, leftTransposed ? rows : depth),
                right,
                random(3, columns));
    }

    @Test
    void partsOfAConcatenationLeaveEachOtherAlone() {
        assertMatchesReference(
                TOLERANCE,
                (g, x) -> {
                    List<Val> parts = new ArrayList<>();
                    for (int outputs : new int[] {16, 8, 24, 5, 16}) {
                        Val filters = g.constant(random(outputs, outputs, 16, 3, 3));
                        parts.add(Convolutions.conv(g, x.get(0), filters, null, square(3, 1, 1), 1));
                    }
                    return Pools.max(g, Shapes.concat(g, parts, 1), square(2, 2, 0));
                },
                random(1, 1, 16, 6, 10));
    }

    @ParameterizedTest
    @CsvSource({"1, 1", "3, 1", "3, 16"})
    void nanOfEitherSignSurvivesReluAndPooling(int size, int groups) {
        for (int bits : new int[] {0x7fc00000, 0xffc00000}) {
            float[] values = random(1, 16 * 12 * 12).toFloatArray();
            values[0] = Float.intBitsToFloat(bits);
            Graphs.Definition graph = (g, x) -> {
                Val filters = g.constant(random(2, 16, 16 / groups, size, size));
                Val y = Convolutions.conv(g, x.get(0), filters, null, square(size, 1, size / 2), groups);
                return Pools.max(g, Elementwise.unary(g, y, Activations::relu), square(2, 2, 0));
            };
            float[] result = Graphs.run(CpuTargets.threads(2), graph, Tensor.of(values, 1, 16, 12, 12))
                    .toFloatArray();
            assertThat(result[0]).isNaN();
            assertThat(result[result.length - 1]).isFinite();
        }
    }

    @Test
    void halfPrecisionModelsUseTheSameKernels() {
        Tensor filters = random(1, 24, 16, 3, 3).convert(ElementType.FLOAT16);
        assertMatchesReference(
                1e-3,
                (g, x) -> Convolutions.conv(g, x.get(0), g.constant(filters), null, square(3, 1, 1), 1),
                random(2, 1, 16, 9, 9).convert(ElementType.FLOAT16));
    }
}
