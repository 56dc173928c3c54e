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
import dev.onward.ir.RoutineBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A stable merge sort of positions. Each pass is cut into chunks of output that find their own start in the two runs,
 * so it is parallel however few runs are left. The passes within a tile share one kernel.
 */
public final class Sorts {
    private static final int CHUNK = 16;
    private static final int TILE = 4096;
    /** From this length on, sifting out a few pays for its extra kernels. */
    private static final int SIFTED = 512;

    /** A strict order on the positions of each row. */
    @FunctionalInterface
    public interface Order {
        Expr before(List<Dim> row, Dim a, Dim b);
    }

    /** Values, and their 64-bit positions in the input. */
    public record Top(Val values, Val positions) {}

    private final List<Dim> rows;
    private final Dim capacity;
    private final Function<List<Dim>, Expr> length;
    private final Dim limit;
    private final Order order;

    private Sorts(List<Dim> rows, Dim capacity, Function<List<Dim>, Expr> length, Dim limit, Order order) {
        this.rows = rows;
        this.capacity = capacity;
        this.length = length;
        this.limit = limit;
        this.order = order;
    }

    /** A total order on numbers, in which NaN is the greatest. */
    public static Expr less(Expr a, Expr b) {
        return a.lt(b).or(b.isNaN().and(a.isNaN().not()));
    }

    /** The first {@code count} elements along an axis once it is sorted. Equal elements keep their order. */
    public static Top top(GraphBuilder g, Val x, int axis, Dim count, boolean descending) {
        Dim length = x.dim(axis);
        g.check(count.within(length.plus(1)), "expected to take at most %s elements, but found %s", length, count);
        Dim taken = count.max(0).min(length);
        Order order = (row, a, b) -> less(
                x.at(Indices.inserted(row, axis, descending ? b : a)),
                x.at(Indices.inserted(row, axis, descending ? a : b)));
        Val sorted = first(g, Indices.without(x.shape(), axis), length, taken, order);
        Function<List<Dim>, Expr> position =
                index -> sorted.at(Tuples.appended(Indices.without(index, axis), index.get(axis)));
        List<Dim> shape = Indices.with(x.shape(), axis, taken);
        return new Top(
                g.map(
                        x.element(),
                        shape,
                        index -> x.at(Indices.with(index, axis, Dim.clamped(position.apply(index), length)))),
                g.map(INT64, shape, index -> position.apply(index).to(I64)));
    }

    /** Sorts so far that the first {@code count} positions of each row are right. */
    private static Val first(GraphBuilder g, List<Dim> rows, Dim length, Dim count, Order order) {
        Expr few = Dim.ZERO.lt(count).and(count.times(8).max(SIFTED).le(length));
        return ControlFlow.branch(
                        g,
                        few,
                        arm -> List.of(sift(arm, rows, length, count.max(1), order)),
                        arm -> List.of(positions(arm, rows, length, _ -> length.to(I32), count, order)))
                .getFirst();
    }

    /**
     * Sorts only what can be among the first few. Each of twice as many groups has a winner, and nothing that comes
     * after {@code count} winners is needed.
     */
    private static Val sift(GraphBuilder g, List<Dim> rows, Dim length, Dim count, Order order) {
        Dim groups = count.times(2);
        Dim size = length.floorDiv(groups);
        Val winners = g.map(INT32, Tuples.appended(rows, groups), index -> {
            Dim start = index.getLast().times(size);
            return Fold.serial(List.of(size), List.of(start.to(I32)), (step, best) -> {
                        Dim own = start.plus(step.getFirst());
                        Expr wins =
                                order.before(index.subList(0, rows.size()), own, Dim.clamped(best.getFirst(), length));
                        return List.of(wins.select(own.to(I32), best.getFirst()));
                    })
                    .getFirst();
        });
        Val ranked = positions(g, rows, groups, through(winners, length, order));
        Function<List<Dim>, Expr> needed = index -> {
            List<Dim> row = index.subList(0, rows.size());
            Dim bound = at(winners, row, at(ranked, row, count.minus(1), groups), length);
            return order.before(row, bound, index.getLast()).not();
        };
        return among(g, Tuples.appended(rows, length), needed, count, order).positions();
    }

    /** Sorts the wanted positions along the last axis of a shape, of which the first {@code limit} are worked out. */
    static Compactions.Chosen among(
            GraphBuilder g, List<Dim> shape, Function<List<Dim>, Expr> wanted, Dim limit, Order order) {
        List<Dim> rows = shape.subList(0, shape.size() - 1);
        Dim length = shape.getLast();
        Compactions.Chosen chosen = Compactions.choose(g, shape, wanted);
        Val sorted = positions(g, rows, length, chosen.counts()::at, limit, through(chosen.positions(), length, order));
        Val positions = g.map(
                INT32,
                shape,
                index ->
                        chosen.positions().at(Indices.with(index, rows.size(), Dim.clamped(sorted.at(index), length))));
        return new Compactions.Chosen(positions, chosen.counts());
    }

    /** The order of a table's entries, which are themselves positions below {@code length}. */
    private static Order through(Val table, Dim length, Order order) {
        return (row, a, b) -> order.before(row, at(table, row, a, length), at(table, row, b, length));
    }

    /** An entry of a table of positions below {@code length}. */
    static Dim at(Val table, List<Dim> row, Dim entry, Dim length) {
        return Dim.clamped(table.at(Tuples.appended(row, entry)), length);
    }

    /** For each row, its positions in order: int32 [rows..., length]. */
    public static Val positions(GraphBuilder g, List<Dim> rows, Dim length, Order order) {
        return positions(g, rows, length, _ -> length.to(I32), length, order);
    }

    /**
     * Sorts the first {@code length} positions of each row, out of {@code capacity}. Only the first {@code limit} of
     * the result are worked out, and the others are arbitrary.
     */
    private static Val positions(
            GraphBuilder g, List<Dim> rows, Dim capacity, Function<List<Dim>, Expr> length, Dim limit, Order order) {
        Sorts sort = new Sorts(rows, capacity, length, limit, order);
        Val runs = sort.sortTiles(g);
        Dim passes = passes(capacity, TILE);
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
        List<Dim> shape = Tuples.appended(rows, capacity);
        Dim tile = capacity.min(TILE);
        Dim passes = passes(tile, CHUNK);
        // Passes alternate between two sides, and start on the one that makes them end on side 0.
        Val sides = g.routine(Tuples.appended(rows, capacity.ceilDiv(TILE)), (r, task) -> {
                    var runs = r.output(INT32, Indices.inserted(shape, 0, Dim.of(2)));
                    List<Dim> row = task.subList(0, rows.size());
                    BiFunction<Dim, Dim, List<Dim>> at =
                            (passesLeft, i) -> Indices.inserted(Tuples.appended(row, i), 0, passesLeft.mod(2));
                    Expr first = task.getLast().times(TILE).to(I32);
                    Consumer<Dim> place = i -> {
                        Expr own = first.add(i.to(I32));
                        r.when(
                                own.lt(length.apply(row)),
                                () -> runs.set(at.apply(passes, position(rank(row, own))), own));
                    };
                    if (passes.is(0)) {
                        r.forEach(tile, place);
                        return;
                    }
                    r.inParallel(tile, place);
                    r.forEach(
                            passes,
                            pass -> r.inParallel(
                                    tile.ceilDiv(CHUNK),
                                    chunk -> merge(
                                            r,
                                            row,
                                            first.add(chunk.times(CHUNK).to(I32)),
                                            Expr.of(I32, CHUNK).shl(pass.to(I32)),
                                            i -> runs.get(at.apply(passes.minus(pass), i)),
                                            (i, value) -> runs.set(
                                                    at.apply(passes.minus(pass).minus(1), i), value))));
                })
                .getFirst();
        return g.map(INT32, shape, index -> sides.at(Indices.inserted(index, 0, Dim.ZERO)));
    }

    /** Where a position goes when its chunk is sorted, by counting those that come first. */
    private Expr rank(List<Dim> row, Expr own) {
        Expr start = own.and(-CHUNK);
        Dim count = Dim.clamped(length.apply(row).sub(start), Dim.of(CHUNK + 1));
        return Fold.serial(List.of(count), List.of(start), (step, rank) -> {
                    Expr other = start.add(step.getFirst().to(I32));
                    Expr later = before(row, own.max(other), own.min(other));
                    Expr comesFirst = other.lt(own).xor(later);
                    return List.of(rank.getFirst().add(comesFirst.to(I32)));
                })
                .getFirst();
    }

    private Val mergeTiles(GraphBuilder g, Val runs, Dim pass) {
        return g.routine(Tuples.appended(rows, capacity.ceilDiv(CHUNK)), (r, task) -> {
                    var merged = r.output(INT32, runs.shape());
                    List<Dim> row = task.subList(0, rows.size());
                    merge(
                            r,
                            row,
                            task.getLast().times(CHUNK).to(I32),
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
                Expr fewer = before(row, b, a);
                high.set(fewer.select(middle, high.get()));
                taken.set(fewer.select(low, middle.add(1)));
            });
            r.forEach(Dim.clamped(wanted.sub(skipped), Dim.of(CHUNK + 1)), step -> {
                Expr i = taken.get();
                Expr j = skipped.add(step.to(I32)).sub(i);
                Expr a = source.apply(position(left.add(i.min(leftCount.sub(1)))));
                Expr b = source.apply(position(j.lt(rightCount).select(right.add(j), left)));
                Expr fromRight = j.lt(rightCount).and(i.ge(leftCount).or(before(row, b, a)));
                target.accept(position(first.add(step.to(I32))), fromRight.select(b, a));
                taken.set(fromRight.select(i, i.add(1)));
            });
        });
    }

    private Expr before(List<Dim> row, Expr a, Expr b) {
        return order.before(row, position(a), position(b));
    }

    private Dim position(Expr value) {
        return Dim.clamped(value, capacity);
    }
}
