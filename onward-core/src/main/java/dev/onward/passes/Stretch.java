package dev.onward.passes;

import dev.onward.ir.Axes;
import dev.onward.ir.Evaluator;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A run of compute nodes with no work for the host between them. It holds no node that its exports do not need. */
public final class Stretch {
    private final List<Node> nodes = new ArrayList<>();
    private final Set<Val> exports;
    private final Evaluator evaluator;
    private final Map<Val, Node> producers = new HashMap<>();
    private final Map<Val, List<Node>> users = new HashMap<>();

    /** The exports are the values that something after the stretch reads. */
    public Stretch(List<Node> candidates, Set<Val> exports, Evaluator evaluator) {
        this.exports = exports;
        this.evaluator = evaluator;
        for (Node node : candidates.reversed()) {
            if (node.outputs().stream().anyMatch(output -> exports.contains(output) || users.containsKey(output))) {
                nodes.add(node);
                node.outputs().forEach(output -> producers.put(output, node));
                for (Val input : new HashSet<>(node.inputs())) {
                    users.computeIfAbsent(input, _ -> new ArrayList<>()).addFirst(node);
                }
            }
        }
        Collections.reverse(nodes);
    }

    public Stretch with(List<Node> newNodes) {
        return new Stretch(newNodes, exports, evaluator);
    }

    public List<Node> nodes() {
        return Collections.unmodifiableList(nodes);
    }

    public boolean isExported(Val value) {
        return exports.contains(value);
    }

    /** The node that defines a value, or null for one that comes from outside. */
    public @Nullable Node producer(Val value) {
        return producers.get(value);
    }

    /** The nodes that read a value, in order. */
    public List<Node> users(Val value) {
        return users.getOrDefault(value, List.of());
    }

    /** The node that reads a value, if nothing else does. */
    public @Nullable Node onlyUser(Val value) {
        return users(value).size() == 1 && !isExported(value) ? users(value).getFirst() : null;
    }

    /** A builder for constants and new nodes, which are said to come from the same source as {@code node}. */
    public GraphBuilder builder(Node node) {
        GraphBuilder g = new GraphBuilder(evaluator);
        g.origin(node.origin());
        return g;
    }

    /** Nodes that define the output of {@code node} in another way. What they check is taken to hold already. */
    public List<Node> redefine(Node node, Function<GraphBuilder, Val> definition) {
        GraphBuilder g = builder(node);
        Val result = definition.apply(g);
        List<Node> built = new ArrayList<>(g.finish(List.of(), List.of()).nodes());
        built.removeIf(step -> step.op() instanceof Op.Check);
        if (!built.isEmpty() && built.getLast().outputs().equals(List.of(result))) {
            Node last = built.removeLast();
            built.add(new Node(last.op(), last.inputs(), node.outputs(), last.origin()));
        } else {
            Axes axes = Axes.over(node.output().shape());
            built.add(Node.of(new Op.Map(axes, result.at(axes.index())), node.output(), node.origin()));
        }
        return built;
    }

    /** Checks that each value is defined once, before its users. */
    public Stretch verify() {
        Set<Val> defined = new HashSet<>();
        for (Node node : nodes) {
            for (Val input : node.inputs()) {
                if (producers.containsKey(input) && !defined.contains(input)) {
                    throw new IllegalStateException(node.origin() + " reads a value before it is defined");
                }
            }
            if (!node.outputs().stream().allMatch(defined::add)) {
                throw new IllegalStateException(node.origin() + " defines a value again");
            }
        }
        if (!defined.containsAll(exports)) {
            throw new IllegalStateException("an export is no longer defined");
        }
        return this;
    }
}
