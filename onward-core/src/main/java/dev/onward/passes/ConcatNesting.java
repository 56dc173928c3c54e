package dev.onward.passes;

import dev.onward.ir.Node;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.ops.Shapes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Rewrites a concatenation that adds one part to those of an earlier one to start with that one. A densely connected
 * block then grows in one buffer, where it would copy every part again for each layer.
 */
public final class ConcatNesting implements Pass {
    @Override
    public Stretch apply(Stretch stretch) {
        Map<Pattern.Concat, Val> earlier = new HashMap<>();
        List<Node> nodes = new ArrayList<>();
        for (Node node : stretch.nodes()) {
            if (node.pattern() instanceof Pattern.Concat concat) {
                nodes.addAll(nest(stretch, node, concat, earlier));
                earlier.put(concat, node.output());
            } else {
                nodes.add(node);
            }
        }
        return stretch.with(nodes);
    }

    private static List<Node> nest(
            Stretch stretch, Node node, Pattern.Concat concat, Map<Pattern.Concat, Val> earlier) {
        List<Val> parts = concat.parts();
        Val start = parts.size() > 2
                ? earlier.get(new Pattern.Concat(parts.subList(0, parts.size() - 1), concat.axis()))
                : null;
        return start == null
                ? List.of(node)
                : stretch.redefine(node, g -> Shapes.concat(g, List.of(start, parts.getLast()), concat.axis()));
    }
}
