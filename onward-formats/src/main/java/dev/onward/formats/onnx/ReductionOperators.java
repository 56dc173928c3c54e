package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Maths;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Reduction;
import dev.onward.ops.Reductions;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import java.util.ArrayList;
import java.util.List;

/** Reductions, and the normalisations that are built on them. */
final class ReductionOperators {
    private ReductionOperators() {}

    static void register(Operators ops) {
        ops.add("ReduceSum", 1, n -> Reductions.sum(over(n), n.input(0)));
        ops.add("ReduceMean", 1, n -> Reductions.mean(over(n), n.input(0)));
        ops.add("ReduceProd", 1, n -> Reductions.product(over(n), n.input(0)));
        ops.add("ReduceMax", 1, n -> Reductions.max(over(n), n.input(0)));
        ops.add("ReduceMin", 1, n -> Reductions.min(over(n), n.input(0)));
        ops.add("ReduceL1", 1, n -> Reductions.norm(over(n), n.input(0), 1));
        ops.add("ReduceL2", 1, n -> Reductions.norm(over(n), n.input(0), 2));
        ops.add("ReduceSumSquare", 1, n -> Reductions.sum(over(n), n.input(0), x -> x.mul(x), sum -> sum));
        ops.add("ReduceLogSum", 1, n -> Reductions.sum(over(n), n.input(0), x -> x, s -> Maths.inFloats(s, Expr::log)));
        ops.add("ReduceLogSumExp", 1, n -> Reductions.logSumExp(over(n), n.input(0)));
        ops.add("ArgMax", 1, n -> argExtreme(n, true));
        ops.add("ArgMin", 1, n -> argExtreme(n, false));
        ops.add("Softmax", 1, n -> Normalisations.softmax(n.g(), n.input(0), trailing(n, 1)));
        ops.add("Softmax", 13, n -> Normalisations.softmax(n.g(), n.input(0), List.of(n.axis(-1))));
        ops.add("LogSoftmax", 1, n -> Normalisations.logSoftmax(n.g(), n.input(0), trailing(n, 1)));
        ops.add("LogSoftmax", 13, n -> Normalisations.logSoftmax(n.g(), n.input(0), List.of(n.axis(-1))));
        ops.add("Hardmax", 1, ReductionOperators::hardmaxOfMatrix);
        ops.add("Hardmax", 13, n -> Normalisations.hardmax(n.g(), n.input(0), n.axis(-1)));
        ops.addMany("BatchNormalization", 1, ReductionOperators::batchNorm);
        ops.addMany("LayerNormalization", 1, ReductionOperators::layerNorm);
        ops.add("RMSNormalization", 23, ReductionOperators::rmsNorm);
        ops.add("InstanceNormalization", 1, ReductionOperators::instanceNorm);
        ops.add("GroupNormalization", 18, ReductionOperators::groupNorm);
        ops.add("MeanVarianceNormalization", 9, ReductionOperators::meanVarianceNorm);
        ops.add("LpNormalization", 1, n -> Normalisations.unitNorm(n.g(), n.input(0), n.axis(-1), n.positive("p", 2)));
        ops.add("LRN", 1, ReductionOperators::localResponseNorm);
    }

    private static Reduction over(NodeContext n) {
        Val x = n.input(0);
        long[] given = n.axes(1);
        List<Integer> axes = given != null && given.length > 0
                ? Indices.axes(given, x.rank())
                : Indices.range(0, n.flag("noop_with_empty_axes", false) ? 0 : x.rank());
        return Reduction.of(n.g(), x.shape(), axes, n.flag("keepdims", true));
    }

    /** The axes from the node's own to the last. */
    private static List<Integer> trailing(NodeContext n, int absent) {
        return Indices.range(n.axis(absent), n.input(0).rank());
    }

    private static float epsilon(NodeContext n) {
        return n.real("epsilon", 1e-5f);
    }

    private static Val argExtreme(NodeContext n, boolean largest) {
        Val found = Reductions.argExtreme(n.g(), n.input(0), n.axis(0), largest, n.flag("select_last_index", false));
        return n.flag("keepdims", true) ? Reshapes.unsqueeze(n.g(), found, List.of(n.axis(0))) : found;
    }

    private static Val hardmaxOfMatrix(NodeContext n) {
        Val matrix = Reshapes.toMatrix(n.g(), n.input(0), n.axis(1));
        return Shapes.reshape(
                n.g(), Normalisations.hardmax(n.g(), matrix, 1), n.input(0).shape());
    }

    private static List<Val> batchNorm(NodeContext n) {
        GraphBuilder g = n.g();
        Val given = n.input(0);
        // A vector is a batch of one channel.
        Val x = given.rank() == 1 ? Reshapes.unsqueeze(g, given, List.of(1)) : given;
        List<Val> statistics = List.of(n.input(3), n.input(4));
        List<Val> outputs = new ArrayList<>();
        if (n.opset() >= 14 ? n.flag("training_mode", false) : n.wants(1)) {
            List<Integer> axes = Indices.inserted(Indices.range(1 + n.input(3).rank(), x.rank()), 0, 0);
            Normalisations.Moments moments = Normalisations.Moments.of(g, x, axes);
            List<Val> current = Indices.zip(
                    List.of(moments.mean(), moments.variance()),
                    statistics,
                    (own, old) -> Elementwise.cast(g, Reshapes.squeeze(g, own, axes), old.element()));
            double momentum = n.real("momentum", 0.9f);
            outputs.addAll(Indices.zip(
                    statistics,
                    current,
                    (old, own) -> Elementwise.binary(
                            g, old, own, (a, b) -> a.mul(momentum).add(b.mul(1 - momentum)))));
            outputs.addAll(current);
            statistics = current;
        }
        Val y = Normalisations.batch(g, x, n.input(1), n.input(2), statistics.get(0), statistics.get(1), epsilon(n));
        return Indices.inserted(outputs, 0, Shapes.reshape(g, y, given.shape()));
    }

    /** ONNX Runtime's optimiser wrote this operator before opset 17 defined it. */
    private static List<Val> layerNorm(NodeContext n) {
        GraphBuilder g = n.g();
        Normalisations.Moments moments = Normalisations.Moments.of(g, n.input(0), trailing(n, -1));
        Val y = Normalisations.affine(g, moments.standardise(n.input(0), epsilon(n)), n.input(1), n.optional(2));
        ElementType stash = n.type("stash_type", ElementType.FLOAT32);
        return n.outputCount() == 1
                ? List.of(y)
                : List.of(
                        y,
                        Elementwise.cast(g, moments.mean(), stash),
                        Elementwise.cast(g, moments.inverseDeviation(epsilon(n)), stash));
    }

    private static Val rmsNorm(NodeContext n) {
        Val normal = Normalisations.rootMeanSquare(n.g(), n.input(0), trailing(n, -1), epsilon(n));
        return Normalisations.affine(
                n.g(), Elementwise.cast(n.g(), normal, n.input(1).element()), n.input(1), null);
    }

    private static Val instanceNorm(NodeContext n) {
        Val normal = Normalisations.instances(n.g(), n.input(0), epsilon(n));
        return Normalisations.perChannel(n.g(), normal, n.input(1, 1), n.input(2, 1));
    }

    /** The scale and bias were one for each group until opset 21, and are one for each channel since. */
    private static Val groupNorm(NodeContext n) {
        GraphBuilder g = n.g();
        Val x = n.input(0);
        Val normal = Normalisations.instances(g, Normalisations.inGroups(g, x, n.positive("num_groups")), epsilon(n));
        return n.opset() < 21
                ? Shapes.reshape(g, Normalisations.perChannel(g, normal, n.input(1, 1), n.input(2, 1)), x.shape())
                : Normalisations.perChannel(g, Shapes.reshape(g, normal, x.shape()), n.input(1, 1), n.input(2, 1));
    }

    private static Val meanVarianceNorm(NodeContext n) {
        Val x = n.input(0);
        List<Integer> axes = Indices.axes(n.has("axes") ? n.integers("axes") : new long[] {0, 2, 3}, x.rank());
        Normalisations.Moments moments = Normalisations.Moments.of(n.g(), x, axes);
        return Elementwise.apply(
                n.g(),
                x.element(),
                List.of(x, moments.mean(), moments.variance()),
                v -> v.get(0).sub(v.get(1)).div(v.get(2).sqrt().add(1e-9)));
    }

    private static Val localResponseNorm(NodeContext n) {
        return Normalisations.localResponse(
                n.g(),
                n.input(0),
                n.positive("size"),
                n.real("alpha", 1e-4f),
                n.real("beta", 0.75f),
                n.real("bias", 1));
    }
}
