package dev.onward.ops;

import static dev.onward.ir.Scalar.I32;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.Function;

/**
 * The positions of a vector, in one list for each of its values. A list keeps its positions in order.
 *
 * @param order the positions, list after list
 * @param bounds where each list starts in that, and where the last ends
 * @param shape how many lists there are, and the length of the longest
 */
record Partition(Val order, Val bounds, List<Dim> shape) {
    static Partition of(GraphBuilder g, Val keys) {
        Dim count = keys.dim(0);
        Val order = Sorts.positions(g, keys);
        Function<Dim, Expr> key = place -> keys.at(Dim.clamped(order.at(place), count));
        Val starts = Compactions.positions(
                g,
                count,
                place -> place.eq(Dim.ZERO)
                        .or(key.apply(place).ne(key.apply(place.minus(1).max(0)))));
        Dim lists = starts.dim(0);
        Val bounds = g.map(
                ElementType.INT32,
                List.of(lists.plus(1)),
                at -> Expr.when(at.getFirst().lt(lists), () -> starts.at(at).to(I32), () -> count.to(I32)));
        Val longest = g.map(
                ElementType.INT32,
                List.of(),
                _ -> Fold.reduce(List.of(lists), Expr.of(I32, 0), at -> length(bounds, at.getFirst()), Expr::max));
        return new Partition(
                order,
                bounds,
                List.of(lists, Dim.of(g.readScalar(longest)).max(0).min(count)));
    }

    private static Expr length(Val bounds, Dim list) {
        return bounds.at(list.plus(1)).sub(bounds.at(list));
    }

    /** Whether a list reaches as far as an index of the shape. */
    Expr has(List<Dim> index) {
        return index.getLast().to(I32).lt(length(bounds, index.getFirst()));
    }

    /** The position at an index of the shape, or any position beyond a list's end. */
    Dim member(List<Dim> index) {
        Dim count = order.dim(0);
        Dim place = Dim.clamped(bounds.at(index.getFirst()).add(index.getLast().to(I32)), count);
        return Dim.clamped(order.at(place), count);
    }
}
