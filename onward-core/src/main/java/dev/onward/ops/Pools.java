package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Pattern;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Pooling over the spatial axes of an input [N, C, spatial...]. */
public final class Pools {
    private Pools() {}

    public static Val max(GraphBuilder g, Val x, Window window) {
        Expr lowest = Maths.lowest(x.element());
        return g.map(
                x.element(),
                Windows.outputShape(g, x, x.dim(1), window),
                index -> Fold.reduce(
                        window.sizes(),
                        lowest,
                        tap -> Windows.tap(x, window, index, index.get(1), tap, lowest),
                        Expr::max),
                x.element().isFloat() ? new Pattern.MaxPool(x, window) : null);
    }

    /**
     * Where each window's first maximum lies, or -1 for a window wholly in the padding.
     *
     * @param number turns the maximum's index in the input into a number that is not negative
     */
    public static Val argMax(GraphBuilder g, Val x, Window window, Function<List<Dim>, Dim> number) {
        Expr lowest = Maths.lowest(x.element());
        List<Expr> none = List.of(lowest, Expr.of(Scalar.I32, -1));
        return g.map(
                ElementType.INT64,
                Windows.outputShape(g, x, x.dim(1), window),
                index -> Fold.serial(window.sizes(), none, (tap, best) -> {
                            List<Dim> source =
                                    Indices.join(index.subList(0, 2), window.source(Indices.from(index, 2), tap));
                            Expr value = Windows.tap(x, window, index, index.get(1), tap, lowest);
                            Expr top = best.getFirst();
                            Expr beats = value.gt(top)
                                    .or(value.isNaN().and(top.isNaN().not()));
                            Expr wins = Indices.inside(source, x.shape())
                                    .and(beats.or(best.get(1).lt(0)));
                            return List.of(
                                    wins.select(value, top),
                                    wins.select(number.apply(source).to(Scalar.I32), best.get(1)));
                        })
                        .get(1)
                        .to(Scalar.I64));
    }

    /**
     * The mean of each window.
     *
     * @param countsPadding whether the window's own padding counts as zeros; what rounding up adds never does
     */
    public static Val average(GraphBuilder g, Val x, Window window, boolean roundsUp, boolean countsPadding) {
        Window sliding = roundsUp ? Windows.roundingUp(window) : window;
        return g.map(x.element(), Windows.outputShape(g, x, x.dim(1), sliding), index -> {
            Expr count = Expr.of(x.scalar(), 1);
            for (int i = 0; i < window.rank(); i++) {
                Window.Axis axis = window.axis(i);
                Dim origin = axis.source(index.get(2 + i), Dim.ZERO);
                Dim end = countsPadding ? x.dim(2 + i).plus(axis.after()) : x.dim(2 + i);
                Dim first = countsPadding
                        ? Dim.ZERO
                        : origin.times(-1).ceilDiv(axis.dilation()).max(0);
                Dim last = end.minus(origin).ceilDiv(axis.dilation()).min(axis.size());
                boolean whole = !roundsUp
                        && (countsPadding
                                || (axis.before().is(0) && axis.after().is(0)));
                count = count.mul(
                        (whole ? Dim.of(axis.size()) : last.minus(first).max(1)).to(x.scalar()));
            }
            return sum(x, sliding, index, value -> value).div(count);
        });
    }

    /** The p-norm of each window. */
    public static Val norm(GraphBuilder g, Val x, Window window, double p) {
        return g.map(
                x.element(),
                Windows.outputShape(g, x, x.dim(1), window),
                index -> Reductions.normRoot(sum(x, window, index, value -> Reductions.normTerm(value, p)), p));
    }

    private static Expr sum(Val x, Window window, List<Dim> index, UnaryOperator<Expr> term) {
        Expr zero = Expr.of(x.scalar(), 0);
        return Fold.sum(
                x.scalar(), window.sizes(), tap -> term.apply(Windows.tap(x, window, index, index.get(1), tap, zero)));
    }

    /** The reduction of all spatial axes to size 1. */
    public static Reduction global(GraphBuilder g, Val x) {
        return Reduction.of(g, x.shape(), Indices.range(x.axis(1) + 1, x.rank()), true);
    }
}
