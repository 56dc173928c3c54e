package dev.onward.formats.caffe2;

import dev.onward.OnwardException;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Val;
import dev.onward.ops.Activations;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Pools;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Recurrences;
import dev.onward.ops.Reductions;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.TransposedConvolutions;
import dev.onward.ops.Tuples;
import java.util.List;
import java.util.function.BinaryOperator;

/** Products, convolutions, pools and normalisations. */
final class LayerOperators {
    private LayerOperators() {}

    static void register(Registry<Call> ops) {
        ops.add("Conv Conv1D Conv2D Conv3D", LayerOperators::conv);
        ops.add("ConvRelu", n -> Elementwise.unary(n.g(), conv(n), Activations::relu));
        ops.add(
                "ConvTranspose",
                n -> n.inOrder(x -> TransposedConvolutions.apply(
                        n.g(), x, filter(n), n.optional(2), Geometry.transposed(n, x), n.positive("group", 1))));
        ops.add(
                "MaxPool MaxPool1D MaxPool2D MaxPool3D",
                n -> n.inOrder(x -> isGlobal(n)
                        ? Reductions.max(Pools.global(n.g(), x), x)
                        : Pools.max(n.g(), x, Geometry.window(n, x))));
        ops.add(
                "AveragePool AveragePool1D AveragePool2D AveragePool3D",
                n -> average(n, n.flag("count_include_pad", false)));
        ops.add("FC", n -> dense(n, (x, weights) -> Recurrences.project(n.g(), x, weights, n.input(2))));
        ops.add("FCTransposed", n -> dense(n, (x, weights) -> MatMuls.product(n.g(), x, weights, n.input(2))));
        ops.add("MatMul", LayerOperators::matmul);
        ops.add("BatchMatMul", LayerOperators::batchMatmul);
        ops.add("Softmax", n -> Normalisations.softmax(n.g(), n.x(), Indices.range(n.axis("axis", 1), n.x().rank())));
        ops.add(
                "SpatialBN",
                n -> testing(n)
                        .inOrder(x -> Normalisations.batch(
                                n.g(), x, n.input(1), n.input(2), n.input(3), n.input(4), epsilon(n))));
        ops.add("AffineChannel", n -> n.inOrder(x -> affine(n, x)));
        ops.add("InstanceNorm", n -> n.inOrder(x -> affine(n, Normalisations.instances(n.g(), x, epsilon(n)))));
        ops.add(
                "GroupNorm",
                n -> n.inOrder(x -> affine(
                        n,
                        Shapes.reshape(
                                n.g(),
                                Normalisations.instances(
                                        n.g(), Normalisations.inGroups(n.g(), x, n.positive("group", 32)), epsilon(n)),
                                x.shape()))));
        ops.add(
                "LRN",
                n -> n.inOrder(x -> Normalisations.localResponse(
                        n.g(), x, n.positive("size"), n.real("alpha"), n.real("beta"), n.real("bias", 1))));
        ops.add("Normalize", n -> Normalisations.unitNorm(n.g(), n.x(), n.axis("axis", -1), 2));
        ops.add("Dropout", n -> testing(n).x());
    }

    private static Call testing(Call n) {
        if (!n.flag("is_test", false)) {
            throw new OnwardException("expected a net for inference, but found that 'is_test' is not set");
        }
        return n;
    }

    private static double epsilon(Call n) {
        return n.real("epsilon", 1e-5);
    }

    private static Val affine(Call n, Val x) {
        return Normalisations.perChannel(n.g(), x, n.input(1), n.input(2));
    }

    static Val filter(Call n) {
        return n.isChannelsLast()
                ? Rearrangements.moveAxis(n.g(), n.input(1), n.input(1).axis(-1), 1)
                : n.input(1);
    }

    private static Val conv(Call n) {
        return n.inOrder(x ->
                Convolutions.conv(n.g(), x, filter(n), n.optional(2), Geometry.window(n, x), n.positive("group", 1)));
    }

    private static boolean isGlobal(Call n) {
        return n.flag("global_pooling", false);
    }

    static Val average(Call n, boolean countsPadding) {
        return n.inOrder(x -> isGlobal(n)
                ? Reductions.mean(Pools.global(n.g(), x), x)
                : Pools.average(n.g(), x, Geometry.window(n, x), false, countsPadding));
    }

    /** Applies a product to the input and the weights as matrices, and restores the input's leading axes. */
    static Val dense(Call n, BinaryOperator<Val> product) {
        int axis = n.axis("axis", 1);
        Val rows = product.apply(
                Reshapes.toMatrix(n.g(), n.x(), axis),
                Reshapes.toMatrix(n.g(), n.input(1), n.input(1).axis(n.integer("axis_w", 1))));
        return Shapes.reshape(n.g(), rows, Tuples.appended(n.x().shape().subList(0, axis), rows.dim(1)));
    }

    private static Val matmul(Call n) {
        Call flat = n.withInputs(List.of(
                Reshapes.toMatrix(n.g(), n.x(), n.integer("axis_a", 1)),
                Reshapes.toMatrix(n.g(), n.input(1), n.integer("axis_b", 1))));
        return batchMatmul(flat);
    }

    private static Val batchMatmul(Call n) {
        return MatMuls.matmul(n.g(), n.matrices(0, "trans_a"), n.matrices(1, "trans_b"));
    }
}
