package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.F64;

import dev.onward.ElementType;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Prefixes;
import dev.onward.ops.Reduction;
import dev.onward.ops.Reductions;
import dev.onward.ops.Reshapes;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Reductions and running folds. No axes, or None, means all of them. */
final class ReductionOperators {
    private static final String AXES = "self:tensor, dim=None, keepdim=False";

    private ReductionOperators() {}

    static void register(Table t) {
        t.add("sum", AXES + ", dtype=None", c -> Reductions.sum(over(c, 1), summand(c, 3)));
        t.add("prod", AXES + ", dtype=None", c -> Reductions.product(over(c, 1), summand(c, 3)));
        t.add("mean", AXES + ", dtype=None", c -> Reductions.mean(over(c, 1), summand(c, 3)));
        t.add("amax", AXES, c -> Reductions.max(over(c, 1), c.self()));
        t.add("amin", AXES, c -> Reductions.min(over(c, 1), c.self()));
        t.add("logsumexp", AXES, c -> Reductions.logSumExp(over(c, 1), c.self()));
        t.add("any", AXES, c -> truth(c, Expr.FALSE, Expr::or));
        t.add("all", AXES, c -> truth(c, Expr.TRUE, Expr::and));
        t.add("count_nonzero", "self, dim=None", c -> c.invoke("sum", c.invoke("ne", c.get(0), 0), c.get(1)));
        t.add(
                "equal",
                "self, other",
                c -> c.context()
                                .decide(
                                        Indices.same(
                                                c.self().shape(), c.tensor(1).shape()),
                                        true)
                        ? c.invoke("item", c.invoke("all", c.invoke("eq", c.get(0), c.get(1))))
                        : Expr.FALSE);
        for (String name : List.of("max", "min")) {
            t.add(name, "self:tensor", c -> {
                c.g().check(
                                Dim.ZERO.lt(c.self().count()),
                                "expected a tensor with elements, but found %s",
                                c.self().shape());
                return c.invoke("a" + name, c.get(0));
            });
            t.add(
                    name,
                    "self:tensor, dim:int, keepdim=False",
                    c -> Tuple.of(List.of(c.invoke("a" + name, c.get(0), c.get(1), c.get(2)), position(c))));
            t.add("arg" + name, AXES, ReductionOperators::position);
        }
        t.add("norm linalg_vector_norm", "self, ord=2, dim=None, keepdim=False, dtype=None", ReductionOperators::norm);
        t.add("linalg_norm", "self, ord=None, dim=None, keepdim=False, dtype=None", c -> {
            c.refuseIf(c.has(1) && over(c, 2).axes().size() > 1, "a matrix norm");
            return norm(c);
        });
        t.add("frobenius_norm", AXES, c -> Reductions.norm(over(c, 1), c.self(), 2));
        for (String name : List.of("var", "std", "var_mean", "std_mean")) {
            t.add(name, "self, unbiased:bool", c -> spread(c, List.of(), c.number(1), false));
            t.add(name, "self, dim, unbiased:bool, keepdim=False", c -> spread(c, c.axes(1), c.number(2), c.flag(3)));
            t.add(
                    name,
                    "self, dim=None, correction=None, keepdim=False",
                    c -> spread(c, c.axes(1), c.has(2) ? c.number(2) : Expr.TRUE, c.flag(3)));
        }
        t.add("cumsum", "self, dim, dtype=None", c -> running(c, Prefixes.Monoid::sum));
        t.add("cumprod", "self, dim, dtype=None", c -> running(c, Prefixes.Monoid::product));
    }

    private static Reduction over(Call c, List<Integer> axes, boolean keeps) {
        return Reduction.of(
                c.g(),
                c.self().shape(),
                axes.isEmpty() ? Indices.range(0, c.self().rank()) : axes,
                keeps);
    }

    private static Reduction over(Call c, int axesAt) {
        return over(c, c.axes(axesAt), c.flag(axesAt + 1));
    }

    /** Integers and booleans add up in 64 bits. */
    private static Val summand(Call c, int typeAt) {
        return Elementwise.cast(
                c.g(),
                c.self(),
                c.type(typeAt, c.self().element().isFloat() ? c.self().element() : ElementType.INT64));
    }

    private static Val truth(Call c, Expr identity, BinaryOperator<Expr> combine) {
        Val x = c.self();
        ElementType type = x.element() == ElementType.UINT8 ? ElementType.UINT8 : ElementType.BOOL;
        return over(c, 1)
                .apply(
                        type,
                        identity,
                        index -> x.at(index).to(Scalar.BOOL),
                        combine,
                        total -> total.to(Scalar.of(type)));
    }

    private static Val position(Call c) {
        boolean along = c.has(1) && c.self().rank() > 0;
        Val x = along ? c.self() : ShapeOperators.flat(c);
        Val found =
                Reductions.argExtreme(c.g(), x, along ? c.axis(1) : 0, c.name().endsWith("max"), false);
        return c.flag(2) ? Reshapes.unsqueeze(c.g(), found, over(c, 1).axes()) : found;
    }

    private static Val norm(Call c) {
        double p = c.has(1) ? c.real(1) : 2;
        Val x = summand(c, 4);
        if (Double.isInfinite(p)) {
            Val sizes = Elementwise.unary(c.g(), x, Expr::abs);
            return p > 0 ? Reductions.max(over(c, 2), sizes) : Reductions.min(over(c, 2), sizes);
        }
        return p == 0
                ? Reductions.sum(over(c, 2), x, value -> value.ne(0).to(value.type()), total -> total)
                : Reductions.norm(over(c, 2), x, p);
    }

    private static Object spread(Call c, List<Integer> axes, Expr correction, boolean keeps) {
        Reduction over = over(c, axes, keeps);
        Normalisations.Moments moments = Normalisations.Moments.of(c.g(), c.self(), over.axes());
        Expr count = over.count().to(F64);
        Expr factor =
                count.div(count.sub(correction.to(F64)).max(0)).to(c.self().scalar());
        UnaryOperator<Val> finish = x -> Elementwise.cast(
                c.g(),
                keeps ? x : Reshapes.squeeze(c.g(), x, over.axes()),
                c.self().element());
        Val result = finish.apply(Elementwise.unary(
                c.g(),
                moments.variance(),
                v -> c.name().startsWith("std") ? v.mul(factor).sqrt() : v.mul(factor)));
        return c.name().endsWith("mean") ? Tuple.of(List.of(result, finish.apply(moments.mean()))) : result;
    }

    private static Val running(Call c, Function<Scalar, Prefixes.Monoid> monoid) {
        Val x = summand(c, 2);
        return Prefixes.cumulative(c.g(), x, c.axis(1), monoid.apply(x.scalar()), false, false);
    }
}
