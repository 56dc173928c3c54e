package dev.onward.ir;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** A whole graph, or the body of a branch or loop. Its nodes are in order, and may use values of outer regions. */
public record Region(List<Val> parameters, List<Node> nodes, List<Val> results) {
    /** The values that this takes from outer regions, other than constants. */
    public Set<Val> captured() {
        Set<Val> used = new LinkedHashSet<>();
        Set<Val> own = new HashSet<>(parameters);
        for (Node node : nodes) {
            used.addAll(node.inputs());
            own.addAll(node.outputs());
        }
        used.addAll(results);
        used.removeIf(value -> own.contains(value) || value.isConstant());
        return used;
    }
}
