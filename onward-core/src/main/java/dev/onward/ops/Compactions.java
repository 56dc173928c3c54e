package dev.onward.ops;

import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;
import static dev.onward.ops.Bits.WORD;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Selections whose size depends on the data. The choices are bits of words, whose counts give each its place. */
public final class Compactions {
    /** How many words share one term of the prefix sum. */
    private static final int GROUP = 16;

    /** Values for the chosen of each row, [rows..., length], of which the first {@code counts} [rows...] are set. */
    record Chosen(Val values, Val counts) {}

    private Compactions() {}

    /** Chooses along the last axis of a shape, without waiting for the counts. */
    static Chosen choose(
            GraphBuilder g,
            List<Dim> shape,
            Function<List<Dim>, Expr> wanted,
            Scalar type,
            Function<List<Dim>, Expr> value) {
        int last = shape.size() - 1;
        Dim length = shape.getLast();
        BiFunction<List<Dim>, Dim, List<Dim>> member = (word, bit) ->
                Indices.with(word, last, word.getLast().times(WORD).plus(bit));
        Function<List<Dim>, Dim> size =
                word -> length.minus(word.getLast().times(WORD)).min(WORD);
        Val words = g.map(
                INT64,
                Indices.with(shape, last, length.ceilDiv(WORD)),
                word -> Bits.where(size.apply(word), bit -> wanted.apply(member.apply(word, bit))));
        Dim groups = words.dim(last).ceilDiv(GROUP);
        Val totals = g.map(
                INT32,
                Indices.with(shape, last, groups),
                group -> countInGroup(
                        words, group, words.dim(last).minus(group.getLast().times(GROUP))));
        Val running = Prefixes.scan(g, totals.shape(), last, Prefixes.Monoid.sum(I32), totals::at);
        Function<List<Dim>, Expr> before = group -> Expr.when(
                Dim.ZERO.lt(group.getLast()),
                () -> running.at(Indices.with(group, last, group.getLast().minus(1))),
                () -> Expr.of(I32, 0));
        // A wide device has a task for each bit, and another one for each word.
        int parts = g.isWide() ? WORD : 1;
        Val values = g.routine(Tuples.appended(words.shape(), Dim.of(parts)), (r, task) -> {
                    var chosen = r.output(type.storage(), shape);
                    List<Dim> word = task.subList(0, last + 1);
                    Dim first = task.getLast().times(WORD / parts);
                    Expr bits = words.at(word);
                    Expr earlier = bits.and(Bits.below(first));
                    r.when(bits.and(Bits.below(first.plus(WORD / parts))).ne(earlier), () -> {
                        List<Dim> group =
                                Indices.with(word, last, word.getLast().floorDiv(GROUP));
                        var place = r.variable(before.apply(group)
                                .add(countInGroup(words, group, word.getLast().mod(GROUP)))
                                .add(Bits.count(earlier)));
                        r.forEach(
                                Dim.of(WORD / parts),
                                step -> r.when(Bits.has(bits, first.plus(step)), () -> {
                                    chosen.set(
                                            Indices.with(word, last, Dim.clamped(place.get(), length)),
                                            value.apply(member.apply(word, first.plus(step))));
                                    place.set(place.get().add(1));
                                }));
                    });
                })
                .getFirst();
        return new Chosen(
                values, g.map(INT32, shape.subList(0, last), row -> before.apply(Tuples.appended(row, groups))));
    }

    /** How many bits are set in the first words of a group. */
    private static Expr countInGroup(Val words, List<Dim> group, Dim count) {
        return Fold.sum(
                I32,
                List.of(count.min(GROUP)),
                word -> Bits.count(words.at(Indices.with(
                        group, group.size() - 1, group.getLast().times(GROUP).plus(word.getFirst())))));
    }

    /** The positions below {@code length} that pass a test, in order, as an int32 vector. */
    public static Val positions(GraphBuilder g, Dim length, Function<Dim, Expr> wanted) {
        Chosen chosen = choose(
                g,
                List.of(length),
                index -> wanted.apply(index.getFirst()),
                I32,
                index -> index.getFirst().to(I32));
        Dim count = g.readDims(chosen.counts).getFirst().max(0).min(length);
        return Shapes.narrow(g, chosen.values, 0, Dim.ZERO, count);
    }

    /** The indices of the elements that are not zero, in row-major order: int64 [rank, count]. */
    public static Val nonZero(GraphBuilder g, Val x) {
        Val found = positions(g, x.count(), i -> x.flat(i).to(Scalar.BOOL));
        return g.map(INT64, List.of(Dim.of(x.rank()), found.dim(0)), index -> {
            List<Dim> coordinates = Axes.unflatten(Dim.clamped(found.at(index.get(1)), x.count()), x.shape());
            return Tuples.pick(
                            index.get(0),
                            coordinates.stream().map(c -> c.to(I32)).toList())
                    .to(I64);
        });
    }

    /** The slices along an axis for which a boolean vector is set. The vector may be shorter than the axis. */
    public static Val compress(GraphBuilder g, Val x, Val condition, int axis) {
        Operands.requireRank("a condition", condition, 1);
        Dim length = x.dim(axis);
        return select(g, x, axis, positions(g, condition.dim(0), i -> {
            Expr wanted = condition.at(i).to(Scalar.BOOL);
            Expr inside = i.lt(length);
            return g.checked(
                    inside.or(wanted.not()), wanted.and(inside), "the condition selects past the end of the input");
        }));
    }

    /** The slices along an axis at a vector of positions that are known to be on it. */
    public static Val select(GraphBuilder g, Val x, int axis, Val positions) {
        Dim length = x.dim(axis);
        return g.map(
                x.element(),
                Indices.with(x.shape(), axis, positions.dim(0)),
                index -> x.at(Indices.with(index, axis, Dim.clamped(positions.at(index.get(axis)), length))));
    }
}
