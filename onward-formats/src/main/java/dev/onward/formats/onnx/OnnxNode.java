package dev.onward.formats.onnx;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A {@code NodeProto}. An empty name among the inputs or outputs marks one that is left out. */
record OnnxNode(
        String name, OperatorName operator, List<String> inputs, List<String> outputs, Map<String, Attribute> attributes) {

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

    /** The values that this reads, directly or from inside its subgraphs. */
    Set<String> uses() {
        Set<String> names = new LinkedHashSet<>(inputs);
        subgraphs().forEach(graph -> names.addAll(graph.captured()));
        names.remove("");
        return names;
    }

    /** How errors name this node. Many files leave nodes unnamed, and then its first output identifies it. */
    String describe(int opset) {
        String label = name.isEmpty() && !outputs.isEmpty() ? outputs.getFirst() : name;
        return "node \"" + label + "\" (" + operator + ", opset " + opset + ")";
    }
}
