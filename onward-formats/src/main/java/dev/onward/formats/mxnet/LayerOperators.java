package dev.onward.formats.mxnet;

import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Columns;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Operands;
import dev.onward.ops.Pads;
import dev.onward.ops.Pools;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Recurrences;
import dev.onward.ops.Reduction;
import dev.onward.ops.Reductions;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.TransposedConvolutions;
import dev.onward.ops.Windows;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Products, convolutions, pools and normalisations. */
final class LayerOperators {
    private LayerOperators() {}

    static void register(Registry<Call> ops) {
        ops.add(
                "FullyConnected",
                n -> Recurrences.project(
                        n.g(),
                        n.flag("flatten", true) ? Reshapes.toMatrix(n.g(), n.x(), 1) : n.x(),
                        n.input(1),
                        n.optional(2)));
        ops.add("dot", LayerOperators::dot);
        ops.add("batch_dot", n -> MatMuls.matmul(n.g(), n.matrices(0, "transpose_a"), n.matrices(1, "transpose_b")));
        ops.add("_linalg_gemm2 linalg_gemm2", LayerOperators::gemm);
        ops.add(
                "Convolution Convolution_v1",
                n -> inLayout(
                        n,
                        x -> Convolutions.conv(
                                n.g(), x, filter(n), n.optional(2), window(n), n.positive("num_group", 1))));
        ops.add("Deconvolution", n -> inLayout(n, x -> deconvolve(n, x)));
        ops.add("_contrib_ModulatedDeformableConvolution", LayerOperators::deformed);
        ops.add("Pooling Pooling_v1", n -> inLayout(n, x -> pool(n, x)));
        ops.add("BatchNorm BatchNorm_v1 CuDNNBatchNorm _contrib_SyncBatchNorm", LayerOperators::batchNorm);
        ops.add(
                "InstanceNorm",
                n -> Normalisations.perChannel(
                        n.g(), Normalisations.instances(n.g(), n.x(), n.real("eps", 1e-3)), n.input(1), n.input(2)));
        ops.add("LayerNorm", LayerOperators::layerNorm);
        ops.add("L2Normalization", LayerOperators::unitLength);
        ops.add(
                "LRN",
                n -> Normalisations.localResponse(
                        n.g(),
                        n.x(),
                        n.positive("nsize"),
                        n.real("alpha", 1e-4),
                        n.real("beta", 0.75),
                        n.real("knorm", 2)));
        ops.add("softmax", n -> Normalisations.softmax(n.g(), logits(n), List.of(n.axis("axis", -1))));
        ops.add("log_softmax", n -> Normalisations.logSoftmax(n.g(), logits(n), List.of(n.axis("axis", -1))));
        ops.add(
                "SoftmaxActivation",
                n -> Normalisations.softmax(
                        n.g(),
                        n.x(),
                        List.of(n.x().axis(
                                        n.choice("mode", "instance", "channel").equals("channel") ? 1 : -1))));
        ops.add("SoftmaxOutput Softmax", n -> Normalisations.softmax(n.g(), n.x(), classes(n)));
        ops.add("Dropout", LayerOperators::dropout);
    }

    private static Val dropout(Call n) {
        n.choice("mode", "training");
        return n.x();
    }

    private static Val gemm(Call n) {
        n.choice("axis", "-2");
        Val product = MatMuls.matmul(n.g(), n.matrices(0, "transpose_a"), n.matrices(1, "transpose_b"));
        return Elementwise.unary(n.g(), product, x -> x.mul(n.real("alpha", 1)));
    }

    /** Sums over the last axis of the left and the first of the right, or the other ends if they are transposed. */
    private static Val dot(Call n) {
        GraphBuilder g = n.g();
        Val a = n.flag("transpose_a", false) ? Rearrangements.moveAxis(g, n.x(), 0, n.x().axis(-1)) : n.x();
        Val b = n.flag("transpose_b", false)
                ? Rearrangements.moveAxis(g, n.input(1), n.input(1).axis(-1), 0)
                : n.input(1);
        Val product = MatMuls.matmul(g, a, Reshapes.toMatrix(g, b, 1));
        return ShapeOperators.atLeastVector(
                n,
                Shapes.reshape(
                        g, product, Indices.join(Indices.without(a.shape(), a.axis(-1)), Indices.from(b.shape(), 1))));
    }

    private static boolean isChannelsLast(Call n) {
        return n.choice("layout", "NCHW", "NCW", "NCDHW", "NWC", "NHWC", "NDHWC")
                .endsWith("C");
    }

    private static Val inLayout(Call n, UnaryOperator<Val> layer) {
        return isChannelsLast(n) ? Rearrangements.channelsLast(n.g(), n.x(), layer) : layer.apply(n.x());
    }

    private static Val filter(Call n) {
        return isChannelsLast(n)
                ? Rearrangements.moveAxis(n.g(), n.input(1), n.input(1).axis(-1), 1)
                : n.input(1);
    }

    private static int spatialRank(Call n) {
        Operands.requireRankAtLeast("an input", n.x(), 3);
        return n.x().rank() - 2;
    }

    private static Window window(Call n) {
        long[] pad = n.integers("pad", spatialRank(n), 0);
        return window(n, pad, pad);
    }

    private static Window window(Call n, long[] before, long[] after) {
        int rank = before.length;
        return n.window(
                n.integers("kernel", rank, 0),
                n.integers("stride", rank, 1),
                n.integers("dilate", rank, 1),
                before,
                after);
    }

    private static Val deformed(Call n) {
        return Columns.deformedConv(
                n.g(),
                n.x(),
                n.input(3),
                n.optional(4),
                window(n),
                n.positive("num_group", 1),
                new Columns.Deformation(n.input(1), n.input(2), n.positive("num_deformable_group", 1)));
    }

    private static Val deconvolve(Call n, Val x) {
        int rank = spatialRank(n);
        long[] target = n.integers("target_shape", rank, 0);
        long[] extra = n.integers("adj", rank, 0);
        List<Window.Axis> axes = new ArrayList<>();
        for (Window.Axis axis : window(n).axes()) {
            int i = axes.size();
            Dim before = axis.before();
            Dim after = before.minus(extra[i]);
            if (LongStream.of(target).anyMatch(size -> size != 0)) {
                Dim cut = x.dim(2 + i).minus(1).times(axis.stride()).plus(axis.span() - target[i]);
                before = cut.ceilDiv(2);
                after = cut.minus(before);
            }
            axes.add(Windows.padded(axis, before, after));
        }
        return TransposedConvolutions.apply(
                n.g(), x, filter(n), n.optional(2), new Window(axes), n.positive("num_group", 1));
    }

    private static Val pool(Call n, Val x) {
        GraphBuilder g = n.g();
        String type = n.choice("pool_type", "max", "avg", "sum", "lp");
        if (n.flag("global_pool", false)) {
            Reduction over = Pools.global(g, x);
            return switch (type) {
                case "max" -> Reductions.max(over, x);
                case "avg" -> Reductions.mean(over, x);
                case "sum" -> Reductions.sum(over, x);
                default -> Reductions.norm(over, x, power(n));
            };
        }
        boolean full = n.choice("pooling_convention", "valid", "full").equals("full");
        long[] pad = n.integers("pad", spatialRank(n), 0);
        long[] stride = n.integers("stride", pad.length, 1);
        // Unlike other frameworks, MXNet keeps a last window that starts in the padding.
        Window sliding = window(
                n,
                pad,
                IntStream.range(0, pad.length)
                        .mapToLong(i -> pad[i] + (full ? stride[i] - 1 : 0))
                        .toArray());
        return switch (type) {
            case "max" -> Pools.max(g, x, sliding);
            case "avg" ->
                filledTo(
                        g,
                        Pools.average(g, x, window(n), full, n.flag("count_include_pad", true)),
                        Windows.outputShape(g, x, x.dim(1), sliding));
            case "sum" ->
                Elementwise.unary(
                        g,
                        Pools.average(g, x, sliding, false, true),
                        mean -> mean.mul(Dim.product(sliding.sizes()).to(mean.type())));
            default -> Pools.norm(g, x, sliding, power(n));
        };
    }

    /** MXNet raises the elements themselves to the power, so an odd one gives no norm. */
    private static int power(Call n) {
        return Integer.parseInt(n.choice("p_value", "2"));
    }

    private static Val filledTo(GraphBuilder g, Val x, List<Dim> shape) {
        return x.shape().equals(shape)
                ? x
                : Pads.constant(
                        g,
                        x,
                        Collections.nCopies(x.rank(), Dim.ZERO),
                        Indices.zip(shape, x.shape(), Dim::minus),
                        Expr.of(x.scalar(), 0));
    }

    private static Val batchNorm(Call n) {
        GraphBuilder g = n.g();
        int axis = n.axis("axis", 1);
        Val scale = n.flag("fix_gamma", true) ? Elementwise.unary(g, n.input(1), x -> x.constant(1)) : n.input(1);
        UnaryOperator<Val> norm =
                x -> Normalisations.batch(g, x, scale, n.input(2), n.input(3), n.input(4), n.real("eps", 1e-3));
        return axis == 1
                ? norm.apply(n.x())
                : Rearrangements.moveAxis(g, norm.apply(Rearrangements.moveAxis(g, n.x(), axis, 1)), 1, axis);
    }

    private static Val layerNorm(Call n) {
        int axis = n.axis("axis", -1);
        Val standard = Normalisations.Moments.of(n.g(), n.x(), List.of(axis)).standardise(n.x(), n.real("eps", 1e-5));
        IntFunction<Val> aligned = position -> Reshapes.alignedAt(n.g(), n.input(position), axis, n.x().rank());
        return Normalisations.affine(n.g(), standard, aligned.apply(1), aligned.apply(2));
    }

    private static Val unitLength(Call n) {
        Val x = n.x();
        String mode = n.choice("mode", "instance", "channel", "spatial");
        List<Integer> axes = mode.equals("channel")
                ? List.of(x.axis(1))
                : Indices.range(x.axis(mode.equals("spatial") ? 2 : 1), x.rank());
        return Normalisations.unitLength(n.g(), x, axes, 2, n.real("eps", 1e-10));
    }

    private static Val logits(Call n) {
        n.refuse("use_length");
        Val x = Elementwise.cast(n.g(), n.x(), n.type(n.x().element()));
        return n.has("temperature") ? Elementwise.unary(n.g(), x, logit -> logit.div(n.real("temperature"))) : x;
    }

    private static List<Integer> classes(Call n) {
        if (n.flag("multi_output", false)) {
            return List.of(n.x().axis(1));
        }
        return Indices.range(n.x().axis(n.flag("preserve_shape", false) ? -1 : 1), n.x().rank());
    }
}
