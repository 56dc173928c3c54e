package dev.onward.vision.graph;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Tuples;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * What a model has made of a batch of images.
 *
 * @param geometries one for each image; all have the same size
 * @param classes how many labels are known, or 0
 */
public record Predictions(GraphBuilder g, SequencedMap<String, Val> outputs, List<Geometry> geometries, int classes) {
    Dim batch() {
        return Dim.of(geometries.size());
    }

    /** The outputs that are tensors of a known rank, in order. */
    List<Val> tensors() {
        return outputs.values().stream()
                .filter(value -> value.type() instanceof Type.Array)
                .toList();
    }

    /** The first output that passes a test. */
    Optional<Val> find(Predicate<Val> test) {
        return tensors().stream().filter(test).findFirst();
    }

    /** The first output whose name holds a word, or if there is none, the only one that passes a test. */
    Optional<Val> find(String word, Predicate<Val> test) {
        List<Val> fitting = tensors().stream().filter(test).toList();
        return outputs.entrySet().stream()
                .filter(entry -> entry.getKey().toLowerCase(Locale.ROOT).contains(word))
                .map(Map.Entry::getValue)
                .filter(fitting::contains)
                .findFirst()
                .or(() -> fitting.size() == 1 ? Optional.of(fitting.getFirst()) : Optional.empty());
    }

    /** A tensor with the batch as its first axis. A model that takes a single image may have left that out. */
    Val batched(Val value, int rank) {
        Val result = value.rank() == rank - 1 ? Reshapes.unsqueeze(g, value, List.of(0)) : value;
        if (result.rank() != rank) {
            throw refusal("an output of rank " + rank);
        }
        g.check(
                result.dim(0).eq(batch()),
                "expected results for %s images, but found the shape %s",
                batch(),
                value.shape());
        return result;
    }

    /** Labels for other classes than the model's would name everything wrongly. */
    void requireClasses(Dim count) {
        if (classes > 0) {
            g.check(
                    count.eq(Dim.of(classes)),
                    "expected scores for the %s labels, but found %s classes",
                    classes,
                    count);
        }
    }

    /** Something of the geometry of the image at a position of the batch. */
    Expr of(Dim image, Function<Geometry, Expr> part) {
        return Tuples.pick(image, geometries.stream().map(part).toList());
    }

    OnwardException refusal(String expected) {
        return new OnwardException("expected " + expected + ", but the model gives " + outputs);
    }
}
