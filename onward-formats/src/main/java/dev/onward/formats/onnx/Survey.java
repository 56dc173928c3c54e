package dev.onward.formats.onnx;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Limit;
import java.util.Set;
import java.util.TreeSet;

/** Looks over a whole model before any of it is built, so that one error can list all that is unsupported. */
final class Survey {
    /** The newest version of the default domain whose meaning is known. */
    private static final int NEWEST_OPSET = 27;

    private final OnnxModel model;
    private final Limits limits;
    private final Set<String> unsupported = new TreeSet<>();
    private long nodes;

    private Survey(OnnxModel model, Limits limits) {
        this.limits = limits;
        this.model = model;
    }

    static void requireSupported(OnnxModel model, Limits limits) {
        Survey survey = new Survey(model, limits);
        survey.visit(model.main(), model.main().graph(), 0, 1);
        Registry.refuse("operators", survey.unsupported);
    }

    /** Visits a graph that will be built about so many times. */
    private void visit(OnnxModel.Body body, OnnxGraph graph, int depth, long builds) {
        Limit.NESTING.require(limits, depth, "a subgraph or a function, which may not call itself,");
        int version = body.opsets().getOrDefault("", 0);
        if (version > NEWEST_OPSET) {
            throw new OnwardException("expected an opset up to " + NEWEST_OPSET + ", but found " + version);
        }
        for (OnnxNode node : graph.nodes()) {
            nodes += builds;
            Limit.NODES.require(limits, nodes, "the model, once functions are expanded,");
            OnnxModel.Body function = model.functions().get(node.operator());
            if (function != null) {
                visit(function, function.graph(), depth + 1, builds);
            } else if (Operators.ALL.find(node.operator(), body.opset(node)) == null) {
                String opset = body.opset(node) == 0 ? "its domain is not imported" : "opset " + body.opset(node);
                unsupported.add(node.operator() + " (" + opset + ")");
            }
            // The body of a loop is built again until its types settle.
            long repeats = node.attributes().containsKey("body") ? 2 : 1;
            node.subgraphs().forEach(subgraph -> visit(body, subgraph, depth + 1, builds * repeats));
        }
    }
}
