package dev.onward.ops;

import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.stream.IntStream;

/** Moves of whole axes. */
public final class Rearrangements {
    private Rearrangements() {}

    /** Joins tensors of one shape along a new axis. */
    public static Val stack(GraphBuilder g, List<Val> parts, int axis) {
        return Shapes.concat(
                g,
                parts.stream().map(x -> Reshapes.unsqueeze(g, x, List.of(axis))).toList(),
                axis);
    }

    /** Moves one axis and keeps the order of the others. */
    public static Val moveAxis(GraphBuilder g, Val x, int from, int to) {
        List<Integer> others =
                Indices.without(IntStream.range(0, x.rank()).boxed().toList(), from);
        return Shapes.transpose(g, x, Indices.inserted(others, to, from));
    }
}
