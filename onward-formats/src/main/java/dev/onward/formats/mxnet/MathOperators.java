package dev.onward.formats.mxnet;

import dev.onward.ElementType;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Activations;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Maths;
import dev.onward.ops.Reduction;
import dev.onward.ops.Reductions;
import dev.onward.ops.Reshapes;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;

/** Arithmetic, activations and reductions. A comparison gives 0 or 1 in the type of its operands. */
final class MathOperators {
    private MathOperators() {}

    static void register(Registry<Call> ops) {
        functions(ops);
        binary(
                ops,
                "elemwise_add _plus _Plus _add _grad_add broadcast_add broadcast_plus",
                "_plus_scalar _PlusScalar",
                Expr::add);
        binary(
                ops,
                "elemwise_sub _minus _Minus _sub broadcast_sub broadcast_minus",
                "_minus_scalar _MinusScalar",
                Expr::sub);
        binary(ops, "elemwise_mul _mul _Mul broadcast_mul", "_mul_scalar _MulScalar", Expr::mul);
        binary(ops, "elemwise_div _div _Div broadcast_div", "_div_scalar _DivScalar", Expr::div);
        binary(ops, "_power _Power broadcast_power", "_power_scalar _PowerScalar", Maths::power);
        binary(ops, "_maximum _Maximum broadcast_maximum", "_maximum_scalar _MaximumScalar", Expr::max);
        binary(ops, "_minimum _Minimum broadcast_minimum", "_minimum_scalar _MinimumScalar", Expr::min);
        ops.add("_mod broadcast_mod", n -> n.fold((a, b) -> modulo(n, a, b)));
        ops.add("_mod_scalar", n -> n.map(x -> modulo(n, x, x.constant(n.real("scalar")))));
        scalar(ops, "_rminus_scalar _RMinusScalar", (x, scalar) -> scalar.sub(x));
        scalar(ops, "_rdiv_scalar _RDivScalar", (x, scalar) -> scalar.div(x));
        scalar(ops, "_rpower_scalar _RPowerScalar", (x, scalar) -> Maths.power(scalar, x));
        relation(ops, "equal", Expr::eq);
        relation(ops, "not_equal", Expr::ne);
        relation(ops, "greater", Expr::gt);
        relation(ops, "greater_equal", Expr::ge);
        relation(ops, "lesser", Expr::lt);
        relation(ops, "lesser_equal", Expr::le);
        relation(ops, "logical_and", (a, b) -> truth(a).and(truth(b)));
        relation(ops, "logical_or", (a, b) -> truth(a).or(truth(b)));
        relation(ops, "logical_xor", (a, b) -> truth(a).xor(truth(b)));
        ops.add("add_n ElementWiseSum", n -> n.fold(Expr::add));
        ops.add("clip", n -> n.map(x -> x.max(n.real("a_min")).min(n.real("a_max"))));
        ops.add("Cast cast amp_cast", n -> Elementwise.cast(n.g(), n.x(), n.type(ElementType.FLOAT32)));
        ops.add(
                "where",
                n -> Elementwise.where(
                        n.g(),
                        Reshapes.alignedAt(
                                n.g(),
                                Elementwise.cast(n.g(), n.x(), ElementType.BOOL),
                                0,
                                n.input(1).rank()),
                        n.input(1),
                        n.input(2)));
        ops.add("Activation", MathOperators::activation);
        ops.add("LeakyReLU", MathOperators::leakyRelu);
        reduction(ops, "sum sum_axis", Reductions::sum);
        reduction(ops, "mean", Reductions::mean);
        reduction(ops, "prod", Reductions::product);
        reduction(ops, "max max_axis", Reductions::max);
        reduction(ops, "min min_axis", Reductions::min);
        ops.add("norm", n -> reduce(n, (over, x) -> Reductions.norm(over, x, n.positive("ord", 2))));
    }

    private static void functions(Registry<Call> ops) {
        ops.add(
                "_copy identity BlockGrad stop_gradient MakeLoss make_loss LinearRegressionOutput MAERegressionOutput SVMOutput",
                Call::x);
        ops.unary("relu", Activations::relu);
        ops.unary("sigmoid LogisticRegressionOutput", Activations::sigmoid);
        ops.unary("softsign", Activations::softsign);
        ops.add("hard_sigmoid", n -> n.map(x -> Activations.hardSigmoid(x, n.real("alpha", 0.2), n.real("beta", 0.5))));
        ops.unary("negative", Expr::neg);
        ops.unary("abs", Expr::abs);
        ops.unary("sign", Maths::sign);
        ops.unary("floor", Expr::floor);
        ops.unary("ceil", Expr::ceil);
        ops.unary("trunc fix", Expr::trunc);
        ops.unary("round", Maths::roundAwayFromZero);
        ops.unary("square", x -> x.mul(x));
        ops.unary("sqrt", Expr::sqrt);
        ops.unary("rsqrt", x -> x.constant(1).div(x.sqrt()));
        ops.unary("reciprocal", x -> x.constant(1).div(x));
        ops.unary("exp", Expr::exp);
        ops.unary("expm1", Expr::expm1);
        ops.unary("log", Expr::log);
        ops.unary("log2", Maths::log2);
        ops.unary("log10", x -> x.log().div(Math.log(10)));
        ops.unary("log1p", Expr::log1p);
        ops.unary("sin", Expr::sin);
        ops.unary("cos", Expr::cos);
        ops.unary("tan", Expr::tan);
        ops.unary("arctan", Maths::atan);
        ops.unary("tanh", Expr::tanh);
        ops.unary("erf", Expr::erf);
        ops.unary("logical_not", x -> truth(x).not().to(x.type()));
        ops.unary("zeros_like", x -> x.constant(0));
        ops.unary("ones_like", x -> x.constant(1));
    }

    private static Expr truth(Expr x) {
        return x.to(Scalar.BOOL);
    }

    private static Expr modulo(Call n, Expr a, Expr b) {
        return Expr.when(b.eq(0), () -> b.constant(0), () -> Maths.modulo(n.g(), a, b));
    }

    private static void scalar(Registry<Call> ops, String names, BinaryOperator<Expr> function) {
        ops.add(names, n -> n.map(x -> function.apply(x, x.constant(n.real("scalar")))));
    }

    private static void binary(Registry<Call> ops, String ofTensors, String withScalar, BinaryOperator<Expr> function) {
        ops.add(ofTensors, n -> Elementwise.binary(n.g(), n.x(), n.input(1), function));
        scalar(ops, withScalar, function);
    }

    private static void relation(Registry<Call> ops, String name, BinaryOperator<Expr> test) {
        binary(
                ops,
                "_" + name + " broadcast_" + name,
                "_" + name + "_scalar",
                (a, b) -> test.apply(a, b).to(a.type()));
    }

    private static Val activation(Call n) {
        return n.map(
                switch (n.choice("act_type", "relu", "sigmoid", "tanh", "softrelu", "softsign")) {
                    case "relu" -> Activations::relu;
                    case "sigmoid" -> Activations::sigmoid;
                    case "tanh" -> Expr::tanh;
                    case "softrelu" -> Activations::softplus;
                    default -> Activations::softsign;
                });
    }

    private static Val leakyRelu(Call n) {
        double slope = n.real("slope", 0.25);
        return switch (n.choice("act_type", "leaky", "prelu", "rrelu", "elu", "selu", "gelu")) {
            case "leaky" -> n.map(x -> Activations.leakyRelu(x, x.constant(slope)));
            case "rrelu" ->
                n.map(x -> Activations.leakyRelu(
                        x, x.constant((n.real("lower_bound", 0.125) + n.real("upper_bound", 0.334)) / 2)));
            case "elu" -> n.map(x -> Activations.elu(x, slope));
            case "selu" -> n.map(Activations::selu);
            case "gelu" -> n.map(Activations::gelu);
            default ->
                Elementwise.binary(
                        n.g(),
                        n.x(),
                        n.input(1).rank() == 1 && n.x().rank() > 1
                                ? Reshapes.alignedAt(n.g(), n.input(1), 1, n.x().rank())
                                : n.input(1),
                        Activations::leakyRelu);
        };
    }

    private static void reduction(Registry<Call> ops, String names, BiFunction<Reduction, Val, Val> function) {
        ops.add(names, n -> reduce(n, function));
    }

    private static Val reduce(Call n, BiFunction<Reduction, Val, Val> function) {
        Val x = n.x();
        List<Integer> named = n.axes("axis", x.rank());
        boolean others = n.flag("exclude", false) && n.integers("axis").length > 0;
        List<Integer> axes = others ? Indices.without(Indices.range(0, x.rank()), named) : named;
        return ShapeOperators.atLeastVector(
                n, function.apply(Reduction.of(n.g(), x.shape(), axes, n.flag("keepdims", false)), x));
    }
}
