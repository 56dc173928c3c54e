package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;

/** Tensors that are made from little or no data. */
public final class Fills {
    private Fills() {}

    /** Zero, false or the empty string. */
    public static Expr zero(Val like) {
        return Expr.of(like.scalar(), 0);
    }

    /** A tensor of rank 0 from a host expression. */
    public static Val scalar(GraphBuilder g, ElementType type, Expr value) {
        return g.tensorOf(type, List.of(), List.of(value.to(Scalar.of(type))));
    }

    /** Sizes as a vector of 64-bit integers. */
    public static Val vector(GraphBuilder g, List<Dim> sizes) {
        return g.tensorOf(
                ElementType.INT64,
                Dim.list(sizes.size()),
                sizes.stream().map(size -> size.to(Scalar.I64)).toList());
    }

    /** The numbers from {@code start} in steps of {@code step}, short of {@code end}. All three are on the host. */
    public static Val range(GraphBuilder g, ElementType type, Expr start, Expr end, Expr step) {
        g.check(step.ne(0), "expected a step other than 0");
        Dim count;
        if (type.isFloat()) {
            Expr steps = end.to(Scalar.F64).sub(start.to(Scalar.F64)).div(step.to(Scalar.F64));
            count = Dim.of(steps.ceil());
        } else {
            Dim distance = Dim.of(end).minus(Dim.of(start));
            count = Extents.choose(step.gt(0), distance, distance.times(-1)).ceilDiv(Dim.of(step.abs()));
        }
        return g.map(
                type,
                List.of(Extents.size(g, count.max(0))),
                index -> start.add(index.getFirst().to(start.type()).mul(step)));
    }

    /** A matrix with ones on one diagonal. */
    public static Val eye(GraphBuilder g, ElementType type, Dim rows, Dim columns, long diagonal) {
        return g.map(
                type,
                List.of(rows, columns),
                index -> index.get(1)
                        .minus(index.get(0))
                        .to(Scalar.I64)
                        .eq(Expr.of(Scalar.I64, diagonal))
                        .to(Scalar.of(type)));
    }

    /**
     * Adds an axis of length {@code depth}, with the second of two values at each index and the first elsewhere.
     * Negative indices count from the end, and one out of range marks nothing.
     */
    public static Val oneHot(GraphBuilder g, Val indices, int axis, Dim depth, Val values) {
        g.check(values.count().eq(Dim.of(2)), "expected two values, but found %s", values.shape());
        Dim size = Extents.size(g, depth);
        return g.map(values.element(), Indices.inserted(indices.shape(), axis, size), index -> {
            Expr hot = Gathers.fromStart(indices.at(Indices.without(index, axis)), size);
            return hot.eq(index.get(axis).to(Scalar.I64)).select(values.flat(Dim.ONE), values.flat(Dim.ZERO));
        });
    }
}
