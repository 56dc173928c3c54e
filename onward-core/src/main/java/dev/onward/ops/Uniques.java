package dev.onward.ops;

import static dev.onward.ElementType.BOOL;
import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.Function;

/**
 * The distinct slices of a tensor along an axis, as int64 vectors.
 *
 * @param first the position at which each first occurs
 * @param inverse for each position of the input, which distinct slice is there
 * @param counts how often each occurs
 */
public record Uniques(Val first, Val inverse, Val counts) {
    /** Finds them in ascending order, or else in the order in which they first occur. */
    public static Uniques of(GraphBuilder g, Val x, int axis, boolean sorted) {
        Dim length = x.dim(axis);
        Val order = Sorts.positions(g, List.of(), length, (_, a, b) -> less(x, axis, a, b));
        Function<Dim, Dim> source = i -> Dim.clamped(order.at(i), length);
        Val starts = g.map(
                BOOL,
                List.of(length),
                index -> Expr.when(
                        Dim.ZERO.lt(index.getFirst()),
                        () -> less(x, axis, source.apply(index.getFirst().minus(1)), source.apply(index.getFirst())),
                        () -> Expr.TRUE));
        Val heads = Compactions.positions(g, length, starts::at);
        Dim count = heads.dim(0);
        Val first = Elementwise.cast(g, Compactions.select(g, order, 0, heads), INT64);
        Val counts = g.map(INT64, heads.shape(), index -> {
            Dim next = index.getFirst().plus(1);
            return Expr.when(next.lt(count), () -> heads.at(next), () -> length.to(I32))
                    .sub(heads.at(index))
                    .to(I64);
        });
        Val places = invert(g, order);
        Val inverse = g.map(
                INT64,
                List.of(length),
                index -> Searches.leading(count, i -> heads.at(i).le(places.at(index)))
                        .sub(1)
                        .to(I64));
        if (sorted) {
            return new Uniques(first, inverse, counts);
        }
        Val byFirst =
                Sorts.positions(g, List.of(), count, (_, a, b) -> first.at(a).lt(first.at(b)));
        return new Uniques(
                Compactions.select(g, first, 0, byFirst),
                Elementwise.cast(g, Compactions.select(g, invert(g, byFirst), 0, inverse), INT64),
                Compactions.select(g, counts, 0, byFirst));
    }

    /** Compares two slices by the first element in which they differ. */
    private static Expr less(Val x, int axis, Dim a, Dim b) {
        return Fold.serial(Indices.without(x.shape(), axis), List.of(Expr.FALSE, Expr.FALSE), (index, state) -> {
                    Expr left = x.at(Indices.inserted(index, axis, a));
                    Expr right = x.at(Indices.inserted(index, axis, b));
                    Expr less = state.get(0);
                    Expr greater = state.get(1);
                    return List.of(
                            less.or(greater.not().and(Sorts.less(left, right))), greater.or(Sorts.less(right, left)));
                })
                .getFirst();
    }

    private static Val invert(GraphBuilder g, Val permutation) {
        return g.routine(
                        permutation.shape(),
                        (r, index) -> r.output(INT32, permutation.shape())
                                .set(
                                        List.of(Dim.clamped(permutation.at(index), permutation.dim(0))),
                                        index.getFirst().to(I32)))
                .getFirst();
    }
}
