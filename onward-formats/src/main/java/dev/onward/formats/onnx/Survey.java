package dev.onward.formats.onnx;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Limit;
import dev.onward.source.Contents;

/** Looks over a whole model before any of it is built, so that one error can list all that is unsupported. */
final class Survey {
    /** The newest version of the default domain whose meaning is known. */
    private static final int NEWEST_OPSET = 27;

    private final OnnxModel model;
    private final Limits limits;
    private final Contents contents;
    private long nodes;

    private Survey(OnnxModel model, Limits limits, Contents contents) {
        this.contents = contents;
        this.limits = limits;
        this.model = model;
    }

    static void count(OnnxModel model, Limits limits, Contents contents) {
        new Survey(model, limits, contents).visit(model.main(), model.main().graph(), 0, 1);
    }

    private void count(Tensor tensor) {
        contents.addParameters(tensor.type(), tensor.count());
    }

    /** Visits a graph that will be built about so many times. */
    private void visit(OnnxModel.Body body, OnnxGraph graph, int depth, long builds) {
        Limit.NESTING.require(limits, depth, "a subgraph or a function, which may not call itself,");
        int version = body.opsets().getOrDefault("", 0);
        if (version > NEWEST_OPSET) {
            throw new OnwardException("expected an opset up to " + NEWEST_OPSET + ", but found " + version);
        }
        graph.initialisers().values().forEach(this::count);
        for (OnnxNode node : graph.nodes()) {
            nodes += builds;
            Limit.NODES.require(limits, nodes, "the model, once functions are expanded,");
            OnnxModel.Body function = model.functions().get(node.operator());
            if (function != null) {
                visit(function, function.graph(), depth + 1, builds);
            } else if (Operators.find(node.operator(), body.opset(node)) == null) {
                String opset = body.opset(node) == 0 ? "its domain is not imported" : "opset " + body.opset(node);
                contents.addUnsupported(node.operator() + " (" + opset + ")");
            }
            if (function == null) {
                contents.addOperator(node.operator().toString(), 1);
            }
            if (node.attributes().get("value") instanceof Attribute.Tensors(var constants)) {
                constants.forEach(this::count);
            }
            // The body of a loop is built again until its types settle.
            long repeats = node.attributes().containsKey("body") ? 2 : 1;
            node.subgraphs().forEach(subgraph -> visit(body, subgraph, depth + 1, builds * repeats));
        }
    }
}
