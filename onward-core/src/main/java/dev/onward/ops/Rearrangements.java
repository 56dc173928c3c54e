package dev.onward.ops;

import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.UnaryOperator;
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

    public static Val swapAxes(GraphBuilder g, Val x, int first, int second) {
        return Shapes.transpose(
                g, x, Indices.with(Indices.with(Indices.range(0, x.rank()), first, second), second, first));
    }

    /** Applies a layer for [N, C, spatial...] to a tensor whose channels are last. */
    public static Val channelsLast(GraphBuilder g, Val x, UnaryOperator<Val> layer) {
        int last = x.axis(-1);
        return moveAxis(g, layer.apply(moveAxis(g, x, last, 1)), 1, last);
    }

    /** Repeats each position of an axis in place. */
    public static Val repeat(GraphBuilder g, Val x, int axis, int times) {
        return g.map(
                x.element(),
                Indices.with(x.shape(), axis, x.dim(axis).times(times)),
                index -> x.at(Indices.with(index, axis, index.get(axis).floorDiv(times))));
    }
}
