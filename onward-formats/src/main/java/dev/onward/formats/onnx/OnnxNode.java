package dev.onward.formats.onnx;

import dev.onward.OnwardException;
import dev.onward.formats.graphs.Step;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.stream.Stream;

/** A {@code NodeProto}. An empty name among the inputs or outputs marks one that is left out. */
record OnnxNode(
        String name,
        OperatorName operator,
        List<String> inputs,
        List<String> outputs,
        Map<String, Attribute> attributes)
        implements Step {

    /** The default domain is the empty string. Only functions have overloads. */
    record OperatorName(String domain, String type, String overload) {
        @Override
        public String toString() {
            return domain.isEmpty() ? type : domain + "." + type;
        }
    }

    List<OnnxGraph> subgraphs() {
        return attributes.values().stream()
                .flatMap(value -> value instanceof Attribute.Graphs(var graphs) ? graphs.stream() : Stream.empty())
                .toList();
    }

    @Override
    public Set<String> uses() {
        Set<String> names = new LinkedHashSet<>(inputs);
        subgraphs().forEach(graph -> names.addAll(graph.captured()));
        names.remove("");
        return names;
    }

    /**
     * Moves each node behind those that it reads. ONNX requires that order, but tools that add casts to a model often
     * append them.
     */
    static List<OnnxNode> inOrder(List<OnnxNode> nodes) {
        Map<String, Integer> producers = new HashMap<>();
        List<List<Integer>> readers = new ArrayList<>();
        for (OnnxNode node : nodes) {
            for (String output : node.outputs) {
                if (!output.isEmpty() && producers.put(output, readers.size()) != null) {
                    throw new OnwardException("the value '" + output + "' is defined twice");
                }
            }
            readers.add(new ArrayList<>());
        }
        int[] awaited = new int[nodes.size()];
        PriorityQueue<Integer> ready = new PriorityQueue<>();
        for (int i = 0; i < nodes.size(); i++) {
            for (String name : nodes.get(i).uses()) {
                if (producers.containsKey(name)) {
                    readers.get(producers.get(name)).add(i);
                    awaited[i]++;
                }
            }
            if (awaited[i] == 0) {
                ready.add(i);
            }
        }
        List<OnnxNode> ordered = new ArrayList<>();
        while (!ready.isEmpty()) {
            int next = ready.remove();
            ordered.add(nodes.get(next));
            for (int reader : readers.get(next)) {
                if (--awaited[reader] == 0) {
                    ready.add(reader);
                }
            }
        }
        if (ordered.size() < nodes.size()) {
            throw new OnwardException("the graph has a cycle: some nodes depend on their own outputs");
        }
        return ordered;
    }

    /** How errors name this node. Many files leave nodes unnamed, and then its first output identifies it. */
    String describe(int opset) {
        String label = name.isEmpty() && !outputs.isEmpty() ? outputs.getFirst() : name;
        return "node \"" + label + "\" (" + operator + ", opset " + opset + ")";
    }
}
