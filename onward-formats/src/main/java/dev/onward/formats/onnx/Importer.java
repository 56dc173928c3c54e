package dev.onward.formats.onnx;

import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.formats.graphs.Walk;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Writes the nodes of one graph or function to a builder. */
final class Importer extends Walk<OnnxNode> {
    private final OnnxModel model;
    private final OnnxModel.Body body;
    private final Map<Val, List<Val>> knownItems = new HashMap<>();

    Importer(OnnxModel model, OnnxModel.Body body, @Nullable Importer outer) {
        super(outer);
        this.model = model;
        this.body = body;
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
        graph.initialisers().forEach((name, tensor) -> bind(name, g.constant(tensor)));
        return walk(g, parameters, arguments, graph.nodes(), graph.results());
    }

    @Override
    protected Importer fresh() {
        return new Importer(model, body, null);
    }

    @Override
    protected String describe(OnnxNode node) {
        return node.describe(body.opset(node));
    }

    @Override
    protected List<Val> apply(GraphBuilder g, OnnxNode node, List<@Nullable Val> inputs) {
        Map<String, Attribute> attributes = new HashMap<>();
        node.attributes().forEach((name, own) -> attributes.compute(name, (_, _) -> resolve(own)));
        OnnxModel.Body function = model.functions().get(node.operator());
        if (function == null) {
            int opset = body.opset(node);
            return Objects.requireNonNull(Operators.find(node.operator(), opset))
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
}
