package dev.onward.tests;

import static dev.onward.tests.CudaProductsTest.assertMatchesCpu;
import static dev.onward.tests.CudaProductsTest.pick;
import static dev.onward.tests.Graphs.random;

import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Shapes;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Layers that the GPU runs together, against the CPU, on seeded awkward sizes. */
class CudaJointsTest {
    private static final List<UnaryOperator<Expr>> ACTIVATIONS =
            List.of(Activations::relu, x -> x.mul(Activations.sigmoid(x)), Activations::gelu, Activations::geluTanh);

    static IntStream seeds() {
        return IntStream.range(0, 28);
    }

    /** Weights that keep the size of their input. */
    private static Val weights(GraphBuilder g, long fanIn, long... shape) {
        Val uniform = g.constant(random(Arrays.hashCode(shape), shape));
        return Elementwise.unary(g, uniform, w -> w.mul(Math.sqrt(3.0 / fanIn)));
    }

    private static Val conv(GraphBuilder g, Val x, int channels, int outputs, Window window, int groups) {
        long[] shape = new long[2 + window.rank()];
        Arrays.setAll(
                shape,
                axis -> axis == 0
                        ? outputs
                        : axis == 1 ? channels / groups : window.axis(axis - 2).size());
        Val filter = weights(g, Sizes.count(shape) / outputs, shape);
        return Convolutions.conv(g, x, filter, g.constant(random(channels, outputs)), window, groups);
    }

    private static Val conv(GraphBuilder g, Val x, int channels, int outputs, int size, int stride) {
        Window.Axis axis = Window.Axis.of(size, stride, size / 2);
        return conv(g, x, channels, outputs, Window.of(axis, axis), 1);
    }

    private static Val linear(GraphBuilder g, Val x, int depth, int columns) {
        return MatMuls.product(g, x, weights(g, depth, depth, columns), g.constant(random(depth, columns)));
    }

    private static Val add(GraphBuilder g, Val a, Val b) {
        return Elementwise.binary(g, a, b, Expr::add);
    }

    /** Shortcuts as more depth, residuals in place, and the next block's first layer from registers. */
    @ParameterizedTest
    @MethodSource("seeds")
    void residualBlocks(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int channels = pick(random, 8, 24, 64, 100);
        int narrow = pick(random, 16, 32, 64);
        int wide = pick(random, 64, 96, 128, 256, 200);
        int stride = pick(random, 1, 2);
        int side = stride * pick(random, 7, 59) - random.nextInt(2);
        assertMatchesCpu(
                seed,
                (g, x) -> {
                    Val y = x.getFirst();
                    for (int block = 0; block < 3; block++) {
                        Val inner = Elementwise.unary(
                                g, conv(g, y, block == 0 ? channels : wide, narrow, 1, 1), Activations::relu);
                        inner = conv(g, conv(g, inner, narrow, narrow, 3, block == 0 ? stride : 1), narrow, wide, 1, 1);
                        Val shortcut = block == 0 ? conv(g, y, channels, wide, 1, stride) : y;
                        y = Elementwise.unary(g, add(g, inner, shortcut), Activations::relu);
                    }
                    return y;
                },
                random(1, 2, channels, side, side + 4));
    }

    /** Siblings that write to different places, after a layer whose result is never stored. */
    @ParameterizedTest
    @MethodSource("seeds")
    void siblings(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int wide = pick(random, 64, 128, 72);
        int first = pick(random, 32, 64, 20);
        int second = pick(random, 32, 64, 44);
        int size = pick(random, 1, 1, 1, 3);
        UnaryOperator<Expr> activation = ACTIVATIONS.get(random.nextInt(ACTIVATIONS.size()));
        assertMatchesCpu(
                seed,
                (g, x) -> {
                    Val y = Elementwise.unary(g, conv(g, x.getFirst(), 16, wide, 3, 1), activation);
                    Val deep = Elementwise.unary(g, conv(g, y, wide, first, size, 1), activation);
                    Val inner = Elementwise.unary(g, conv(g, deep, first, 32, 1, 1), activation);
                    deep = add(g, deep, Elementwise.unary(g, conv(g, inner, 32, first, 3, 1), activation));
                    Val skip = Elementwise.unary(g, conv(g, y, wide, second, size, 1), activation);
                    return conv(g, Shapes.concat(g, List.of(deep, skip), 1), first + second, 24, 1, 1);
                },
                random(1, 1, 16, pick(random, 9, 83), 77));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void depthwise(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int channels = pick(random, 8, 16, 24, 40, 160, 12, 200);
        int wide = pick(random, 32, 96, 144, 58, 7);
        int size = pick(random, 3, 3, 5, 7, 2);
        Window.Axis axis = new Window.Axis(
                size, pick(random, 1, 1, 2), pick(random, 1, 1, 1, 2), Dim.of(pick(random, size / 2, 0)), Dim.of(size));
        Window.Axis point = Window.Axis.of(1, 1, 0);
        boolean line = random.nextInt(5) == 0;
        boolean leaks = random.nextBoolean();
        Tensor input = line ? random(1, 2, channels, 301) : random(1, 2, channels, pick(random, 7, 14, 37), 29);
        assertMatchesCpu(
                seed,
                (g, x) -> {
                    Val slopes = g.constant(random(5, wide));
                    UnaryOperator<Val> activate = y -> g.map(
                            y.element(),
                            y.shape(),
                            i -> leaks
                                    ? Activations.leakyRelu(y.at(i), slopes.at(i.get(1)))
                                    : y.at(i).max(0).min(6));
                    Val y = conv(g, x.getFirst(), channels, wide, line ? Window.of(point) : Window.of(point, point), 1);
                    return activate.apply(conv(
                            g, activate.apply(y), wide, wide, line ? Window.of(axis) : Window.of(axis, axis), wide));
                },
                input);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void narrowGroups(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int groups = pick(random, 2, 6, 13, 32);
        int channels = groups * pick(random, 2, 4, 8, 24, 32);
        int outputs = random.nextBoolean() ? channels : groups * pick(random, 1, 4, 64);
        Window.Axis axis = Window.Axis.of(pick(random, 1, 3, 3), pick(random, 1, 2), pick(random, 0, 1));
        assertMatchesCpu(
                seed,
                (g, x) -> conv(g, x.getFirst(), channels, outputs, Window.of(axis, axis), groups),
                random(1, 2, channels, 15, 28));
    }

    /** Layer and RMS norms before and after residuals, with the rows transposed around a product. */
    @ParameterizedTest
    @MethodSource("seeds")
    void normsBetweenProducts(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int width = pick(random, 32, 96, 384, 768, 40);
        boolean centres = random.nextInt(3) > 0;
        boolean normalisesResidual = random.nextBoolean();
        assertMatchesCpu(
                seed,
                (g, x) -> {
                    Val y = linear(g, x.getFirst(), 24, width);
                    for (int block = 0; block < 2; block++) {
                        Val unit = centres
                                ? Normalisations.Moments.of(g, y, List.of(2)).standardise(y, 1e-12)
                                : Normalisations.rootMeanSquare(g, y, List.of(2), 1e-6);
                        Val normal = Normalisations.affine(
                                g, unit, g.constant(random(6, width)), centres ? g.constant(random(7, width)) : null);
                        Val inner = Elementwise.unary(g, linear(g, normal, width, 256), Activations::gelu);
                        Val across = linear(g, Shapes.transpose(g, inner, List.of(1, 0, 2)), 256, width);
                        y = add(g, Shapes.transpose(g, across, List.of(1, 0, 2)), normalisesResidual ? normal : y);
                    }
                    return y;
                },
                random(1, pick(random, 1, 3), pick(random, 1, 128, 197, 2100), 24));
    }
}
