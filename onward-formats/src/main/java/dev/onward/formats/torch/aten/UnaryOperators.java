package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.F64;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Activations;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Maths;
import dev.onward.ops.Operands;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Slices;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;

/** Functions of one element. */
final class UnaryOperators {
    /** Those that make floats of integers, and that numbers have too. */
    static final Map<String, UnaryOperator<Expr>> REAL = Map.ofEntries(
            Map.entry("sqrt", Expr::sqrt),
            Map.entry("exp", Expr::exp),
            Map.entry("expm1", Expr::expm1),
            Map.entry("log", Expr::log),
            Map.entry("log1p", Expr::log1p),
            Map.entry("log2", x -> logarithm(x, 2)),
            Map.entry("log10", x -> logarithm(x, 10)),
            Map.entry("sin", Expr::sin),
            Map.entry("cos", Expr::cos),
            Map.entry("tan", Expr::tan),
            Map.entry("tanh", Expr::tanh),
            Map.entry("erf", Expr::erf),
            Map.entry("asin", Maths::asin),
            Map.entry("acos", Maths::acos),
            Map.entry("atan", Maths::atan),
            Map.entry("sinh", Maths::sinh),
            Map.entry("cosh", Maths::cosh),
            Map.entry("asinh", Maths::asinh),
            Map.entry("acosh", Maths::acosh),
            Map.entry("atanh", Maths::atanh));

    private UnaryOperators() {}

    /** In 64 bits, so that the logarithm of a power of the base is whole. */
    private static Expr logarithm(Expr x, double base) {
        return x.to(F64).log().div(Math.log(base)).to(x.type());
    }

    static void register(Table t) {
        REAL.forEach((name, function) -> real(t, name, function));
        real(t, "rsqrt", x -> x.constant(1).div(x.sqrt()));
        real(t, "reciprocal", x -> x.constant(1).div(x));
        real(t, "exp2", x -> x.constant(2).pow(x));
        real(t, "erfc", x -> x.constant(1).sub(x.erf()));
        same(t, "neg negative", Expr::neg);
        same(t, "abs absolute", Expr::abs);
        same(t, "sign sgn", x -> x.isNaN().select(x.constant(0), Maths.sign(x)));
        same(t, "square", x -> x.mul(x));
        same(t, "bitwise_not __invert__", Expr::not);
        rounding(t, "floor", Expr::floor);
        rounding(t, "ceil", Expr::ceil);
        rounding(t, "round", Expr::round);
        rounding(t, "trunc fix", Expr::trunc);
        same(t, "frac", x -> x.sub(x.trunc()));
        test(t, "isnan", Expr::isNaN);
        test(t, "isinf", x -> x.type().isFloat() ? x.abs().eq(Double.POSITIVE_INFINITY) : Expr.FALSE);
        test(t, "isfinite", x -> x.type().isFloat() ? x.abs().lt(Double.POSITIVE_INFINITY) : Expr.TRUE);
        test(t, "logical_not", x -> x.to(Scalar.BOOL).not());
        t.add("nan_to_num", "self, nan=None, posinf=None, neginf=None", UnaryOperators::finite);
        activations(t);
    }

    private static void activations(Table t) {
        same(t, "relu", Activations::relu);
        same(t, "relu6", x -> x.max(0).min(6));
        real(t, "sigmoid", Activations::sigmoid);
        real(t, "silu", x -> x.mul(Activations.sigmoid(x)));
        real(t, "mish", Activations::mish);
        real(t, "hardswish", Activations::hardSwish);
        real(t, "hardsigmoid", x -> Activations.hardSigmoid(x, 1.0 / 6, 0.5));
        real(t, "log_sigmoid", x -> Activations.softplus(x.neg()).neg());
        real(t, "selu", x -> Activations.elu(x, 1.6732632423543772).mul(1.0507009873554805));
        with(
                t,
                "gelu",
                "approximate=none",
                (c, x) -> c.text(1).equals("tanh") ? Activations.geluTanh(x) : Activations.gelu(x));
        with(
                t,
                "leaky_relu",
                "negative_slope=0.01",
                (c, x) -> Activations.leakyRelu(x, c.number(1).to(x.type())));
        with(
                t,
                "hardtanh",
                "min_val=-1, max_val=1",
                (c, x) -> x.max(c.number(1).to(x.type())).min(c.number(2).to(x.type())));
        with(
                t,
                "elu",
                "alpha=1, scale=1, input_scale=1",
                (c, x) -> Activations.elu(x.lt(0).select(x.mul(c.real(3)), x), c.real(1))
                        .mul(c.real(2)));
        with(t, "celu", "alpha=1", (c, x) -> Activations.celu(x, c.real(1)));
        with(
                t,
                "softplus",
                "beta=1, threshold=20",
                (c, x) -> x.mul(c.real(1))
                        .gt(c.real(2))
                        .select(x, Activations.softplus(x.mul(c.real(1))).div(c.real(1))));
        with(t, "threshold", "threshold, value", (c, x) -> x.le(c.real(1)).select(x.constant(c.real(2)), x));
        with(t, "hardshrink", "lambd=0.5", (c, x) -> Activations.shrink(x, c.real(1), 0));
        with(t, "softshrink", "lambd=0.5", (c, x) -> Activations.shrink(x, c.real(1), c.real(1)));
        t.add("prelu _prelu_kernel", "self, weight", c -> {
            Val slopes = c.tensor(1).rank() == 1 && c.self().rank() > 1
                    ? Reshapes.alignedAt(c.g(), c.tensor(1), 1, c.self().rank())
                    : c.tensor(1);
            return Elementwise.binary(c.g(), c.self(), slopes, Activations::leakyRelu);
        });
        t.add("glu", "self, dim=-1", c -> {
            Dim half = Operands.share(c.g(), "the axis", c.self().dim(c.axis(1)), Dim.of(2));
            List<Val> parts = Slices.split(c.g(), c.self(), c.axis(1), List.of(half, half));
            return Elementwise.binary(c.g(), parts.get(0), parts.get(1), (a, b) -> a.mul(Activations.sigmoid(b)));
        });
        t.add("dropout feature_dropout alpha_dropout feature_alpha_dropout", "input, p, train", c -> {
            c.refuseIf(c.flag(2) && c.real(1) > 0, "training on (call eval() on the model before saving it)");
            return c.get(0);
        });
    }

    private static void with(Table t, String names, String options, BiFunction<Call, Expr, Expr> function) {
        t.add(names, "self:tensor, " + options, c -> Elementwise.unary(c.g(), c.self(), x -> function.apply(c, x)));
    }

    private static void same(Table t, String names, UnaryOperator<Expr> function) {
        t.add(names, "self:tensor", c -> Elementwise.unary(c.g(), c.self(), function));
    }

    private static void rounding(Table t, String names, UnaryOperator<Expr> function) {
        same(t, names, x -> x.type().isFloat() ? function.apply(x) : x);
    }

    private static void real(Table t, String names, UnaryOperator<Expr> function) {
        t.add(
                names,
                "self:tensor",
                c -> Elementwise.unary(
                        c.g(),
                        Elementwise.cast(
                                c.g(), c.self(), Promotion.floating(c.self().element())),
                        function));
    }

    private static void test(Table t, String names, UnaryOperator<Expr> function) {
        t.add(
                names,
                "self:tensor",
                c -> Elementwise.apply(c.g(), ElementType.BOOL, List.of(c.self()), x -> function.apply(x.getFirst())));
    }

    private static Val finite(Call c) {
        double largest = switch (c.self().element()) {
            case FLOAT16 -> 65504;
            case BFLOAT16 -> 0x1.fep127;
            case FLOAT32 -> Float.MAX_VALUE;
            default -> Double.MAX_VALUE;
        };
        return !c.self().element().isFloat()
                ? c.self()
                : Elementwise.unary(c.g(), c.self(), x -> {
                    Expr bound = x.gt(0)
                            .select(
                                    x.constant(c.has(2) ? c.real(2) : largest),
                                    x.constant(c.has(3) ? c.real(3) : -largest));
                    return x.isNaN()
                            .select(
                                    x.constant(c.has(1) ? c.real(1) : 0),
                                    x.abs().eq(Double.POSITIVE_INFINITY).select(bound, x));
                });
    }
}
