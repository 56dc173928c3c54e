package dev.onward.ops;

import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.ControlFlow;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.Function;

/** Stable sorts of positions: whole, of the first few, or of those that pass a test. */
public final class Sorts {
    /** From this length on, sifting out a few pays for its extra kernels. */
    private static final int SIFTED = 512;

    /** A strict order on the positions of each row. */
    @FunctionalInterface
    public interface Order {
        Expr before(List<Dim> row, Dim a, Dim b);
    }

    /** Values, and their 64-bit positions in the input. */
    public record Top(Val values, Val positions) {}

    private Sorts() {}

    /** A total order on numbers, in which NaN is the greatest. */
    public static Expr less(Expr a, Expr b) {
        return a.lt(b).or(b.isNaN().and(a.isNaN().not()));
    }

    /** The first {@code count} elements along an axis once it is sorted. Equal elements keep their order. */
    public static Top top(GraphBuilder g, Val x, int axis, Dim count, boolean descending) {
        Dim length = x.dim(axis);
        g.check(count.within(length.plus(1)), "expected to take at most %s elements, but found %s", length, count);
        Dim taken = count.max(0).min(length);
        List<Dim> rows = Indices.without(x.shape(), axis);
        Ranks ranks = Ranks.byKey(
                Tuples.appended(rows, length),
                index -> x.at(Indices.inserted(index.subList(0, rows.size()), axis, index.getLast())),
                descending);
        Val sorted = first(g, rows, length, taken, ranks);
        Function<List<Dim>, Dim> position = index -> at(sorted, Indices.without(index, axis), index.get(axis), length);
        List<Dim> shape = Indices.with(x.shape(), axis, taken);
        return new Top(
                g.map(x.element(), shape, index -> x.at(Indices.with(index, axis, position.apply(index)))),
                g.map(INT64, shape, index -> position.apply(index).to(I64)));
    }

    /** Sorts so far that the first {@code count} entries of each row are right. */
    private static Val first(GraphBuilder g, List<Dim> rows, Dim length, Dim count, Ranks ranks) {
        int least = g.isWide() ? 2 * MergeSort.TILE : SIFTED;
        Expr few = Dim.ZERO.lt(count).and(count.times(8).max(least).le(length));
        return ControlFlow.branch(
                        g,
                        few,
                        arm -> List.of(sift(arm, rows, length, count.max(1), ranks)),
                        arm -> List.of(all(arm, Tuples.appended(rows, length), ranks::entry, count, ranks)))
                .getFirst();
    }

    /**
     * Sorts only what can be among the first few. Each of several times as many groups has a winner, and nothing that
     * comes after {@code count} winners is needed.
     */
    private static Val sift(GraphBuilder g, List<Dim> rows, Dim length, Dim count, Ranks ranks) {
        Dim groups = count.times(2).max(g.isWide() ? MergeSort.TILE / 8 : 0);
        Dim size = length.floorDiv(groups);
        Function<List<Dim>, Expr> winner = index -> {
            List<Dim> row = index.subList(0, rows.size());
            Function<Dim, Expr> member = i ->
                    ranks.entry(Tuples.appended(row, index.getLast().times(size).plus(i)));
            return Fold.reduce(
                    List.of(size),
                    member.apply(Dim.ZERO),
                    step -> member.apply(step.getFirst()),
                    (a, b) -> ranks.precedes(row, b, a).select(b, a));
        };
        Val winners = all(g, Tuples.appended(rows, groups), winner, count, ranks);
        Function<List<Dim>, Expr> needed = index -> {
            List<Dim> row = index.subList(0, rows.size());
            Expr bound = winners.at(Tuples.appended(row, count.minus(1)));
            return ranks.precedes(row, bound, ranks.entry(index)).not();
        };
        return among(g, Tuples.appended(rows, length), needed, count, ranks).values();
    }

    private static Val all(GraphBuilder g, List<Dim> shape, Function<List<Dim>, Expr> entry, Dim limit, Ranks ranks) {
        Val entries = g.map(ranks.type().storage(), shape, entry);
        return MergeSort.sort(g, entries, _ -> shape.getLast().to(I32), limit, ranks);
    }

    /** Sorts the wanted entries along the last axis of a shape, of which the first {@code limit} are worked out. */
    static Compactions.Chosen among(
            GraphBuilder g, List<Dim> shape, Function<List<Dim>, Expr> wanted, Dim limit, Ranks ranks) {
        Compactions.Chosen chosen = Compactions.choose(g, shape, wanted, ranks.type(), ranks::entry);
        return new Compactions.Chosen(
                MergeSort.sort(g, chosen.values(), chosen.counts()::at, limit, ranks), chosen.counts());
    }

    /** The position, below {@code length}, in an entry of a sorted table. */
    static Dim at(Val table, List<Dim> row, Dim entry, Dim length) {
        return Dim.clamped(table.at(Tuples.appended(row, entry)).to(I32), length);
    }

    /** For each row, its positions in order: int32 [rows..., length]. */
    public static Val positions(GraphBuilder g, List<Dim> rows, Dim length, Order order) {
        return positions(g, Tuples.appended(rows, length), Ranks.of(length, order));
    }

    /** The same for the ascending order of keys along their last axis. */
    static Val positions(GraphBuilder g, Val keys) {
        return positions(g, keys.shape(), Ranks.byKey(keys.shape(), keys::at, false));
    }

    private static Val positions(GraphBuilder g, List<Dim> shape, Ranks ranks) {
        Val sorted = all(g, shape, ranks::entry, shape.getLast(), ranks);
        return g.map(INT32, shape, index -> sorted.at(index).to(I32));
    }
}
