package dev.onward.formats.onnx;

import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.formats.graphs.Step;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A {@code GraphProto}, or the body of a function. */
record OnnxGraph(List<Port> inputs, Map<String, Tensor> initialisers, List<OnnxNode> nodes, List<Port> outputs) {

    List<String> results() {
        return outputs.stream().map(Port::name).toList();
    }

    /** The values that this takes from the graphs around it. */
    Set<String> captured() {
        Set<String> names = Step.needs(nodes, results());
        inputs.forEach(input -> names.remove(input.name()));
        names.removeAll(initialisers.keySet());
        return names;
    }

    /** The inputs that a caller supplies. One that has an initialiser is a constant. */
    List<Port> parameters() {
        return inputs.stream()
                .filter(input -> !initialisers.containsKey(input.name()))
                .toList();
    }
}
