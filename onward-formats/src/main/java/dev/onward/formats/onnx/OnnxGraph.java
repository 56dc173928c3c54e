package dev.onward.formats.onnx;

import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.ops.Indices;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A {@code GraphProto}, or the body of a function. */
record OnnxGraph(List<Port> inputs, Map<String, Tensor> initialisers, List<OnnxNode> nodes, List<Port> outputs) {

    /** The values that the nodes from {@code first} on, and the outputs, need from before that node. */
    Set<String> liveAt(int first) {
        Set<String> live = new LinkedHashSet<>();
        outputs.forEach(output -> live.add(output.name()));
        for (OnnxNode node : Indices.from(nodes, first).reversed()) {
            node.outputs().forEach(live::remove);
            live.addAll(node.uses());
        }
        return live;
    }

    /** The values that this takes from the graphs around it. */
    Set<String> captured() {
        Set<String> names = liveAt(0);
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
