package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.UnaryOperator;

/** The usual reductions. Each takes the {@link Reduction} that names the axes of its input. */
public final class Reductions {
    private Reductions() {}

    public static Val sum(Reduction over, Val x) {
        return sum(over, x, value -> value, total -> total);
    }

    /** A function of the sum of a function of each element, such as a norm. */
    public static Val sum(Reduction over, Val x, UnaryOperator<Expr> term, UnaryOperator<Expr> finish) {
        return over.sum(x.element(), x.scalar(), index -> term.apply(x.at(index)), finish);
    }

    /** The mean of integers truncates. */
    public static Val mean(Reduction over, Val x) {
        Scalar type = x.scalar().isFloat() || x.scalar().isWide() ? x.scalar() : Scalar.I64;
        return over.sum(
                x.element(),
                type,
                index -> x.at(index).to(type),
                total -> total.div(over.count().to(type)).to(x.scalar()));
    }

    public static Val product(Reduction over, Val x) {
        return over.apply(x.element(), Expr.of(x.scalar(), 1), x::at, Expr::mul, total -> total);
    }

    public static Val max(Reduction over, Val x) {
        return over.apply(x.element(), Maths.lowest(x.element()), x::at, Expr::max, total -> total);
    }

    public static Val min(Reduction over, Val x) {
        return over.apply(x.element(), Maths.highest(x.element()), x::at, Expr::min, total -> total);
    }

    /** The p-norm. */
    public static Val norm(Reduction over, Val x, double p) {
        return sum(over, x, value -> normTerm(value, p), total -> normRoot(total, p));
    }

    static Expr normTerm(Expr value, double p) {
        return Maths.power(p == 2 ? value : value.abs(), Expr.of(Scalar.F64, p));
    }

    static Expr normRoot(Expr total, double p) {
        return p == 2 ? Maths.inFloats(total, Expr::sqrt) : Maths.power(total, Expr.of(Scalar.F64, 1 / p));
    }

    /** Takes out the largest element first, so that nothing overflows. */
    public static Val logSumExp(Reduction over, Val x) {
        Scalar type = x.scalar().isFloat() ? x.scalar() : Scalar.F64;
        Val shift = over.apply(
                type.storage(),
                Maths.lowest(type.storage()),
                index -> x.at(index).to(type),
                Expr::max,
                most -> most.abs().lt(Double.POSITIVE_INFINITY).select(most, most.constant(0)));
        Val log = over.sum(
                type.storage(),
                type,
                index -> x.at(index).to(type).sub(over.at(shift, index)).exp(),
                Expr::log);
        return over.g()
                .map(
                        x.element(),
                        log.shape(),
                        index -> log.at(index).add(shift.at(index)).to(x.scalar()));
    }

    /** The position of the largest or smallest element on an axis, which it drops. NaN beats any number. */
    public static Val argExtreme(GraphBuilder g, Val x, int axis, boolean largest, boolean lastOfEquals) {
        List<Dim> shape = Indices.without(x.shape(), axis);
        g.check(
                x.dim(axis).ge(Dim.ONE).or(Dim.product(shape).eq(Dim.ZERO)),
                "expected elements on axis %s, but found %s",
                axis,
                x.shape());
        List<Expr> identity = List.of(
                largest ? Maths.lowest(x.element()) : Maths.highest(x.element()),
                Expr.of(Scalar.I32, lastOfEquals ? -1 : Integer.MAX_VALUE));
        return g.map(
                ElementType.INT64,
                shape,
                index -> Fold.reduce(
                                List.of(x.dim(axis)),
                                identity,
                                step -> List.of(
                                        x.at(Indices.inserted(index, axis, step.getFirst())),
                                        step.getFirst().to(Scalar.I32)),
                                (a, b) -> winner(a, b, largest, lastOfEquals))
                        .get(1)
                        .to(Scalar.I64));
    }

    /** The better of two pairs of a value and its position. */
    static List<Expr> winner(List<Expr> a, List<Expr> b, boolean largest, boolean lastOfEquals) {
        Expr x = a.getFirst();
        Expr y = b.getFirst();
        Expr tie = x.eq(y).or(x.isNaN().and(y.isNaN()));
        Expr better = (largest ? x.gt(y) : x.lt(y)).or(x.isNaN());
        Expr first = tie.select(lastOfEquals ? a.get(1).gt(b.get(1)) : a.get(1).lt(b.get(1)), better);
        return List.of(first.select(x, y), first.select(a.get(1), b.get(1)));
    }
}
