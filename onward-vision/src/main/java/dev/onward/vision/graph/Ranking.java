package dev.onward.vision.graph;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ir.Scalar.F32;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Sorts;
import dev.onward.ops.Tuples;
import java.util.List;

/** Decodes a classifier. */
public final class Ranking {
    private static final double SUM_TOLERANCE = 0.01;

    private Ranking() {}

    /** The likeliest classes, as float32 [batch, most, 2]: the probability and the class. */
    public static Val best(Predictions predictions, int most) {
        GraphBuilder g = predictions.g();
        Val output = predictions
                .find(value -> value.element().isFloat()
                        && value.rank() > 0
                        && value.shape().stream().skip(2).allMatch(size -> size.is(1)))
                .orElseThrow(() -> predictions.refusal("scores [batch, classes]"));
        Val scores = Elementwise.cast(
                g, predictions.batched(output.rank() > 2 ? Reshapes.toMatrix(g, output, 1) : output, 2), FLOAT32);
        predictions.requireClasses(scores.dim(1));
        Val softmax = Normalisations.softmax(g, scores, List.of(1));
        // Some models end in a softmax of their own. Their scores are not negative, and add up to 1.
        Val sums = g.map(
                FLOAT32,
                List.of(scores.dim(0)),
                image -> Fold.sum(F32, List.of(scores.dim(1)), label -> {
                    Expr score = scores.at(image.getFirst(), label.getFirst());
                    return score.lt(0).select(score.constant(2), score);
                }));
        Sorts.Top top = Sorts.top(g, scores, 1, scores.dim(1).min(most), true);
        return g.map(FLOAT32, Tuples.appended(top.positions().shape(), Dim.of(2)), index -> {
            Expr label = top.positions().at(index.subList(0, 2));
            List<Dim> at = List.of(index.getFirst(), Dim.clamped(label, scores.dim(1)));
            Expr probability =
                    sums.at(index.getFirst()).sub(1).abs().lt(SUM_TOLERANCE).select(scores.at(at), softmax.at(at));
            return Tuples.pick(index.getLast(), List.of(probability, label.to(F32)));
        });
    }
}
