package dev.onward.ops;

import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.Function;

/** Selections whose size depends on the data. A prefix sum gives each chosen element its place. */
public final class Compactions {
    /** The chosen positions of each row, int32 [rows..., length], of which the first {@code counts} [rows...] are set. */
    record Chosen(Val positions, Val counts) {}

    private Compactions() {}

    /** Chooses along the last axis of a shape, without waiting for the counts. */
    static Chosen choose(GraphBuilder g, List<Dim> shape, Function<List<Dim>, Expr> wanted) {
        int last = shape.size() - 1;
        Dim length = shape.getLast();
        Val places = Prefixes.scan(
                g,
                shape,
                last,
                Prefixes.Monoid.sum(I32),
                index -> wanted.apply(index).to(I32));
        Val positions = g.routine(shape, (r, index) -> {
                    var chosen = r.output(INT32, shape);
                    Dim place = Dim.clamped(places.at(index).sub(1), length);
                    r.when(
                            wanted.apply(index),
                            () -> chosen.set(
                                    Indices.with(index, last, place),
                                    index.getLast().to(I32)));
                })
                .getFirst();
        Val counts = g.map(
                INT32,
                shape.subList(0, last),
                row -> Expr.when(
                        Dim.ZERO.lt(length),
                        () -> places.at(Tuples.appended(row, length.minus(1))),
                        () -> Expr.of(I32, 0)));
        return new Chosen(positions, counts);
    }

    /** The positions below {@code length} that pass a test, in order, as an int32 vector. */
    public static Val positions(GraphBuilder g, Dim length, Function<Dim, Expr> wanted) {
        Chosen chosen = choose(g, List.of(length), index -> wanted.apply(index.getFirst()));
        Dim count = g.readDims(chosen.counts).getFirst().max(0).min(length);
        return Shapes.narrow(g, chosen.positions, 0, Dim.ZERO, count);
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
