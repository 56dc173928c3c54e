package dev.onward.vision.graph;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT32;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.I32;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Sorts;
import dev.onward.ops.Suppression;
import dev.onward.ops.Tuples;
import dev.onward.vision.OutputLayout;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Decodes a detector. The results have a fixed capacity, so the host waits for nothing until they are complete. */
public final class Detections {
    /** Left, top, right, bottom, score and class. */
    public static final int FIELDS = 6;

    /** What to keep. A layout that is null is told from the shapes, and a score that is null is the layout's default. */
    public record Settings(
            @Nullable OutputLayout layout, @Nullable Double score, double overlap, int most) {}

    private final Predictions predictions;
    private final Candidates candidates;
    /** int32 [batch, slots]: the chosen candidates, best first, and then -1. */
    private final Val chosen;

    public Detections(Predictions predictions, Settings settings) {
        this.predictions = predictions;
        this.candidates = Candidates.of(predictions, settings.layout, settings.score);
        this.chosen = candidates.overlapping() ? suppress(settings) : sort(settings);
    }

    private Val suppress(Settings settings) {
        GraphBuilder g = predictions.g();
        var limits = new Suppression.Limits(
                Dim.of(settings.most), Expr.of(F32, settings.overlap), Expr.of(F32, candidates.least()));
        return Suppression.labelled(g, candidates.corners(), candidates.scores(), candidates.labels(), limits);
    }

    private Val sort(Settings settings) {
        GraphBuilder g = predictions.g();
        Val valid =
                Elementwise.unary(g, candidates.scores(), score -> score.isNaN().select(score.constant(-1), score));
        Sorts.Top top = Sorts.top(g, valid, 1, valid.dim(1).min(settings.most), true);
        return g.map(
                INT32,
                top.values().shape(),
                slot -> top.values()
                        .at(slot)
                        .gt(candidates.least())
                        .select(top.positions().at(slot).to(I32), Expr.of(I32, -1)));
    }

    /** float32 [batch, slots, {@link #FIELDS}], in the original's coordinates. A slot that is empty scores -1. */
    public Val table() {
        return predictions.g().map(FLOAT32, Tuples.appended(chosen.shape(), Dim.of(FIELDS)), index -> {
            Dim image = index.getFirst();
            Expr candidate = chosen.at(index.subList(0, 2));
            List<Dim> box =
                    List.of(image, Dim.clamped(candidate, candidates.scores().dim(1)));
            Function<Integer, Expr> side = i -> predictions.of(
                    image,
                    geometry -> (i % 2 == 0 ? geometry.columns() : geometry.rows())
                            .original(candidates
                                    .corners()
                                    .at(Tuples.appended(box, Dim.of(i)))
                                    .to(F32)));
            // A flip exchanges the sides.
            return Expr.when(
                    candidate.ge(0),
                    () -> Tuples.pick(
                            index.getLast(),
                            List.of(
                                    side.apply(0).min(side.apply(2)),
                                    side.apply(1).min(side.apply(3)),
                                    side.apply(0).max(side.apply(2)),
                                    side.apply(1).max(side.apply(3)),
                                    candidates.scores().at(box),
                                    candidates.labels().at(box).to(F32))),
                    () -> Expr.of(F32, -1));
        });
    }

    /** The masks of one image's detections, as {@link Masks#packed} gives them. The host reads how many there are. */
    public Val masks(int image) {
        GraphBuilder g = predictions.g();
        Masks.Source source =
                candidates.masks().orElseThrow(() -> predictions.refusal("masks or mask prototypes beside the boxes"));
        Dim own = Dim.of(image);
        Val filled = g.map(
                INT32,
                List.of(),
                _ -> Fold.sum(
                        I32,
                        List.of(chosen.dim(1)),
                        slot -> chosen.at(own, slot.getFirst()).ge(0).to(I32)));
        Dim count = g.readDims(filled).getFirst().max(0).min(chosen.dim(1));
        Function<Dim, List<Dim>> candidate = slot -> List.of(
                own, Dim.clamped(chosen.at(own, slot), candidates.scores().dim(1)));
        Val corners = g.map(
                FLOAT32,
                List.of(count, Dim.of(4)),
                index -> candidates
                        .corners()
                        .at(Tuples.appended(candidate.apply(index.getFirst()), index.getLast()))
                        .to(F32));
        return Masks.packed(
                g, source, corners, candidate, predictions.geometries().get(image));
    }
}
