package dev.onward.ops;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Reads at positions that are data. Negative ones count from the end, and one out of range fails the call. */
public final class Gathers {
    private static final String OUT_OF_RANGE = "an index is out of range";

    private Gathers() {}

    /** Replaces an axis by those of the indices. */
    public static Val gather(GraphBuilder g, Val x, Val indices, int axis) {
        requireIndices(g, indices, List.of(x.dim(axis)));
        int end = axis + indices.rank();
        return g.map(
                x.element(),
                around(x.shape(), axis, axis + 1, indices.shape()),
                index -> at(
                        g,
                        indices.at(index.subList(axis, end)),
                        x.dim(axis),
                        position -> x.at(around(index, axis, end, List.of(position)))));
    }

    /** Takes each element's position on one axis from indices of the result's shape. */
    public static Val elements(GraphBuilder g, Val x, Val indices, int axis) {
        Expr fits = Expr.of(indices.rank() == x.rank());
        for (int other = 0; other < Math.min(x.rank(), indices.rank()); other++) {
            fits = other == axis ? fits : fits.and(indices.dim(other).le(x.dim(other)));
        }
        g.check(fits, "expected indices that fit inside %s, but found %s", x.shape(), indices.shape());
        requireIndices(g, indices, List.of(x.dim(axis)));
        return g.map(
                x.element(),
                indices.shape(),
                index -> at(g, indices.at(index), x.dim(axis), position -> x.at(Indices.with(index, axis, position))));
    }

    /** The last axis of the indices holds coordinates for the axes of {@code x} after the shared batch axes. */
    public static Val slices(GraphBuilder g, Val x, Val indices, int batchAxes) {
        int outer = indices.axis(-1);
        long depth = g.fixed(indices.dim(-1));
        if (batchAxes < 0 || batchAxes > outer || batchAxes + depth > x.rank()) {
            throw new OnwardException(
                    "the indices " + indices + " do not suit " + x + " with " + batchAxes + " batch axes");
        }
        List<Dim> batch = x.shape().subList(0, batchAxes);
        g.check(
                Indices.same(batch, indices.shape().subList(0, batchAxes)),
                "expected indices with the batch %s, but found %s",
                batch,
                indices.shape());
        int end = batchAxes + (int) depth;
        requireIndices(g, indices, x.shape().subList(batchAxes, end));
        return g.map(x.element(), around(x.shape(), 0, end, indices.shape().subList(0, outer)), index -> {
            List<Dim> source = new ArrayList<>(index.subList(0, batchAxes));
            Expr inside = Expr.TRUE;
            for (int i = 0; i < depth; i++) {
                Dim extent = x.dim(batchAxes + i);
                Expr position = fromStart(indices.at(Indices.join(index.subList(0, outer), Dim.list(i))), extent);
                inside = inside.and(Operands.isOn(position, extent));
                source.add(Dim.clamped(position, extent));
            }
            return g.checked(inside, x.at(Indices.join(source, Indices.from(index, outer))), OUT_OF_RANGE);
        });
    }

    /** An index that may count from the end, as a 64-bit position that does not. */
    public static Expr fromStart(Expr index, Dim extent) {
        Expr wide = index.to(Scalar.I64);
        return wide.lt(0).select(wide.add(extent.to(Scalar.I64)), wide);
    }

    /** An index that the host knows is checked there, which leaves a plain view. */
    private static Expr at(GraphBuilder g, Expr index, Dim extent, Function<Dim, Expr> element) {
        Expr position = fromStart(index, extent);
        if (position.isHost()) {
            g.check(
                    Operands.isOn(position, extent),
                    OUT_OF_RANGE + ": %s on an axis of size %s",
                    Dim.of(index),
                    extent);
            return element.apply(Dim.of(position));
        }
        return g.checked(Operands.isOn(position, extent), element.apply(Dim.clamped(position, extent)), OUT_OF_RANGE);
    }

    /** Requires integers, and none at all if an axis that they index is empty, since nothing could be clamped to. */
    public static void requireIndices(GraphBuilder g, Val indices, List<Dim> extents) {
        if (!indices.element().isInteger()) {
            throw new OnwardException("expected integer indices, but found " + indices);
        }
        for (Dim extent : extents) {
            g.check(extent.ge(Dim.ONE).or(indices.count().eq(Dim.ZERO)), OUT_OF_RANGE + ", since the axis is empty");
        }
    }

    private static List<Dim> around(List<Dim> items, int from, int to, List<Dim> middle) {
        return Indices.join(Indices.join(items.subList(0, from), middle), Indices.from(items, to));
    }
}
