package dev.onward.ops;

import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.ControlFlow;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.RoutineBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Sorts rows of entries. Each pass is cut into chunks of output that find their own start in the two runs, so it is
 * parallel however few runs are left. The passes within a tile share one kernel.
 */
final class MergeSort {
    static final int TILE = 2048;
    /** The first runs are made by counting. */
    private static final int RUN = 16;

    private final Val entries;
    private final List<Dim> rows;
    private final Dim capacity;
    private final Function<List<Dim>, Expr> length;
    private final Dim limit;
    private final Ranks ranks;
    private final int chunk;

    private MergeSort(Val entries, Function<List<Dim>, Expr> length, Dim limit, Ranks ranks, int chunk) {
        this.entries = entries;
        this.rows = entries.shape().subList(0, entries.rank() - 1);
        this.capacity = entries.dim(-1);
        this.length = length;
        this.limit = limit;
        this.ranks = ranks;
        this.chunk = chunk;
    }

    /**
     * Sorts the first {@code length} entries of each row. Only the first {@code limit} of the result are worked out,
     * and the others are arbitrary.
     */
    static Val sort(GraphBuilder g, Val entries, Function<List<Dim>, Expr> length, Dim limit, Ranks ranks) {
        MergeSort sort = new MergeSort(entries, length, limit, ranks, g.isWide() ? RUN / 2 : 2 * RUN);
        Val runs = sort.sortTiles(g);
        Dim passes = passes(sort.capacity, TILE);
        if (passes.isConstant()) {
            for (int pass = 0; pass < passes.value(); pass++) {
                runs = sort.mergeTiles(g, runs, Dim.of(pass));
            }
            return runs;
        }
        return ControlFlow.loop(
                        g,
                        passes.to(I64),
                        Expr.TRUE,
                        List.of(runs),
                        (body, pass, carried) -> new ControlFlow.Next(
                                List.of(sort.mergeTiles(body, carried.getFirst(), pass)), Expr.TRUE))
                .getFirst();
    }

    /** How often runs of some width have to be merged to cover a length. */
    private static Dim passes(Dim length, int width) {
        return length.isAtMost(Dim.of(width))
                ? Dim.ZERO
                : Searches.bitLength(length.ceilDiv(width).minus(1).max(0));
    }

    private Val sortTiles(GraphBuilder g) {
        // Passes alternate between two sides, and start on the one that makes them end on side 0.
        Val sides = g.routine(Tuples.appended(rows, capacity.ceilDiv(TILE)), (r, task) -> {
                    var runs = r.output(entries.element(), Indices.inserted(entries.shape(), 0, Dim.of(2)));
                    List<Dim> row = task.subList(0, rows.size());
                    BiFunction<Dim, Dim, List<Dim>> at =
                            (passesLeft, i) -> Indices.inserted(Tuples.appended(row, i), 0, passesLeft.mod(2));
                    Expr first = task.getLast().times(TILE).to(I32);
                    Dim filled = Bits.within(length.apply(row), task.getLast().times(TILE), TILE);
                    Dim passes = capacity.isAtMost(Dim.of(RUN)) ? Dim.ZERO : passes(filled, RUN);
                    Consumer<Dim> place = i -> {
                        Expr own = first.add(i.to(I32));
                        runs.set(at.apply(passes, position(rank(row, own))), entry(row, own));
                    };
                    if (passes.is(0)) {
                        r.forEach(filled, place);
                        return;
                    }
                    r.inParallel(filled, place);
                    r.forEach(
                            passes,
                            pass -> r.inParallel(
                                    filled.ceilDiv(chunk),
                                    part -> merge(
                                            r,
                                            row,
                                            first.add(part.times(chunk).to(I32)),
                                            Expr.of(I32, RUN).shl(pass.to(I32)),
                                            i -> runs.get(at.apply(passes.minus(pass), i)),
                                            (i, value) -> runs.set(
                                                    at.apply(passes.minus(pass).minus(1), i), value))));
                })
                .getFirst();
        return g.map(entries.element(), entries.shape(), index -> sides.at(Indices.inserted(index, 0, Dim.ZERO)));
    }

    private Expr entry(List<Dim> row, Expr place) {
        return entries.at(Tuples.appended(row, position(place)));
    }

    /** Where an entry goes when its run is sorted, by counting those that come first. */
    private Expr rank(List<Dim> row, Expr own) {
        Expr start = own.and(-RUN);
        Dim count = Dim.clamped(length.apply(row).sub(start), Dim.of(RUN + 1));
        return Fold.serial(List.of(count), List.of(start), (step, rank) -> {
                    Expr other = entry(row, start.add(step.getFirst().to(I32)));
                    return List.of(rank.getFirst()
                            .add(ranks.precedes(row, other, entry(row, own)).to(I32)));
                })
                .getFirst();
    }

    private Val mergeTiles(GraphBuilder g, Val runs, Dim pass) {
        return g.routine(Tuples.appended(rows, capacity.ceilDiv(chunk)), (r, task) -> {
                    var merged = r.output(runs.element(), runs.shape());
                    List<Dim> row = task.subList(0, rows.size());
                    merge(
                            r,
                            row,
                            task.getLast().times(chunk).to(I32),
                            Expr.of(I32, TILE).shl(pass.to(I32)),
                            i -> runs.at(Tuples.appended(row, i)),
                            (i, value) -> merged.set(Tuples.appended(row, i), value));
                })
                .getFirst();
    }

    /** Writes the chunk that starts at {@code first} of the merge of two runs of some width. */
    private void merge(
            RoutineBuilder r,
            List<Dim> row,
            Expr first,
            Expr width,
            Function<Dim, Expr> source,
            BiConsumer<Dim, Expr> target) {
        Expr left = first.and(width.shl(1).neg());
        Expr right = left.add(width);
        Expr rest = length.apply(row).sub(left);
        Expr longest = width.min(limit.to(I32));
        Expr leftCount = rest.min(longest);
        Expr rightCount = rest.max(width).sub(width).min(longest);
        Expr skipped = first.sub(left);
        Expr wanted = leftCount.add(rightCount).min(limit.to(I32));
        r.when(skipped.lt(wanted), () -> {
            var taken = r.variable(skipped.sub(rightCount).max(0));
            var high = r.variable(skipped.min(leftCount));
            r.whileTrue(() -> taken.get().lt(high.get()), () -> {
                Expr low = taken.get();
                Expr middle = Searches.middle(low, high.get());
                Expr a = source.apply(position(left.add(middle)));
                Expr b = source.apply(position(right.add(skipped).sub(middle).sub(1)));
                Expr fewer = ranks.precedes(row, b, a);
                high.set(fewer.select(middle, high.get()));
                taken.set(fewer.select(low, middle.add(1)));
            });
            r.forEach(Dim.clamped(wanted.sub(skipped), Dim.of(chunk + 1)), step -> {
                Expr i = taken.get();
                Expr j = skipped.add(step.to(I32)).sub(i);
                Expr a = source.apply(position(left.add(i.min(leftCount.sub(1)))));
                Expr b = source.apply(position(j.lt(rightCount).select(right.add(j), left)));
                Expr fromRight = j.lt(rightCount).and(i.ge(leftCount).or(ranks.precedes(row, b, a)));
                target.accept(position(first.add(step.to(I32))), fromRight.select(b, a));
                taken.set(fromRight.select(i, i.add(1)));
            });
        });
    }

    private Dim position(Expr value) {
        return Dim.clamped(value, capacity);
    }
}
