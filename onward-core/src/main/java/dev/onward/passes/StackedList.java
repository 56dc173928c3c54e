package dev.onward.passes;

import dev.onward.ir.Dim;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Region;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A list whose items are the rows of a tensor, which can stand in for it where it is only counted and stacked. */
record StackedList(Val list, Val rows) {
    /** The region with the list's maker replaced by the tensor's, or null if the list has other uses. */
    @Nullable
    Region replace(Region region, Node maker, List<Node> makers) {
        List<Node> nodes = new ArrayList<>();
        for (Node node : region.nodes()) {
            List<Node> replaced =
                    node.equals(maker) ? makers : node.inputs().contains(list) ? use(node, maker) : List.of(node);
            if (replaced == null) {
                return null;
            }
            nodes.addAll(replaced);
        }
        return region.results().contains(list) ? null : new Region(region.parameters(), nodes, region.results());
    }

    private @Nullable List<Node> use(Node node, Node maker) {
        Dim count = rows.dim(0);
        return switch (node.op()) {
            case Op.ListLength(Symbol length) ->
                List.of(new Node(
                        new Op.Derive(List.of(length), List.of(count.to(Scalar.I64))),
                        List.of(),
                        List.of(),
                        node.origin()));
            case Op.ListJoin join
            when join.axis() == 0 && join.stack() && join.whenEmpty() == null ->
                List.of(
                        new Node(
                                new Op.Check(Dim.ZERO.lt(count), Op.ListJoin.EMPTY, List.of()),
                                List.of(),
                                List.of(),
                                node.origin()),
                        new Node(new Op.Share(rows.shape()), List.of(rows), node.outputs(), node.origin()));
            case Op.If branch -> {
                Region then = replace(branch.then(), maker, List.of());
                Region otherwise = replace(branch.otherwise(), maker, List.of());
                List<Val> inputs = node.inputs().stream()
                        .map(input -> input.equals(list) ? rows : input)
                        .toList();
                yield then == null || otherwise == null
                        ? null
                        : List.of(new Node(
                                new Op.If(branch.condition(), then, otherwise), inputs, node.outputs(), node.origin()));
            }
            default -> null;
        };
    }
}
