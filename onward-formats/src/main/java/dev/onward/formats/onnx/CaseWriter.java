package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.files.AtomicFile;
import dev.onward.formats.files.Message;
import dev.onward.formats.graphs.Step;
import dev.onward.ops.Indices;
import dev.onward.source.Excerpt;
import dev.onward.source.SourceModel;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Saves some nodes of a model in ONNX's test layout. The numbers are those of the fields in {@code onnx.proto}. */
final class CaseWriter {
    /** From this version on, an initialiser need not be an input too. */
    private static final int OLDEST_IR_VERSION = 4;

    private final Message message;
    private final OnnxModel model;
    private final OnnxGraph graph;

    CaseWriter(Message message, OnnxModel model) {
        this.message = message;
        this.model = model;
        this.graph = model.main().graph();
    }

    void save(Excerpt excerpt, Path folder) {
        List<OnnxNode> nodes = graph.nodes().stream()
                .filter(node -> holds(model.main(), node, excerpt.origins()))
                .toList();
        if (nodes.isEmpty()) {
            throw new OnwardException("expected a node of the model to save, but found " + excerpt.origins());
        }
        Set<String> operands = Step.needs(nodes, List.of());
        Set<String> results = new LinkedHashSet<>();
        for (OnnxNode node : nodes) {
            results.removeAll(node.uses());
            results.addAll(node.outputs());
        }
        results.remove("");
        Map<String, Tensor> values = values(Indices.join(List.copyOf(operands), List.copyOf(results)), excerpt);

        Fields small = new Fields().string(2, "excerpt");
        Map<List<String>, MemorySegment> stored = storedNodes();
        nodes.forEach(node -> small.bytes(1, Objects.requireNonNull(stored.get(node.outputs()))));
        Set<String> varying = varying();
        Map<String, byte[]> files = new LinkedHashMap<>();
        int inputs = 0;
        int outputs = 0;
        for (Map.Entry<String, Tensor> value : values.entrySet()) {
            Fields tensor = tensor(value.getKey(), value.getValue());
            if (results.contains(value.getKey())) {
                small.message(12, declaration(value.getKey(), value.getValue()));
                files.put("test_data_set_0/output_" + outputs++ + ".pb", tensor.toByteArray());
            } else if (varying.contains(value.getKey())) {
                small.message(11, declaration(value.getKey(), value.getValue()));
                files.put("test_data_set_0/input_" + inputs++ + ".pb", tensor.toByteArray());
            } else {
                small.message(5, tensor);
            }
        }
        files.put("model.onnx", modelAround(small).toByteArray());
        files.put("data.json", ("{\"relative_l2\": " + excerpt.tolerance() + "}\n").getBytes(StandardCharsets.UTF_8));
        AtomicFile.saveFolder(folder, files);
    }

    /** Whether a node is one of those named, or has one in a subgraph or in the function that it calls. */
    private boolean holds(OnnxModel.Body body, OnnxNode node, Set<String> origins) {
        OnnxModel.Body function = model.functions().get(node.operator());
        return origins.contains(node.describe(body.opset(node)))
                || node.subgraphs().stream()
                        .flatMap(subgraph -> subgraph.nodes().stream())
                        .anyMatch(inner -> holds(body, inner, origins))
                || (function != null
                        && function.graph().nodes().stream().anyMatch(inner -> holds(function, inner, origins)));
    }

    /** Runs the model with these values as its outputs. */
    private Map<String, Tensor> values(List<String> names, Excerpt excerpt) {
        OnnxGraph probe =
                new OnnxGraph(graph.inputs(), graph.initialisers(), graph.nodes(), ModelReader.untyped(names));
        List<Value> found = excerpt.run()
                .apply(SourceModel.of(
                        graph.parameters(),
                        probe.outputs(),
                        (g, inputs) -> new Importer(model, model.main(), null).build(g, probe, inputs)));
        Map<String, Tensor> values = new LinkedHashMap<>();
        for (String name : names) {
            if (!(found.get(values.size()) instanceof Tensor tensor)) {
                throw new OnwardException("a saved node takes and yields only tensors, but '" + name + "' is none");
            }
            values.put(name, tensor);
        }
        return values;
    }

    /** The values that depend on the inputs. The others stay constants, since kernels treat those differently. */
    private Set<String> varying() {
        Set<String> names = new HashSet<>();
        graph.parameters().forEach(port -> names.add(port.name()));
        for (OnnxNode node : graph.nodes()) {
            if (node.uses().stream().anyMatch(names::contains)) {
                names.addAll(node.outputs());
            }
        }
        return names;
    }

    /** The bytes of each node, by its outputs. */
    private Map<List<String>, MemorySegment> storedNodes() {
        Message stored = message.message(7);
        Iterator<MemorySegment> bytes = stored.byteStrings(1).iterator();
        Map<List<String>, MemorySegment> nodes = new HashMap<>();
        stored.messages(1).forEach(node -> nodes.put(node.strings(2), bytes.next()));
        return nodes;
    }

    private Fields modelAround(Fields small) {
        Fields whole = new Fields()
                .integer(1, Math.max(OLDEST_IR_VERSION, message.integer(1)))
                .message(7, small);
        model.main()
                .opsets()
                .forEach((domain, version) ->
                        whole.message(8, new Fields().string(1, domain).integer(2, version)));
        message.byteStrings(25).forEach(function -> whole.bytes(25, function));
        return whole;
    }

    private static Fields declaration(String name, Tensor value) {
        Fields shape = new Fields();
        Arrays.stream(value.shape()).forEach(size -> shape.message(1, new Fields().integer(1, size)));
        Fields type = new Fields().integer(1, DataTypes.code(value.type())).message(2, shape);
        return new Fields().string(1, name).message(2, new Fields().message(1, type));
    }

    private static Fields tensor(String name, Tensor value) {
        Fields tensor = new Fields().integer(2, DataTypes.code(value.type())).string(8, name);
        Arrays.stream(value.shape()).forEach(size -> tensor.integer(1, size));
        if (value.type() == ElementType.STRING) {
            value.strings().forEach(string -> tensor.string(6, string));
            return tensor;
        }
        return tensor.bytes(9, value.type().bits() < 8 ? packed(value) : value.data());
    }

    /** The first element of a byte is in its lowest bits. */
    private static MemorySegment packed(Tensor value) {
        int bits = value.type().bits();
        byte[] cells = value.toByteArray();
        byte[] packed = new byte[Math.ceilDiv(cells.length, 8 / bits)];
        for (int i = 0; i < cells.length; i++) {
            packed[i / (8 / bits)] |= (byte) ((cells[i] & ((1 << bits) - 1)) << (i % (8 / bits) * bits));
        }
        return MemorySegment.ofArray(packed);
    }
}
