package dev.onward.tests;

import static dev.onward.tests.Graphs.random;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Port;
import dev.onward.Precision;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Attentions;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Shapes;
import dev.onward.source.SourceModel;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The GPU's two templates against the CPU, on seeded awkward sizes and in every precision. On a Hopper, images of a fixed
 * size run its own template, and others the portable one.
 */
class CudaProductsTest {
    private static final List<Precision> PRECISIONS = List.of(
            Precision.FP16,
            Precision.FP32,
            Precision.FP16,
            Precision.BF16,
            Precision.FP16,
            Precision.TF32,
            Precision.FP16);

    static IntStream seeds() {
        return IntStream.range(0, 70);
    }

    static int pick(SplittableRandom random, int... choices) {
        return choices[random.nextInt(choices.length)];
    }

    static void assertMatchesCpu(int seed, Graphs.Definition graph, Tensor... inputs) {
        Precision precision = PRECISIONS.get(seed % PRECISIONS.size());
        LoadOptions options = Devices.on(Device.cuda(0)).withPrecision(precision);
        double tolerance = precision == Precision.FP32 ? 2e-5 : precision == Precision.BF16 ? 2e-2 : 2.5e-3;
        Tensor expected = Graphs.run(LoadOptions.on(Device.cpu()), graph, inputs);
        Graphs.assertClose(Graphs.run(options, graph, inputs), expected, tolerance);
        Graphs.assertClose(Graphs.run(options.withFixedSizes(false), graph, inputs), expected, tolerance);
        if (inputs[0].shape().length > 3) {
            Graphs.assertClose(withFreeBatch(options, graph, inputs[0]), expected, tolerance);
        }
    }

    /** Runs the plan for any number of images, which a first call with another number leaves to all later ones. */
    private static Tensor withFreeBatch(LoadOptions options, Graphs.Definition graph, Tensor images) {
        long[] shape = images.shape().clone();
        shape[0] = -1;
        SourceModel source = SourceModel.of(
                List.of(Port.tensor("x", images.type(), shape)),
                List.of(new Port("y", Port.Kind.TENSOR, false, null, null)),
                (g, x) -> List.of(graph.apply(g, x)));
        try (Model model = Model.compile(source, options)) {
            shape[0] = 0;
            model.run(random(0, shape));
            return model.run(images).tensor(0);
        }
    }

    /** One of the epilogues, then perhaps a place between neighbours that an overrun would spoil. */
    private static Val finish(GraphBuilder g, Val y, int axis, int kind) {
        Val sentinel = g.map(
                y.element(), y.shape(), index -> index.get(axis).to(y.scalar()).mul(0.01));
        Val slopes = Val.constant(random(9, y.dim(axis).value()));
        Val result = switch (kind % 4) {
            case 0 -> y;
            case 1 -> Elementwise.unary(g, Elementwise.binary(g, y, sentinel, Expr::add), Activations::relu);
            case 2 -> Elementwise.unary(g, y, value -> value.max(-2).mul(Activations.sigmoid(value)));
            default ->
                g.map(y.element(), y.shape(), i -> y.at(i).lt(0).select(y.at(i).mul(slopes.at(i.get(axis))), y.at(i)));
        };
        return kind < 4
                ? result
                : Elementwise.unary(g, Shapes.concat(g, List.of(sentinel, result, sentinel), axis), Expr::neg);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void convolutions(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int rank = pick(random, 1, 2, 2, 2, 2, 2, 2, 3);
        int groups = pick(random, 1, 1, 1, 1, 1, 2, 3);
        int depth = pick(random, 1, 3, 3, 8, 12, 16, 24, 64, 72, 256);
        int outputs = groups * pick(random, 4, 7, 8, 24, 32, 64, 100, 255, 384);
        List<Window.Axis> axes = new ArrayList<>();
        long[] input = new long[rank + 2];
        long[] filter = new long[rank + 2];
        input[0] = pick(random, 1, 1, 2, 5);
        input[1] = (long) groups * depth;
        filter[0] = outputs;
        filter[1] = depth;
        int stride = pick(random, 1, 1, 2);
        int largest = pick(random, 1, 3, 3, rank == 3 ? 2 : 5);
        for (int axis = 0; axis < rank; axis++) {
            int size = pick(random, largest, largest, largest, Math.max(1, largest - 1));
            int dilation = pick(random, 1, 1, 1, 2);
            int before = pick(random, size / 2, size / 2, 0);
            axes.add(new Window.Axis(
                    size,
                    pick(random, stride, stride, stride, 3),
                    dilation,
                    Dim.of(before),
                    Dim.of(pick(random, before, before, 0, size / 2))));
            input[axis + 2] = (size - 1L) * dilation
                    + (rank == 3 ? pick(random, 1, 4) : pick(random, 1, 7, 14, 29, depth > 64 ? 9 : 75));
            filter[axis + 2] = size;
        }
        int kind = random.nextInt(8);
        assertMatchesCpu(
                seed,
                (g, x) -> {
                    Val bias = kind == 2 ? null : g.constant(random(2, outputs));
                    return finish(
                            g,
                            Convolutions.conv(
                                    g, x.get(0), g.constant(random(1, filter)), bias, new Window(axes), groups),
                            1,
                            kind);
                },
                random(3, input));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void matrixProducts(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int batch = pick(random, 1, 3);
        int rows = pick(random, 1, 5, 64, 197, 3000);
        int depth = pick(random, 1, 7, 16, 64, 197, rows > 1000 ? 40 : 1536);
        int columns = pick(random, 1, 10, 64, 130, 768);
        int form = random.nextInt(5);
        int kind = random.nextInt(8);
        Tensor right = switch (form) {
            case 0, 1, 2 -> random(1, depth, columns);
            case 3 -> random(1, 1, depth, columns);
            default -> random(1, columns, batch, depth);
        };
        assertMatchesCpu(
                seed,
                (g, x) -> {
                    Val b = form < 2
                            ? g.constant(right)
                            : form < 4 ? x.get(1) : Shapes.transpose(g, x.get(1), List.of(1, 2, 0));
                    Val product = MatMuls.matmul(g, Shapes.transpose(g, x.get(0), List.of(1, 0, 2)), b);
                    return form < 2 ? finish(g, product, 2, kind) : Elementwise.unary(g, product, Activations::relu);
                },
                random(2, rows, batch, depth),
                right);
    }

    /** Where fp32 is multiplied in parts, that must neither cost accuracy nor turn an infinity into NaN. */
    @ParameterizedTest
    @ValueSource(floats = {0, 1, Float.NEGATIVE_INFINITY})
    void fp32KeepsItsAccuracyAndItsSpecialValues(float weight) {
        float[] left = random(1, 200, 2048).toFloatArray();
        left[5] = Float.POSITIVE_INFINITY;
        left[2048 * 70] = Float.NaN;
        float[] right = random(2, 2048, 96).toFloatArray();
        right[5 * 96 + 3] = weight;
        Graphs.Definition product = (g, x) -> MatMuls.matmul(
                g,
                x.getFirst(),
                Elementwise.cast(
                        g, g.constant(Tensor.of(right, 2048, 96)), x.getFirst().element()));
        Tensor input = Tensor.of(left, 200, 2048);
        Tensor found = Graphs.run(Devices.on(Device.cuda(0)), product, input);
        Tensor exact = Graphs.run(LoadOptions.on(Device.cpu()), product, input.convert(ElementType.FLOAT64));
        Graphs.assertClose(found, exact.convert(ElementType.FLOAT32), 2e-6);
    }

    /** Projections that are joined, then each spelling of attention, with masks that hide some or all keys. */
    @ParameterizedTest
    @MethodSource("seeds")
    void attention(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int batch = pick(random, 1, 2);
        int heads = pick(random, 1, 3);
        int length = pick(random, 1, 17, 64, 130, 197);
        int depth = pick(random, 8, 24, 32, 64, 80, 128, 20);
        int kind = random.nextInt(5);
        boolean flat = random.nextInt(4) == 0;
        assertMatchesCpu(
                seed,
                (g, x) -> {
                    List<Val> parts = new ArrayList<>();
                    for (int part = 0; part < 3; part++) {
                        Val projected = MatMuls.matmul(g, x.get(0), g.constant(random(part, 4, (long) heads * depth)));
                        Val split = Attentions.splitHeads(g, projected, Dim.of(heads));
                        parts.add(
                                flat
                                        ? Shapes.reshape(
                                                g,
                                                split,
                                                List.of(split.dim(0).times(heads), split.dim(2), split.dim(3)))
                                        : split);
                    }
                    Val keys = Shapes.transpose(g, parts.get(1), flat ? List.of(0, 2, 1) : List.of(0, 1, 3, 2));
                    Val products = MatMuls.matmul(g, parts.get(0), keys);
                    int last = products.rank() - 1;
                    Val scores = g.map(products.element(), products.shape(), i -> {
                        Expr score = products.at(i).div(4);
                        Expr mark = x.get(0).at(Dim.ZERO, i.get(last), Dim.ZERO);
                        return switch (kind) {
                            case 0 -> score;
                            case 1 -> score.add(mark.gt(0.5).select(mark.constant(-Float.MAX_VALUE), mark));
                            default ->
                                i.get(last)
                                        .lt(i.get(last - 1).plus(kind == 2 ? 1 : -1))
                                        .select(score, score.constant(Double.NEGATIVE_INFINITY));
                        };
                    });
                    Val soft = Normalisations.softmax(g, scores, List.of(last));
                    Val weights = kind < 4
                            ? soft
                            : Elementwise.unary(g, soft, w -> w.isNaN().select(w.constant(0), w));
                    return MatMuls.matmul(g, weights, parts.get(2));
                },
                random(4, batch, length, 4));
    }
}
