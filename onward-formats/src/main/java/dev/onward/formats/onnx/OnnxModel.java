package dev.onward.formats.onnx;

import java.util.Map;

/** A {@code ModelProto}. */
record OnnxModel(Body main, Map<OnnxNode.OperatorName, Body> functions, Map<String, String> metadata) {

    /**
     * The main graph or a function.
     *
     * @param opsets the version of each domain
     * @param attributes a function's default attributes, or those of one call of it
     */
    record Body(OnnxGraph graph, Map<String, Integer> opsets, Map<String, Attribute> attributes) {
        /** The version of a node's domain, or 0 if it is not imported. */
        int opset(OnnxNode node) {
            return opsets.getOrDefault(node.operator().domain(), 0);
        }
    }
}
