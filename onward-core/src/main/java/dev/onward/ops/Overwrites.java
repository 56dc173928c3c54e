package dev.onward.ops;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;

/** The inverses of slicing: a tensor with one part replaced. */
public final class Overwrites {
    private Overwrites() {}

    /** Replaces the positions {@code first}, {@code first + step} and so on of an axis, as many as the part has. */
    public static Val slice(GraphBuilder g, Val whole, Val part, int axis, Dim first, long step) {
        if (part.shape().equals(whole.shape()) && first.is(0)) {
            return part;
        }
        return g.map(whole.element(), whole.shape(), index -> {
            Dim distance = index.get(axis).minus(first);
            Dim position = distance.floorDiv(step);
            return Expr.when(
                    position.within(part.dim(axis)).and(distance.mod(step).eq(Dim.ZERO)),
                    () -> part.at(Indices.with(index, axis, position)),
                    () -> whole.at(index));
        });
    }

    /** Replaces the slice at one position of an axis, which the part lacks. */
    public static Val select(GraphBuilder g, Val whole, Val part, int axis, Dim position) {
        return slice(g, whole, Reshapes.unsqueeze(g, part, List.of(axis)), axis, position, 1);
    }
}
