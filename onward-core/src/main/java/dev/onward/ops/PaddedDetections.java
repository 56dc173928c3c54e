package dev.onward.ops;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Suppression that keeps its input's shape, so that no size depends on the data. */
public final class PaddedDetections {
    /**
     * Where a row holds what.
     *
     * @param label negative if it has no class
     * @param box the first of four columns
     */
    public record Columns(int label, int score, int box, boolean centred) {}

    /**
     * Which rows survive.
     *
     * @param least a row goes unless its score is above this
     * @param background a class whose rows go, unless this is negative
     * @param considered how many of the best rows take part; all if this is not positive
     * @param acrossClasses whether a box also suppresses those of other classes
     */
    public record Rule(double least, int background, int considered, double overlap, boolean acrossClasses) {}

    private PaddedDetections() {}

    /** Of each list in [lists..., rows, columns], the rows that survive, best first, and then rows of -1. */
    public static Val suppress(GraphBuilder g, Val x, Columns columns, Rule rule, boolean givesCentres) {
        Operands.requireRankAtLeast("detections", x, 2);
        long last = Math.max(columns.box + 3L, Math.max(columns.score, columns.label));
        g.check(
                Dim.of(last).lt(x.dim(-1)).and(Expr.of(columns.box >= 0 && columns.score >= 0)),
                "expected rows with a score at %s, a box from %s and a class at %s, but found %s",
                columns.score,
                columns.box,
                columns.label,
                x.shape());
        int axis = x.rank() - 2;
        BiFunction<List<Dim>, Integer, Expr> field = (row, column) -> x.at(Tuples.appended(row, Dim.of(column)));
        Function<List<Dim>, Box> box = row -> Box.of(i -> field.apply(row, columns.box + i), columns.centred);
        Function<List<Dim>, Expr> label = row -> field.apply(row, columns.label).trunc();
        Suppression.Candidates candidates = new Suppression.Candidates(
                x.shape().subList(0, axis + 1),
                row -> field.apply(row, columns.score)
                        .gt(rule.least)
                        .and(
                                columns.label < 0 || rule.background < 0
                                        ? Expr.TRUE
                                        : label.apply(row).ne(rule.background)),
                row -> field.apply(row, columns.score),
                box,
                columns.label < 0 || rule.acrossClasses ? null : label);
        Dim most = rule.considered > 0 ? x.dim(axis).min(rule.considered) : x.dim(axis);
        Val kept = Suppression.keep(g, candidates, most, most, Expr.of(x.scalar(), rule.overlap));
        return g.map(x.element(), x.shape(), index -> {
            List<Dim> slot = index.subList(0, axis + 1);
            Expr source = Expr.when(slot.getLast().lt(most), () -> kept.at(slot), () -> Expr.of(Scalar.I32, -1));
            List<Dim> row = Indices.with(slot, axis, Dim.clamped(source, x.dim(axis)));
            Expr value = x.at(Tuples.appended(row, index.getLast()));
            if (givesCentres != columns.centred) {
                Dim part = index.getLast().minus(columns.box);
                Expr converted = Tuples.pick(
                        part,
                        givesCentres ? box.apply(row).centred() : box.apply(row).corners());
                value = part.within(Dim.of(4))
                        .and(field.apply(row, columns.box).ge(0))
                        .select(converted, value);
            }
            return source.lt(0).select(value.constant(-1), value);
        });
    }
}
