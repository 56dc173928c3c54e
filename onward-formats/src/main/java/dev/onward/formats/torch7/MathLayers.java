package dev.onward.formats.torch7;

import dev.onward.ElementType;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Activations;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Gathers;
import dev.onward.ops.Indices;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Maths;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Recurrences;
import dev.onward.ops.Reduction;
import dev.onward.ops.Reductions;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;

/** Activations, arithmetic, products, normalisations and reductions. */
final class MathLayers {
    private MathLayers() {}

    static void register(Registry<Call> layers) {
        layers.unary("ReLU", Activations::relu);
        layers.unary("Tanh", Expr::tanh);
        layers.unary("Sigmoid", Activations::sigmoid);
        layers.unary("SoftSign", Activations::softsign);
        layers.unary("LogSigmoid", x -> Activations.softplus(x.neg()).neg());
        layers.unary("Abs", Expr::abs);
        layers.unary("Square", x -> x.mul(x));
        layers.unary("Sqrt", Expr::sqrt);
        layers.unary("Exp", Expr::exp);
        layers.unary("Log", Expr::log);
        layers.add("ReLU6 ClippedReLU", n -> n.map(x -> Activations.relu(x).min(n.real("ceiling", 6))));
        layers.add("Threshold", n -> n.map(x -> x.le(n.real("threshold")).select(x.constant(n.real("val")), x)));
        layers.add("LeakyReLU", n -> n.map(x -> Activations.leakyRelu(x, x.constant(n.real("negval")))));
        layers.add(
                "RReLU",
                n -> n.map(x -> Activations.leakyRelu(x, x.constant((n.real("lower") + n.real("upper")) / 2))));
        layers.add(
                "PReLU",
                n -> n.batched(x -> Elementwise.binary(
                        n.g(), x, Reshapes.alignedAt(n.g(), n.weight("weight"), 1, x.rank()), Activations::leakyRelu)));
        layers.add("ELU", n -> n.map(x -> Activations.elu(x, n.real("alpha", 1))));
        layers.add(
                "HardTanh Clamp", n -> n.map(x -> x.max(n.real("min_val", -1)).min(n.real("max_val", 1))));
        layers.add(
                "SoftPlus",
                n -> n.map(x -> Activations.softplus(x.mul(n.real("beta", 1))).div(n.real("beta", 1))));
        layers.add("Power", n -> n.map(x -> Maths.power(x, x.constant(n.real("pow")))));
        layers.add("MulConstant", n -> n.map(x -> x.mul(n.real("constant_scalar"))));
        layers.add("AddConstant", n -> n.map(x -> x.add(n.real("constant_scalar"))));
        layers.add(
                "Dropout SpatialDropout VolumetricDropout",
                n -> n.flag("v2", false) ? n.x() : n.map(x -> x.mul(1 - n.real("p"))));
        layers.add("Mul CMul", n -> withParameter(n, "weight", Expr::mul));
        layers.add("Add CAdd", n -> withParameter(n, "bias", Expr::add));
        layers.add("CAddTable", n -> n.fold(Expr::add));
        layers.add("CSubTable", n -> n.fold(Expr::sub));
        layers.add("CMulTable", n -> n.fold(Expr::mul));
        layers.add("CDivTable", n -> n.fold(Expr::div));
        layers.add("CMaxTable", n -> n.fold(Expr::max));
        layers.add("CMinTable", n -> n.fold(Expr::min));
        layers.add(
                "Linear LinearNoBias",
                n -> n.batched(0, x -> Recurrences.project(n.g(), x, n.weight("weight"), n.bias())));
        layers.add("MM", n -> MatMuls.matmul(n.g(), n.matrices(0, "transA"), n.matrices(1, "transB")));
        layers.add("LookupTable", MathLayers::embed);
        layers.add("SoftMax SpatialSoftMax", n -> n.batched(x -> Normalisations.softmax(n.g(), x, classes(n, x))));
        layers.add(
                "LogSoftMax SpatialLogSoftMax",
                n -> n.batched(x -> Normalisations.logSoftmax(n.g(), x, classes(n, x))));
        layers.add("BatchNormalization", n -> n.batched(0, x -> batchNorm(n, x)));
        layers.add("SpatialBatchNormalization", n -> n.batched(2, x -> batchNorm(n, x)));
        layers.add("VolumetricBatchNormalization", n -> n.batched(3, x -> batchNorm(n, x)));
        layers.add(
                "InstanceNormalization",
                n -> n.batched(
                        2,
                        x -> Normalisations.perChannel(
                                n.g(),
                                Normalisations.instances(n.g(), x, n.real("eps", 1e-5)),
                                n.weight("weight"),
                                n.weight("bias"))));
        layers.add(
                "SpatialCrossMapLRN",
                n -> n.batched(
                        2,
                        x -> Normalisations.localResponse(
                                n.g(), x, n.positive("size"), n.real("alpha"), n.real("beta"), n.real("k", 1))));
        layers.add(
                "Normalize",
                n -> Normalisations.unitLength(
                        n.g(), n.x(), List.of(n.x().axis(-1)), n.positive("p"), n.real("eps", 1e-10)));
        layers.add("Sum", n -> reduce(n, n.flag("sizeAverage", false) ? Reductions::mean : Reductions::sum));
        layers.add("Mean", n -> reduce(n, Reductions::mean));
        layers.add("Max", n -> reduce(n, Reductions::max));
        layers.add("Min", n -> reduce(n, Reductions::min));
    }

    /** A parameter that does not broadcast has as many elements as one item of the batch. */
    private static Val withParameter(Call n, String name, BinaryOperator<Expr> function) {
        Val x = n.x();
        Val parameter = n.weight(name);
        boolean broadcasts =
                parameter.rank() >= x.rank() - 1 || parameter.count().is(1);
        return Elementwise.binary(
                n.g(),
                x,
                broadcasts ? parameter : Shapes.reshape(n.g(), parameter, Indices.from(x.shape(), 1)),
                function);
    }

    /** An index below 1 fails, as one past the end does. */
    private static Val embed(Call n) {
        n.refuse("maxNorm");
        Val rows = Elementwise.unary(
                n.g(),
                Elementwise.cast(n.g(), n.x(), ElementType.INT64),
                i -> i.lt(1).select(i.constant(Integer.MAX_VALUE), i.sub(1)));
        return Gathers.gather(n.g(), n.g().constant(n.tensor("weight")), rows, 0);
    }

    private static List<Integer> classes(Call n, Val x) {
        return Indices.range(1, n.text("mode", "").endsWith("INSTANCE") ? x.rank() : 2);
    }

    /** Old files keep the inverse of the deviation, with the epsilon inside it. */
    private static Val batchNorm(Call n, Val x) {
        GraphBuilder g = n.g();
        boolean old = !n.has("running_var");
        Val mean = n.weight("running_mean");
        Val variance = old
                ? Elementwise.unary(
                        g,
                        n.weight("running_std"),
                        inverse -> inverse.constant(1).div(inverse.mul(inverse)))
                : n.weight("running_var");
        Val scale = n.has("weight") ? n.weight("weight") : Elementwise.unary(g, mean, value -> value.constant(1));
        Val shift = n.has("bias") ? n.weight("bias") : Elementwise.unary(g, mean, value -> value.constant(0));
        return Normalisations.batch(g, x, scale, shift, mean, variance, old ? 0 : n.real("eps", 1e-5));
    }

    private static Val reduce(Call n, BiFunction<Reduction, Val, Val> function) {
        boolean keeps = n.x().rank() == 1 || !n.flag("squeeze", true);
        return function.apply(
                Reduction.of(n.g(), n.x().shape(), List.of(n.dimension("dimension", "nInputDims")), keeps), n.x());
    }
}
