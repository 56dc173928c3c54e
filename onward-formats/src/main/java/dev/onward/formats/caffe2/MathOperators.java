package dev.onward.formats.caffe2;

import dev.onward.OnwardException;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Val;
import dev.onward.ops.Activations;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Maths;
import dev.onward.ops.Reduction;
import dev.onward.ops.Reductions;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Sorts;
import java.util.List;
import java.util.function.BinaryOperator;

/** Arithmetic, activations and reductions. */
final class MathOperators {
    private MathOperators() {}

    static void register(Registry<Call> ops) {
        ops.unary("Relu", Activations::relu);
        ops.unary("Sigmoid", Activations::sigmoid);
        ops.unary("Tanh", Expr::tanh);
        ops.unary("Softplus", Activations::softplus);
        ops.unary("Softsign", Activations::softsign);
        ops.unary("Swish", x -> Activations.swish(x, 1));
        ops.unary("Exp", Expr::exp);
        ops.unary("Log", Expr::log);
        ops.unary("Abs", Expr::abs);
        ops.unary("Negative", Expr::neg);
        ops.unary("Sqr", x -> x.mul(x));
        ops.unary("Sqrt", Expr::sqrt);
        ops.unary("Floor", Expr::floor);
        ops.unary("Ceil", Expr::ceil);
        ops.unary("Not", Expr::not);
        ops.add("LeakyRelu", n -> n.map(x -> Activations.leakyRelu(x, x.constant(n.real("alpha", 0.01)))));
        ops.add("Elu", n -> n.map(x -> Activations.elu(x, n.real("alpha", 1))));
        ops.add("HardSigmoid", n -> n.map(x -> Activations.hardSigmoid(x, n.real("alpha", 0.2), n.real("beta", 0.5))));
        ops.add("ReluN", n -> n.map(x -> Activations.relu(x).min(n.real("n", 6))));
        ops.add("Clip", n -> n.map(x -> x.max(n.real("min", -Float.MAX_VALUE)).min(n.real("max", Float.MAX_VALUE))));
        ops.add("Scale", n -> n.map(x -> x.mul(n.real("scale", 1))));
        ops.add(
                "Pow",
                n -> n.has("exponent")
                        ? n.map(x -> Maths.power(x, x.constant(n.real("exponent"))))
                        : binary(n, Maths::power));
        ops.add(
                "PRelu",
                n -> n.inOrder(x -> Elementwise.binary(
                        n.g(), x, Reshapes.alignedAt(n.g(), n.input(1), 1, x.rank()), Activations::leakyRelu)));
        ops.add("Add", n -> binary(n, Expr::add));
        ops.add("Sub", n -> binary(n, Expr::sub));
        ops.add("Mul", n -> binary(n, Expr::mul));
        ops.add("Div", n -> binary(n, (a, b) -> Maths.divide(n.g(), a, b)));
        ops.add("And", n -> binary(n, Expr::and));
        ops.add("Or", n -> binary(n, Expr::or));
        ops.add("EQ", n -> compare(n, Expr::eq));
        ops.add("NE", n -> compare(n, Expr::ne));
        ops.add("LT", n -> compare(n, Expr::lt));
        ops.add("LE", n -> compare(n, Expr::le));
        ops.add("GT", n -> compare(n, Expr::gt));
        ops.add("GE", n -> compare(n, Expr::ge));
        ops.add("Sum", n -> n.fold(Expr::add));
        ops.add("Max", n -> n.fold(Expr::max));
        ops.add("Min", n -> n.fold(Expr::min));
        ops.add(
                "Mean",
                n -> Elementwise.unary(
                        n.g(), n.fold(Expr::add), sum -> sum.div(n.inputs().size())));
        ops.add("ReduceSum", n -> Reductions.sum(over(n), n.x()));
        ops.add("ReduceMean", n -> Reductions.mean(over(n), n.x()));
        ops.add("ReduceMax", n -> Reductions.max(over(n), n.x()));
        ops.add("ReduceMin", n -> Reductions.min(over(n), n.x()));
        ops.add("ReduceBackMean", n -> Reductions.mean(overLast(n), n.x()));
        ops.add("ReduceBackSum", n -> Reductions.sum(overLast(n), n.x()));
        ops.add("ArgMax", MathOperators::argMax);
        ops.addMany("TopK", MathOperators::topK);
    }

    /** With {@code broadcast} and {@code axis}, the second operand lines up with the first from that axis. */
    private static Val second(Call n) {
        if (n.has("axis_str")) {
            throw new OnwardException("the option 'axis_str' is not supported");
        }
        int axis = n.integer("axis", -1);
        return n.flag("broadcast", false) && axis != -1 && !n.input(1).count().is(1)
                ? Reshapes.alignedAt(n.g(), n.input(1), n.x().axis(axis), n.x().rank())
                : n.input(1);
    }

    private static Val binary(Call n, BinaryOperator<Expr> function) {
        return Elementwise.binary(n.g(), n.x(), second(n), function);
    }

    private static Val compare(Call n, BinaryOperator<Expr> relation) {
        return Elementwise.compare(n.g(), n.x(), second(n), relation);
    }

    private static Reduction over(Call n) {
        return Reduction.of(n.g(), n.x().shape(), n.axes("axes", n.x().rank()), n.flag("keepdims", true));
    }

    private static Reduction overLast(Call n) {
        if (n.optional(1) != null) {
            throw new OnwardException("lengths as a second input are not supported");
        }
        return Reduction.of(
                n.g(), n.x().shape(), Indices.range(n.x().axis(-n.positive("num_reduce_dim", 1)), n.x().rank()), false);
    }

    private static Val argMax(Call n) {
        int axis = n.axis("axis", -1);
        Val found = Reductions.argExtreme(n.g(), n.x(), axis, true, false);
        return n.flag("keepdims", true) ? Reshapes.unsqueeze(n.g(), found, List.of(axis)) : found;
    }

    private static List<Val> topK(Call n) {
        Sorts.Top top = Sorts.top(n.g(), n.x(), n.axis("axis", -1), Dim.of(n.positive("k")), true);
        return List.of(top.values(), top.positions());
    }
}
