package dev.onward.formats.onnx;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.STRING;

import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Activations;
import dev.onward.ops.Compactions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Operands;
import dev.onward.ops.Reductions;
import dev.onward.ops.Scores;
import dev.onward.ops.Shapes;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** What the operators on tabular data share: attributes as tensors, inputs as rows, and scores as labels. */
final class Tables {
    /** What is done to the raw scores, in the order of the numbers that stand for them. */
    enum Transform {
        NONE,
        SOFTMAX,
        LOGISTIC,
        SOFTMAX_ZERO,
        PROBIT;

        static Transform of(NodeContext n) {
            return Choices.of(n, "post_transform", NONE);
        }

        Val apply(GraphBuilder g, Val scores) {
            return switch (this) {
                case NONE -> scores;
                case SOFTMAX -> Normalisations.softmax(g, scores, List.of(1));
                case LOGISTIC -> Elementwise.unary(g, scores, Activations::sigmoid);
                case SOFTMAX_ZERO -> Scores.softmaxOfNonZero(g, scores);
                case PROBIT -> Elementwise.unary(g, scores, Scores::probit);
            };
        }
    }

    private Tables() {}

    /** The first of some attributes that the node has, as a tensor. The end of a name tells its type. */
    static Tensor first(NodeContext n, String... names) {
        String name = Stream.of(names)
                .filter(n::has)
                .findFirst()
                .orElseThrow(() ->
                        new OnwardException("expected one of the attributes " + List.of(names) + ", but found none"));
        if (name.endsWith("tensor")) {
            return n.tensor(name);
        }
        if (name.endsWith("strings") || name.startsWith("string")) {
            return Tensor.of(n.strings(name), n.strings(name).size());
        }
        if (name.endsWith("ints") || name.contains("int64")) {
            return Tensor.of(n.integers(name), n.integers(name).length);
        }
        return Tensor.of(n.reals(name), n.reals(name).length);
    }

    /** The strings of a tensor, or its elements as longs. */
    static List<Object> keys(Tensor tensor) {
        return List.copyOf(
                tensor.type() == STRING
                        ? tensor.strings()
                        : LongStream.of(tensor.toLongArray()).boxed().toList());
    }

    /** A matrix, or a vector as its only row. */
    static Val rows(GraphBuilder g, Val x) {
        if (x.rank() == 1) {
            return Shapes.reshape(g, x, List.of(Dim.ONE, x.dim(0)));
        }
        Operands.requireRank("rows", x, 2);
        return x;
    }

    /** The node's input as float32 [rows, features]. */
    static Val features(NodeContext n) {
        return Elementwise.cast(n.g(), rows(n.g(), n.input(0)), FLOAT32);
    }

    /** An attribute's floats as a constant with so many rows. */
    static Val matrix(NodeContext n, String name, int rows) {
        Tensor values = first(n, name);
        Dim columns = Operands.share(n.g(), "the attribute '" + name + "'", Dim.of(values.count()), Dim.of(rows));
        return n.g().constant(values.reshape(rows, columns.value()));
    }

    /** The label of each row's highest score. */
    static Val best(GraphBuilder g, Val scores, Tensor labels) {
        Operands.requireShape(g, "a score for each label", scores, scores.dim(0), Dim.of(labels.count()));
        return Compactions.select(g, g.constant(labels), 0, Reductions.argExtreme(g, scores, 1, true, false));
    }
}
