package dev.onward.formats.onnx;

import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.NeedsStructure;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes the nodes of one graph to a builder, and holds the values that its names stand for. */
final class Importer {
    /** A node learns one more thing about its inputs each time it is put off, and has only so much to learn. */
    private static final int MOST_ATTEMPTS = 16;

    private static final int MOST_INPUTS_SHOWN = 10;

    /** An error that already names its node. */
    private static final class NodeFailure extends OnwardException {
        private static final long serialVersionUID = 1;

        NodeFailure(String message, Throwable cause) {
            super(message, cause);
        }
    }

    private final OnnxModel model;
    private final OnnxModel.Body body;
    private final @Nullable Importer outer;

    /** Null stands for an input that the caller of a function left out. */
    private final Map<String, @Nullable Val> values = new HashMap<>();

    private final Map<Val, List<Val>> knownItems = new HashMap<>();

    Importer(OnnxModel model, OnnxModel.Body body, @Nullable Importer outer) {
        this.model = model;
        this.body = body;
        this.outer = outer;
    }

    Map<Val, List<Val>> knownItems() {
        return knownItems;
    }

    /** Builds a graph that sees this one's values. */
    List<Val> buildNested(GraphBuilder g, OnnxGraph graph, List<Val> arguments) {
        return new Importer(model, body, this).build(g, graph, arguments);
    }

    List<Val> build(GraphBuilder g, OnnxGraph graph, List<? extends @Nullable Val> arguments) {
        List<Port> parameters = arguments.size() == graph.inputs().size() ? graph.inputs() : graph.parameters();
        if (arguments.size() != parameters.size()) {
            throw new OnwardException(
                    "expected a graph with " + arguments.size() + " inputs, but found " + parameters.size());
        }
        graph.initialisers().forEach((name, tensor) -> values.put(name, g.constant(tensor)));
        for (int i = 0; i < parameters.size(); i++) {
            values.put(parameters.get(i).name(), arguments.get(i));
        }
        return buildFrom(g, graph, 0, 0);
    }

    private List<Val> buildFrom(GraphBuilder g, OnnxGraph graph, int first, int attempts) {
        String origin = g.origin();
        try {
            for (int at = first; at < graph.nodes().size(); at++) {
                try {
                    buildNode(g, graph.nodes().get(at));
                } catch (NeedsStructure need) {
                    return putOff(g, graph, at, need, at == first ? attempts + 1 : 1);
                }
            }
            return graph.outputs().stream().map(this::result).toList();
        } finally {
            g.origin(origin);
        }
    }

    private Val result(Port output) {
        Val value = lookUp(output.name());
        if (value == null) {
            throw new OnwardException("the output '" + output.name() + "' has no value");
        }
        return value;
    }

    /** Leaves the graph, from one node on, to be built once the structure that it needs is known. */
    private List<Val> putOff(GraphBuilder g, OnnxGraph graph, int at, NeedsStructure need, int attempts) {
        if (attempts > MOST_ATTEMPTS) {
            throw new OnwardException(g.origin() + ": its structure depends on values that cannot be determined");
        }
        Map<String, @Nullable Val> live = new LinkedHashMap<>();
        graph.liveAt(at).forEach(name -> live.put(name, lookUp(name)));
        List<Val> present = live.values().stream().filter(Objects::nonNull).toList();
        return ControlFlow.late(g, need, present, graph.outputs().size(), (inner, known) -> {
            Importer rest = new Importer(model, body, null);
            var next = known.iterator();
            live.forEach((name, value) -> rest.values.put(name, value == null ? null : next.next()));
            return rest.buildFrom(inner, graph, at, attempts);
        });
    }

    private @Nullable Val lookUp(String name) {
        if (name.isEmpty() || values.containsKey(name)) {
            return name.isEmpty() ? null : values.get(name);
        }
        if (outer == null) {
            throw new OnwardException("the value '" + name + "' is used, but nothing before that defines it");
        }
        return outer.lookUp(name);
    }

    private void buildNode(GraphBuilder g, OnnxNode node) {
        String origin = node.describe(body.opset(node));
        g.origin(origin);
        List<@Nullable Val> inputs = new ArrayList<>();
        try {
            node.inputs().forEach(name -> inputs.add(lookUp(name)));
            define(node.outputs(), apply(g, node, inputs));
        } catch (NodeFailure e) {
            throw e;
        } catch (OnwardException e) {
            throw failure(origin, inputs, e.getMessage(), e);
        } catch (ArithmeticException e) {
            throw failure(origin, inputs, "a size or an attribute is out of range", e);
        } catch (IndexOutOfBoundsException | NoSuchElementException e) {
            throw failure(origin, inputs, "the ranks of the inputs and the attributes do not fit together", e);
        }
    }

    private static NodeFailure failure(
            String origin, List<@Nullable Val> inputs, @Nullable String problem, RuntimeException cause) {
        String types = inputs.stream()
                .limit(MOST_INPUTS_SHOWN)
                .map(input -> Objects.toString(input, "none"))
                .collect(Collectors.joining(", ", "", inputs.size() > MOST_INPUTS_SHOWN ? ", ..." : ""));
        return new NodeFailure(origin + ": " + problem + (inputs.isEmpty() ? "" : "\n  inputs: " + types), cause);
    }

    private List<Val> apply(GraphBuilder g, OnnxNode node, List<@Nullable Val> inputs) {
        Map<String, Attribute> attributes = new HashMap<>();
        node.attributes().forEach((name, own) -> attributes.compute(name, (_, _) -> resolve(own)));
        OnnxModel.Body function = model.functions().get(node.operator());
        if (function == null) {
            int opset = body.opset(node);
            return Objects.requireNonNull(Operators.ALL.find(node.operator(), opset))
                    .apply(new NodeContext(this, g, opset, inputs, node.outputs(), attributes));
        }
        function.attributes().forEach(attributes::putIfAbsent);
        List<@Nullable Val> arguments = new ArrayList<>(inputs);
        while (arguments.size() < function.graph().inputs().size()) {
            arguments.add(null);
        }
        OnnxModel.Body call = new OnnxModel.Body(function.graph(), function.opsets(), attributes);
        return new Importer(model, call, null).build(g, function.graph(), arguments);
    }

    /** Null for a reference to an attribute that the function's caller left out. */
    private @Nullable Attribute resolve(Attribute attribute) {
        if (!(attribute instanceof Attribute.Reference(String name))) {
            return attribute;
        }
        if (body.attributes().get(name) instanceof Attribute.Graphs) {
            throw new OnwardException("passing a graph to a function, as '" + name + "' does, is not supported");
        }
        return body.attributes().get(name);
    }

    private void define(List<String> names, List<Val> results) {
        for (int i = 0; i < names.size(); i++) {
            if (i < results.size()) {
                values.put(names.get(i), results.get(i));
            } else if (!names.get(i).isEmpty()) {
                throw new OnwardException("expected at most " + results.size() + " outputs, but found " + names.size());
            }
        }
    }
}
