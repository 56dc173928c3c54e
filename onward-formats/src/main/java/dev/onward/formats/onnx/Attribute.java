package dev.onward.formats.onnx;

import dev.onward.Tensor;
import java.util.List;

/** The value of a node's attribute. A single value is a list of one. */
sealed interface Attribute {
    record Integers(List<Long> values) implements Attribute {}

    record Floats(List<Float> values) implements Attribute {}

    record Strings(List<String> values) implements Attribute {}

    record Tensors(List<Tensor> values) implements Attribute {}

    record Graphs(List<OnnxGraph> values) implements Attribute {}

    /** In the body of a function, whatever the calling node has under this name. */
    record Reference(String name) implements Attribute {}

    /** A declared type, which no operator needs since values carry their own. */
    record Declaration() implements Attribute {}
}
