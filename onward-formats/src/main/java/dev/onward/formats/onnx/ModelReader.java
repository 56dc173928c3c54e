package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.formats.files.Message;
import dev.onward.ir.Limit;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Decodes {@code ModelProto}. The numbers are those of the fields in {@code onnx.proto}. */
final class ModelReader {
    private final TensorReader tensors;
    private final Limits limits;
    private long nodeCount;

    ModelReader(TensorReader tensors, Limits limits) {
        this.tensors = tensors;
        this.limits = limits;
    }

    OnnxModel model(Message model) {
        if (!model.has(7)) {
            throw new OnwardException("expected an ONNX model, but found no graph; the file may be cut off");
        }
        Map<String, Integer> opsets = opsets(model.messages(8));
        if (opsets.isEmpty()) {
            // Opsets came with IR version 3. They follow the graph, so a file may be cut off just before them.
            if (model.integer(1) >= 3) {
                throw new OnwardException("expected the model's opsets, but found none; the file may be cut off");
            }
            opsets.put("", 1);
        }
        Map<OnnxNode.OperatorName, OnnxModel.Body> functions = new HashMap<>();
        for (Message function : model.messages(25)) {
            functions.put(
                    new OnnxNode.OperatorName(domain(function.string(10)), function.string(1), function.string(13)),
                    function(function, opsets));
        }
        Map<String, String> metadata = new HashMap<>();
        model.messages(14).forEach(entry -> metadata.put(entry.string(1), entry.string(2)));
        return new OnnxModel(
                new OnnxModel.Body(graph(model.message(7)), opsets, Map.of()), functions, Map.copyOf(metadata));
    }

    private static Map<String, Integer> opsets(List<Message> imports) {
        Map<String, Integer> opsets = new HashMap<>();
        imports.forEach(id -> opsets.put(domain(id.string(1)), Math.clamp(id.integer(2), 0, Integer.MAX_VALUE)));
        return opsets;
    }

    private static String domain(String name) {
        return name.equals("ai.onnx") ? "" : name;
    }

    private OnnxModel.Body function(Message function, Map<String, Integer> modelOpsets) {
        Map<String, Integer> opsets = new HashMap<>(modelOpsets);
        opsets.putAll(opsets(function.messages(9)));
        OnnxGraph graph =
                new OnnxGraph(untyped(function.strings(4)), Map.of(), nodes(function, 7), untyped(function.strings(5)));
        return new OnnxModel.Body(graph, opsets, attributes(function.messages(11)));
    }

    static List<Port> untyped(List<String> names) {
        return names.stream()
                .map(name -> new Port(name, Port.Kind.TENSOR, false, null, null))
                .toList();
    }

    private OnnxGraph graph(Message graph) {
        Map<String, Tensor> initialisers = new LinkedHashMap<>();
        graph.messages(5).forEach(tensor -> initialisers.put(TensorReader.name(tensor), tensors.dense(tensor)));
        graph.messages(15).forEach(tensor -> initialisers.put(TensorReader.sparseName(tensor), tensors.sparse(tensor)));
        return new OnnxGraph(ports(graph.messages(11)), initialisers, nodes(graph, 1), ports(graph.messages(12)));
    }

    private List<OnnxNode> nodes(Message owner, int number) {
        nodeCount += owner.count(number);
        Limit.NODES.require(limits, nodeCount, "the model");
        return OnnxNode.inOrder(owner.messages(number).stream()
                .map(node -> new OnnxNode(
                        node.string(3),
                        new OnnxNode.OperatorName(domain(node.string(7)), node.string(4), node.string(8)),
                        node.strings(1),
                        node.strings(2),
                        attributes(node.messages(5))))
                .toList());
    }

    private Map<String, Attribute> attributes(List<Message> attributes) {
        Map<String, Attribute> named = new LinkedHashMap<>();
        attributes.forEach(attribute -> named.put(attribute.string(1), attribute(attribute)));
        return named;
    }

    private Attribute attribute(Message attribute) {
        if (!attribute.string(21).isEmpty()) {
            return new Attribute.Reference(attribute.string(21));
        }
        // The oldest files give no type. The first ten types are each one less than the number of their field.
        int type = attribute.has(20)
                ? (int) attribute.integer(20)
                : IntStream.rangeClosed(1, 10)
                        .filter(i -> attribute.has(i + 1))
                        .findFirst()
                        .orElse(7);
        return switch (type) {
            case 1 -> floats(attribute.has(2) ? attribute.floats(2) : new float[1]);
            case 2 -> new Attribute.Integers(List.of(attribute.integer(3)));
            case 3 -> new Attribute.Strings(List.of(attribute.string(4)));
            case 4, 9 -> new Attribute.Tensors(each(attribute, type + 1, tensors::dense));
            case 5, 10 -> new Attribute.Graphs(each(attribute, type + 1, this::graph));
            case 6 -> floats(attribute.floats(7));
            case 7 ->
                new Attribute.Integers(
                        Arrays.stream(attribute.integers(8)).boxed().toList());
            case 8 -> new Attribute.Strings(attribute.strings(9));
            case 11, 12 -> new Attribute.Tensors(each(attribute, type + 11, tensors::sparse));
            case 13, 14 -> new Attribute.Declaration();
            default ->
                throw new OnwardException("the attribute '" + attribute.string(1) + "' has the unknown type " + type);
        };
    }

    private static <T> List<T> each(Message parent, int number, Function<Message, T> reader) {
        return parent.messages(number).stream().map(reader).toList();
    }

    private static Attribute floats(float[] values) {
        return new Attribute.Floats(
                IntStream.range(0, values.length).mapToObj(i -> values[i]).toList());
    }

    private static List<Port> ports(List<Message> infos) {
        return infos.stream()
                .map(info -> port(info.string(1), info.message(2), false))
                .toList();
    }

    /** Reads a {@code TypeProto}: 1 is a tensor, 4 a sequence, 5 a map, 8 a sparse tensor and 9 an optional. */
    private static Port port(String name, Message type, boolean optional) {
        if (type.has(9)) {
            return port(name, type.message(9).message(1), true);
        }
        if (type.has(4)) {
            Port item = port(name, type.message(4).message(1), false);
            return item.kind() == Port.Kind.TENSOR
                    ? new Port(name, Port.Kind.SEQUENCE, optional, item.type(), null)
                    : new Port(name, Port.Kind.OTHER, optional, null, null);
        }
        if (type.has(5)) {
            return new Port(name, Port.Kind.OTHER, optional, null, null);
        }
        Message tensor = type.message(type.has(8) ? 8 : 1);
        ElementType element = tensor.integer(1) == 0 ? null : DataTypes.of(tensor.integer(1));
        List<Port.Size> shape = tensor.has(2) ? each(tensor.message(2), 1, ModelReader::size) : null;
        return new Port(name, Port.Kind.TENSOR, optional, element, shape);
    }

    private static Port.Size size(Message dimension) {
        return dimension.has(1) && dimension.integer(1) >= 0
                ? Port.Size.fixed(dimension.integer(1))
                : Port.Size.free(dimension.string(2));
    }
}
