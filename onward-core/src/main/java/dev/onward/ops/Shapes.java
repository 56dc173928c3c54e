package dev.onward.ops;

import dev.onward.OnwardException;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Operators that only move elements. Each is a map, and costs nothing where it fuses or becomes a view. */
public final class Shapes {
    private Shapes() {}

    public static Val reshape(GraphBuilder g, Val x, List<Dim> shape) {
        if (shape.equals(x.shape())) {
            return x;
        }
        g.check(Dim.product(shape).eq(x.count()), "cannot reshape %s to %s", x.shape(), shape);
        Val source = g.beforeReshapes(x).shape().equals(shape) ? g.beforeReshapes(x) : x;
        return g.reshapeOf(x, g.map(x.element(), shape, index -> source.at(reindex(index, shape, source.shape()))));
    }

    /** Moves an index between shapes of equal size, one group of axes at a time so that the others stay simple. */
    private static List<Dim> reindex(List<Dim> index, List<Dim> from, List<Dim> to) {
        for (int i = 1; i < from.size(); i++) {
            Dim leading = Dim.product(from.subList(0, i));
            for (int j = 1; j < to.size(); j++) {
                if (leading.equals(Dim.product(to.subList(0, j)))) {
                    return Indices.join(
                            Axes.unflatten(Axes.flatten(index, from.subList(0, i)), to.subList(0, j)),
                            reindex(Indices.from(index, i), Indices.from(from, i), Indices.from(to, j)));
                }
            }
        }
        return Axes.unflatten(Axes.flatten(index, from), to);
    }

    /** Output axis {@code i} is input axis {@code order[i]}. */
    public static Val transpose(GraphBuilder g, Val x, List<Integer> order) {
        List<Integer> axes = IntStream.range(0, x.rank()).boxed().toList();
        if (!order.stream().sorted().toList().equals(axes)) {
            throw new OnwardException("expected an order of the axes of " + x + ", but found " + order);
        }
        if (order.equals(axes)) {
            return x;
        }
        return g.map(
                x.element(),
                order.stream().map(x::dim).toList(),
                index -> x.at(axes.stream()
                        .map(axis -> index.get(order.indexOf(axis)))
                        .toList()));
    }

    /** The {@code length} positions of an axis from {@code start}, which the caller has shown to be inside it. */
    public static Val narrow(GraphBuilder g, Val x, int axis, Dim start, Dim length) {
        return g.map(
                x.element(),
                Indices.with(x.shape(), axis, length),
                index -> x.at(Indices.with(index, axis, index.get(axis).plus(start))));
    }

    public static Val concat(GraphBuilder g, List<Val> inputs, int axis) {
        Val first = inputs.getFirst();
        List<Dim> others = Indices.without(first.shape(), axis);
        List<Val> parts = new ArrayList<>();
        Dim total = Dim.ZERO;
        for (Val part : inputs) {
            Elementwise.commonType(first, part);
            g.check(
                    part.rank() == first.rank()
                            ? Indices.same(others, Indices.without(part.shape(), axis))
                            : Expr.FALSE,
                    "expected shapes that differ only on axis %s, but found %s and %s",
                    axis,
                    first.shape(),
                    part.shape());
            total = total.plus(part.dim(axis));
            if (!part.dim(axis).is(0)) {
                parts.add(part);
            }
        }
        if (parts.size() <= 1) {
            return parts.isEmpty() ? first : parts.getFirst();
        }
        return g.map(
                first.element(),
                Indices.with(first.shape(), axis, total),
                index -> pick(parts, axis, index),
                new Pattern.Concat(parts, axis));
    }

    /** Finds the part by bisection. */
    private static Expr pick(List<Val> parts, int axis, List<Dim> index) {
        if (parts.size() == 1) {
            return parts.getFirst().at(index);
        }
        List<Val> low = parts.subList(0, parts.size() / 2);
        Dim border = low.stream().map(part -> part.dim(axis)).reduce(Dim.ZERO, Dim::plus);
        Dim position = index.get(axis);
        return Expr.when(
                position.lt(border),
                () -> pick(low, axis, index),
                () -> pick(Indices.from(parts, low.size()), axis, Indices.with(index, axis, position.minus(border))));
    }
}
