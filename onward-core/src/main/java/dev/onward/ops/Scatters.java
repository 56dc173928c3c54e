package dev.onward.ops;

import static dev.onward.ElementType.INT32;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.OnwardException;
import dev.onward.ir.Axes;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.RoutineBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Indexed updates of a copy of a tensor. Updates of one element apply in their own order on every device, so the last
 * write wins and sums repeat bit for bit. To that end many updates are sorted by target, and each target gets a task.
 */
public final class Scatters {
    /** Up to this many updates in a lane cost less to apply in turn than to sort. */
    private static final int FEW_UPDATES = 256;
    /** With this many lanes there is enough parallel work without sorting. */
    private static final int MANY_LANES = 32;

    /** An index into the base or the updates, from a lane, a slot or an update in it, and an index within the slice. */
    @FunctionalInterface
    private interface Locator {
        List<Dim> index(List<Dim> lane, Dim position, List<Dim> within);
    }

    /** Updates that can meet only within a lane. {@code keys} [lanes..., count] gives the slot of each, or -1. */
    private record Job(
            Val base,
            Val updates,
            Val keys,
            Dim slots,
            List<Dim> slice,
            Locator target,
            Locator source,
            @Nullable BinaryOperator<Expr> combine) {

        Val run(GraphBuilder g) {
            Elementwise.commonType(base, updates);
            Expr inTurn =
                    keys.dim(-1).le(Dim.of(FEW_UPDATES)).or(Dim.product(lanes()).ge(Dim.of(MANY_LANES)));
            return ControlFlow.branch(g, inTurn, this::inTurn, this::byTarget).getFirst();
        }

        private List<Dim> lanes() {
            return keys.shape().subList(0, keys.rank() - 1);
        }

        private List<Val> inTurn(GraphBuilder g) {
            return g.routine(Indices.join(lanes(), slice), (r, task) -> {
                var result = r.output(base.element(), base.shape(), base::at);
                List<Dim> lane = task.subList(0, keys.rank() - 1);
                r.forEach(keys.dim(-1), update -> apply(r, result, lane, update, Indices.from(task, lane.size())));
            });
        }

        private List<Val> byTarget(GraphBuilder g) {
            Dim count = keys.dim(-1);
            Val order = Sorts.positions(g, keys);
            BiFunction<List<Dim>, Dim, Dim> nth = (lane, i) -> Sorts.at(order, lane, i, count);
            // For the first update of each slot, the number of updates of that slot; otherwise 0.
            Val runs = g.map(INT32, keys.shape(), index -> {
                List<Dim> lane = index.subList(0, keys.rank() - 1);
                Function<Dim, Expr> sorted = i -> key(lane, nth.apply(lane, i));
                Dim own = index.getLast();
                return Expr.when(
                        own.eq(Dim.ZERO).or(sorted.apply(own.minus(1).max(0)).lt(sorted.apply(own))),
                        () -> Searches.leading(count, i -> sorted.apply(i).le(sorted.apply(own)))
                                .sub(own.to(I32)),
                        () -> Expr.of(I32, 0));
            });
            return g.routine(Indices.join(keys.shape(), slice), (r, task) -> {
                var result = r.output(base.element(), base.shape(), base::at);
                List<Dim> lane = task.subList(0, keys.rank() - 1);
                Expr first = task.get(lane.size()).to(I32);
                Expr length = runs.at(task.subList(0, keys.rank()));
                Expr overwritten = combine == null ? length.sub(1).max(0) : length.constant(0);
                r.forEach(Dim.clamped(length.sub(overwritten), count.plus(1)), step -> {
                    Dim place = Dim.clamped(first.add(overwritten).add(step.to(I32)), count);
                    apply(r, result, lane, nth.apply(lane, place), Indices.from(task, keys.rank()));
                });
            });
        }

        private Expr key(List<Dim> lane, Dim update) {
            return keys.at(Tuples.appended(lane, update));
        }

        private void apply(
                RoutineBuilder r, RoutineBuilder.Output result, List<Dim> lane, Dim update, List<Dim> within) {
            r.when(Operands.isOn(key(lane, update), slots), () -> {
                List<Dim> index = target.index(lane, Dim.clamped(key(lane, update), slots), within);
                Expr value = updates.at(source.index(lane, update, within));
                result.set(index, combine == null ? value : combine.apply(result.get(index), value));
            });
        }
    }

    private Scatters() {}

    /**
     * Each update goes to its own index, except along the axis, where {@code indices} gives its position.
     *
     * @param combine joins the present value with an update; null replaces it
     */
    public static Val elements(
            GraphBuilder g, Val base, Val indices, Val updates, int axis, @Nullable BinaryOperator<Expr> combine) {
        Operands.requireRank("indices", indices, base.rank());
        Operands.requireShape(g, "updates", updates, indices.shape());
        for (int other = 0; other < base.rank(); other++) {
            g.check(
                    other == axis ? Expr.TRUE : indices.dim(other).le(base.dim(other)),
                    "expected indices no larger than the input %s, but found %s",
                    base.shape(),
                    indices.shape());
        }
        Locator locator = (lane, position, _) -> Indices.inserted(lane, axis, position);
        Val keys = g.map(INT32, Tuples.appended(Indices.without(indices.shape(), axis), indices.dim(axis)), index -> {
            List<Dim> own = Indices.inserted(index.subList(0, index.size() - 1), axis, index.getLast());
            return slot(g, List.of(indices.at(own)), List.of(base.dim(axis)));
        });
        return new Job(base, updates, keys, base.dim(axis), List.of(), locator, locator, combine).run(g);
    }

    /** The last axis of {@code indices} addresses leading axes of the base, and each update is a slice of the others. */
    public static Val slices(
            GraphBuilder g, Val base, Val indices, Val updates, @Nullable BinaryOperator<Expr> combine) {
        Operands.requireRankAtLeast("indices", indices, 1);
        long depth = g.fixed(indices.dim(-1));
        if (depth > base.rank()) {
            throw new OnwardException("expected indices of at most " + base.rank() + " axes, but found " + depth);
        }
        List<Dim> addressed = base.shape().subList(0, (int) depth);
        List<Dim> slice = Indices.from(base.shape(), (int) depth);
        List<Dim> batch = indices.shape().subList(0, indices.rank() - 1);
        Operands.requireShape(g, "updates", updates, Indices.join(batch, slice));
        Val keys = g.map(INT32, List.of(Dim.product(batch)), index -> {
            List<Dim> own = Axes.unflatten(index.getFirst(), batch);
            return slot(
                    g,
                    LongStream.range(0, depth)
                            .mapToObj(i -> indices.at(Tuples.appended(own, Dim.of(i))))
                            .toList(),
                    addressed);
        });
        Locator target = (_, slot, within) -> Indices.join(Axes.unflatten(slot, addressed), within);
        Locator source = (_, update, within) -> Indices.join(Axes.unflatten(update, batch), within);
        return new Job(base, updates, keys, Dim.product(addressed), slice, target, source, combine).run(g);
    }

    /** The row-major position of an index whose coordinates may count from the end. */
    private static Expr slot(GraphBuilder g, List<Expr> index, List<Dim> shape) {
        Expr inside = Expr.TRUE;
        Expr slot = Expr.of(I32, 0);
        for (int axis = 0; axis < shape.size(); axis++) {
            Expr position = Gathers.fromStart(index.get(axis), shape.get(axis));
            inside = inside.and(Operands.isOn(position, shape.get(axis)));
            slot = slot.mul(shape.get(axis).to(I32)).add(position.to(I32));
        }
        return g.checked(inside, inside.select(slot, slot.constant(-1)), "an index is out of range");
    }

    /**
     * Overwrites a stretch of an axis, as a key-value cache does.
     *
     * @param starts where the stretch starts for each position of the first axis; null for 0
     * @param circular whether it continues at the start of the axis, or must fit
     */
    public static Val stretch(GraphBuilder g, Val cache, Val update, @Nullable Val starts, int axis, boolean circular) {
        Elementwise.commonType(cache, update);
        Operands.requireRank("an update", update, cache.rank());
        Operands.requireShape(
                g,
                "an update",
                update,
                Indices.with(cache.shape(), axis, update.dim(axis).min(cache.dim(axis))));
        Operands.requireShape(g, "start positions", starts, cache.dim(0));
        Dim capacity = cache.dim(axis);
        Dim length = update.dim(axis);
        return g.map(cache.element(), cache.shape(), index -> {
            Expr given = starts == null
                    ? Expr.of(I64, 0)
                    : starts.at(index.getFirst()).to(I64);
            Expr size = capacity.to(I64);
            Expr start = circular
                    ? given.rem(size).add(size).rem(size)
                    : g.checked(
                            Operands.isOn(given, capacity.minus(length).plus(1)),
                            given,
                            "the update does not fit in the cache");
            Expr ahead = index.get(axis).to(I32).sub(start.to(I32));
            Expr offset = circular ? ahead.lt(0).select(ahead.add(capacity.to(I32)), ahead) : ahead;
            return Expr.when(
                    Operands.isOn(offset, length),
                    () -> update.at(Indices.with(index, axis, Dim.clamped(offset, length))),
                    () -> cache.at(index));
        });
    }
}
