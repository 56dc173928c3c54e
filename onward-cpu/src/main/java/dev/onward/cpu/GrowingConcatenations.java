package dev.onward.cpu;

import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.ops.Shapes;
import dev.onward.passes.Pass;
import dev.onward.passes.Stretch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Makes a concatenation that starts with all the parts of an earlier one start with that one instead, as in a dense
 * block. The planner then lays each inside the next, and no part is copied.
 */
final class GrowingConcatenations implements Pass {
    @Override
    public Stretch apply(Stretch stretch) {
        Map<Pattern.Concat, Val> earlier = new HashMap<>();
        List<Node> nodes = new ArrayList<>();
        for (Node node : stretch.nodes()) {
            if (node.op() instanceof Op.Map map && map.pattern() instanceof Pattern.Concat concat) {
                List<Val> parts = shortened(concat, earlier);
                nodes.addAll(
                        parts.size() == concat.parts().size()
                                ? List.of(node)
                                : stretch.redefine(node, g -> Shapes.concat(g, parts, concat.axis())));
                earlier.put(concat, node.output());
            } else {
                nodes.add(node);
            }
        }
        return stretch.with(nodes);
    }

    private static List<Val> shortened(Pattern.Concat concat, Map<Pattern.Concat, Val> earlier) {
        List<Val> parts = concat.parts();
        for (int length = parts.size() - 1; length > 1; length--) {
            Val start = earlier.get(new Pattern.Concat(parts.subList(0, length), concat.axis()));
            if (start != null) {
                List<Val> fewer = new ArrayList<>(List.of(start));
                fewer.addAll(parts.subList(length, parts.size()));
                return fewer;
            }
        }
        return parts;
    }
}
