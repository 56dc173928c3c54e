package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.Outputs;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.source.Tree;
import java.util.ArrayList;
import java.util.Collections;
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

    /** The inputs of a call that has nothing but tensors. */
    static <T> List<Tree<T>> ofLeaves(Method method, List<T> tensors) {
        List<Tree<T>> trees =
                new ArrayList<>(tensors.stream().map(Tree.Leaf::new).toList());
        if (method.inputs().stream().skip(1).allMatch(Port::optional)
                && method.inputs().stream().limit(1).anyMatch(port -> port.kind() == Port.Kind.SEQUENCE)) {
            trees = new ArrayList<>(List.of(new Tree.Items<>(trees)));
        }
        int count = inputs(method, Collections.nCopies(trees.size(), new Value.None()))
                .size();
        trees.addAll(Collections.nCopies(count - trees.size(), new Tree.Fixed<>(new Value.None())));
        return trees;
    }

    static List<String> names(Method method) {
        return method.outputs().stream().map(Port::name).toList();
    }

    /** The name of each leaf of some outputs, as {@link Outputs#flattened} gives them. */
    static <T> List<String> leafNames(Method method, List<Tree<T>> outputs) {
        Tensor leaf = Tensor.of(new float[0], 0);
        List<Value> values = outputs.stream()
                .map(output -> value(output.<Value>map(_ -> leaf)))
                .toList();
        Map<String, Tensor> tensors = new Outputs(names(method), values).flattened();
        tensors.forEach((name, tensor) -> {
            if (tensor.type() == ElementType.STRING) {
                throw new OnwardException("the output '" + name
                        + "' is text, so it cannot stay on the device; run on host tensors instead");
            }
        });
        return List.copyOf(tensors.keySet());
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
