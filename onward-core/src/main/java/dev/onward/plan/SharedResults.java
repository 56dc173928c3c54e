package dev.onward.plan;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import dev.onward.kernel.View;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Lets a result that only reshapes what the host has joined or carried share that memory, where it would be copied. */
final class SharedResults {
    private SharedResults() {}

    /** The nodes of a region, with each such reshape run by the host after all the others, and so after its checks. */
    static List<Node> apply(List<Node> nodes, List<Val> results) {
        Map<Val, Val> sources = new HashMap<>();
        Set<Val> read = new HashSet<>();
        for (Node node : nodes) {
            read.addAll(node.inputs());
            if (node.op() instanceof Op.Control) {
                node.outputs().forEach(output -> sources.put(output, output));
            } else if (node.inputs().size() == 1
                    && sources.containsKey(node.inputs().getFirst())
                    && isReshape(node)) {
                sources.put(node.output(), sources.get(node.inputs().getFirst()));
            }
        }
        List<Node> kept = new ArrayList<>();
        List<Node> shared = new ArrayList<>();
        for (Node node : nodes) {
            Val source = node.op() instanceof Op.Map ? sources.get(node.output()) : null;
            if (source != null && !read.contains(node.output()) && results.contains(node.output())) {
                shared.add(
                        new Node(new Op.Share(node.output().shape()), List.of(source), node.outputs(), node.origin()));
            } else {
                kept.add(node);
            }
        }
        kept.addAll(shared);
        return kept;
    }

    private static boolean isReshape(Node node) {
        if (!(node.op() instanceof Op.Map map)
                || !(map.body().term() instanceof Term.Load(Val source, List<Dim> index))) {
            return false;
        }
        Val output = node.output();
        return source.element() == output.element()
                && source.count().equals(output.count())
                && View.dense(source.element(), source.shape())
                        .position(index)
                        .equals(Axes.flatten(map.axes().index(), output.shape()));
    }
}
