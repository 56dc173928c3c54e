package dev.onward.ops;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Pools the last axes to given sizes. A bin takes every element that it overlaps. */
public final class AdaptivePools {
    private AdaptivePools() {}

    public static Val average(GraphBuilder g, Val x, List<Dim> sizes) {
        if (sizes.stream().allMatch(size -> size.is(1))) {
            return Reductions.mean(
                    Reduction.of(g, x.shape(), Indices.range(x.rank() - sizes.size(), x.rank()), true), x);
        }
        return pool(
                g,
                x,
                sizes,
                (extents, element) -> Fold.sum(x.scalar(), extents, element)
                        .div(Dim.product(extents).to(x.scalar())));
    }

    public static Val max(GraphBuilder g, Val x, List<Dim> sizes) {
        return pool(
                g, x, sizes, (extents, element) -> Fold.reduce(extents, Maths.lowest(x.element()), element, Expr::max));
    }

    private static Val pool(
            GraphBuilder g, Val x, List<Dim> sizes, BiFunction<List<Dim>, Function<List<Dim>, Expr>, Expr> fold) {
        int first = x.rank() - sizes.size();
        List<Dim> shape = Indices.join(x.shape().subList(0, first), Extents.sizes(g, sizes));
        for (int axis = first; axis < x.rank(); axis++) {
            g.check(
                    x.dim(axis).times(shape.get(axis).plus(1)).le(Dim.of(Sizes.LIMIT)),
                    "cannot pool %s to %s",
                    x.shape(),
                    shape);
        }
        return shape.equals(x.shape())
                ? x
                : g.map(x.element(), shape, index -> {
                    List<Dim> starts = new ArrayList<>();
                    List<Dim> extents = new ArrayList<>();
                    for (int axis = first; axis < x.rank(); axis++) {
                        starts.add(index.get(axis).times(x.dim(axis)).floorDiv(shape.get(axis)));
                        extents.add(index.get(axis)
                                .plus(1)
                                .times(x.dim(axis))
                                .ceilDiv(shape.get(axis))
                                .minus(starts.getLast()));
                    }
                    return fold.apply(
                            extents,
                            step -> x.at(Indices.join(index.subList(0, first), Indices.zip(starts, step, Dim::plus))));
                });
    }
}
