package dev.onward.ops;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** Padding. A negative amount crops. */
public final class Pads {
    private Pads() {}

    /** How the values beyond an edge follow from those inside. */
    public enum Border {
        EDGE,
        /** A mirror image that does not repeat the edge. */
        REFLECT,
        WRAP
    }

    /** Pads each axis with one value. */
    public static Val constant(GraphBuilder g, Val x, List<Dim> before, List<Dim> after, Expr value) {
        List<Dim> lead = offsets(g, before);
        return g.map(x.element(), shape(g, x, lead, offsets(g, after)), index -> {
            List<Dim> source = Indices.zip(index, lead, Dim::minus);
            return Expr.when(Indices.inside(source, x.shape()), () -> x.at(source), () -> value);
        });
    }

    /** Pads each axis with values from what is left of it after cropping. */
    public static Val border(GraphBuilder g, Val x, List<Dim> before, List<Dim> after, Border border) {
        List<Dim> lead = offsets(g, before);
        List<Dim> trail = offsets(g, after);
        List<Dim> shape = shape(g, x, lead, trail);
        List<UnaryOperator<Dim>> sources = new ArrayList<>();
        for (int axis = 0; axis < x.rank(); axis++) {
            Dim first = lead.get(axis);
            if (first.is(0) && trail.get(axis).is(0)) {
                sources.add(position -> position);
                continue;
            }
            Dim kept = x.dim(axis).plus(first.min(0)).plus(trail.get(axis).min(0));
            g.check(
                    kept.ge(Dim.ONE)
                            .and(kept.le(Dim.of(Sizes.LIMIT / 2)))
                            .or(shape.get(axis).eq(Dim.ZERO)),
                    "cannot pad axis %s of %s from its own values",
                    axis,
                    x.shape());
            sources.add(position ->
                    inside(position.minus(first.max(0)), kept, border).minus(first.min(0)));
        }
        return g.map(x.element(), shape, index -> x.at(Indices.zip(sources, index, UnaryOperator::apply)));
    }

    private static Dim inside(Dim position, Dim size, Border border) {
        return switch (border) {
            case EDGE -> position.min(size.minus(1)).max(0);
            case WRAP -> position.mod(size);
            case REFLECT -> {
                Dim period = size.minus(1).times(2).max(1);
                Dim phase = position.mod(period);
                yield phase.min(period.minus(phase));
            }
        };
    }

    private static List<Dim> offsets(GraphBuilder g, List<Dim> amounts) {
        return amounts.stream().map(amount -> Extents.offset(g, amount)).toList();
    }

    private static List<Dim> shape(GraphBuilder g, Val x, List<Dim> before, List<Dim> after) {
        return Extents.sizes(g, Indices.zip(x.shape(), Indices.zip(before, after, Dim::plus), Dim::plus));
    }
}
