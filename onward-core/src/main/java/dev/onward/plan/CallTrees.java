package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.source.Tree;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Turns the values of a script's callers into trees, and back. */
final class CallTrees {
    private static final int DEEPEST = 64;

    private CallTrees() {}

    /** The inputs of a call. Optional ones at the end may be left out. */
    static List<Tree<Value>> inputs(Method method, List<Value> values) {
        List<Port> ports = method.inputs();
        if (values.size() > ports.size() || !ports.stream().skip(values.size()).allMatch(Port::optional)) {
            throw Signature.wrongCount(ports, values.size());
        }
        List<Tree<Value>> trees = new ArrayList<>();
        for (int i = 0; i < ports.size(); i++) {
            trees.add(of(i < values.size() ? values.get(i) : new Value.None(), 0));
        }
        return trees;
    }

    private static Tree<Value> of(Value value, int depth) {
        if (depth > DEEPEST) {
            throw new OnwardException("an input is nested deeper than the limit of " + DEEPEST);
        }
        return switch (value) {
            case Tensor tensor ->
                tensor.type() == ElementType.STRING ? new Tree.Fixed<>(value) : new Tree.Leaf<>(value);
            case Value.Sequence(var items) ->
                new Tree.Items<>(items.stream().map(item -> of(item, depth + 1)).toList());
            case Value.Dictionary(var entries) ->
                new Tree.Entries<>(
                        List.copyOf(entries.keySet()),
                        entries.values().stream()
                                .map(item -> of(item, depth + 1))
                                .toList());
            case Value.None _ -> new Tree.Fixed<>(value);
        };
    }

    static Value value(Tree<Value> tree) {
        return switch (tree) {
            case Tree.Leaf<Value>(Value value) -> value;
            case Tree.Fixed<Value>(Object value) -> (Value) value;
            case Tree.Items<Value>(var items) ->
                new Value.Sequence(items.stream().map(CallTrees::value).toList());
            case Tree.Entries<Value>(var keys, var items) -> {
                Map<Object, Value> entries = new LinkedHashMap<>();
                keys.forEach(key -> entries.put(key, value(items.get(entries.size()))));
                yield new Value.Dictionary(entries);
            }
        };
    }
}
