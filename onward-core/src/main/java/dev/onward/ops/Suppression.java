package dev.onward.ops;

import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Greedy non-maximum suppression of boxes. */
public final class Suppression {
    /** The sweep keeps the corners of a box, then its area, and then its class if it has one. */
    private static final int AREA = 4;

    private static final int LABEL = 5;

    /**
     * What to keep for each class.
     *
     * @param most how many boxes at most
     * @param overlap a box goes if its intersection over union with a better one is above this
     * @param score a box goes unless its score is above this; null keeps every score
     */
    public record Limits(Dim most, Expr overlap, @Nullable Expr score) {}

    /**
     * Lists of boxes, as functions of an index of {@code shape}, whose last axis runs along a list.
     *
     * @param label if there is one, a box suppresses only those of its own class
     */
    record Candidates(
            List<Dim> shape,
            Function<List<Dim>, Expr> wanted,
            Function<List<Dim>, Expr> score,
            Function<List<Dim>, Box> box,
            @Nullable Function<List<Dim>, Expr> label) {
        private List<Expr> fields(List<Dim> index) {
            Box own = box.apply(index);
            List<Expr> fields = Tuples.appended(own.corners(), own.area());
            return label == null ? fields : Tuples.appended(fields, label.apply(index));
        }
    }

    private Suppression() {}

    /**
     * The kept boxes as int64 rows of batch, class and box, each class in descending order of score.
     *
     * @param boxes [batch, boxes, 4]: two opposite corners, or if {@code centred} the centre and the sizes
     * @param scores [batch, classes, boxes]
     */
    public static Val select(GraphBuilder g, Val boxes, Val scores, boolean centred, Limits limits) {
        Val kept = kept(g, boxes, scores, null, centred, limits);
        Val filled = Compactions.positions(g, kept.count(), i -> kept.flat(i).ge(0));
        return g.map(INT64, List.of(filled.dim(0), Dim.of(3)), index -> {
            List<Dim> slot = Axes.unflatten(Dim.clamped(filled.at(index.get(0)), kept.count()), kept.shape());
            return Tuples.pick(
                            index.get(1),
                            List.of(slot.get(0).to(I32), slot.get(1).to(I32), kept.at(slot)))
                    .to(I64);
        });
    }

    /**
     * For boxes that have one label each, and strike out only their own kind. The limits are for all labels together.
     *
     * @param corners [batch, boxes, 4]
     * @param scores [batch, boxes], as the labels are
     * @return int32 [batch, slots]: the kept boxes in descending order of score, and then -1
     */
    public static Val labelled(GraphBuilder g, Val corners, Val scores, Val labels, Limits limits) {
        Operands.requireShape(g, "labels", labels, scores.shape());
        Val kept = kept(g, corners, Reshapes.unsqueeze(g, scores, List.of(1)), labels, false, limits);
        return Reshapes.squeeze(g, kept, List.of(1));
    }

    /**
     * As {@link #labelled}, with no limit on the boxes to keep. Each label's boxes form a list of their own, so the
     * work grows with the square of those and not of all.
     *
     * @param corners [boxes, 4]
     * @param scores [boxes], as the labels are
     * @return int64 [kept], in descending order of score
     */
    public static Val byLabel(GraphBuilder g, Val corners, Val scores, Val labels, Expr overlap) {
        Operands.requireRank("scores", scores, 1);
        Dim count = scores.dim(0);
        Operands.requireShape(g, "boxes", corners, count, Dim.of(4));
        Operands.requireShape(g, "labels", labels, count);
        Val boxes = Reshapes.unsqueeze(g, corners, List.of(0));
        Partition lists = Partition.of(g, labels);
        Dim longest = lists.shape().getLast();
        Candidates candidates = new Candidates(
                lists.shape(),
                lists::has,
                index -> scores.at(lists.member(index)),
                index -> box(boxes, Dim.ZERO, lists.member(index), false),
                null);
        Val kept = keep(g, candidates, longest, longest, overlap.to(corners.scalar()));
        Val marks = g.routine(lists.shape(), (r, slot) -> {
                    var marked = r.output(ElementType.BOOL, List.of(count), _ -> Expr.FALSE);
                    Dim box = lists.member(List.of(slot.getFirst(), Dim.clamped(kept.at(slot), longest)));
                    r.when(kept.at(slot).ge(0), () -> marked.set(List.of(box), Expr.TRUE));
                })
                .getFirst();
        Ranks ranks = Ranks.byKey(scores.shape(), scores::at, true);
        Compactions.Chosen best = Sorts.among(g, scores.shape(), marks::at, count, ranks);
        return g.map(
                INT64,
                List.of(Dim.of(g.readScalar(best.counts())).max(0).min(count)),
                index -> Sorts.at(best.values(), List.of(), index.getFirst(), count)
                        .to(I64));
    }

    /** int32 [batch, classes, slots], with -1 in the slots that are left. */
    private static Val kept(
            GraphBuilder g, Val boxes, Val scores, @Nullable Val labels, boolean centred, Limits limits) {
        Operands.requireRank("scores", scores, 3);
        Dim count = scores.dim(2);
        Operands.requireShape(g, "boxes", boxes, scores.dim(0), count, Dim.of(4));
        Expr least = limits.score;
        Candidates candidates = new Candidates(
                scores.shape(),
                index -> least == null ? Expr.TRUE : scores.at(index).gt(least.to(scores.scalar())),
                scores::at,
                index -> box(boxes, index.getFirst(), index.getLast(), centred),
                labels == null
                        ? null
                        : index -> labels.at(index.getFirst(), index.getLast()).to(boxes.scalar()));
        return keep(g, candidates, count, limits.most.max(0).min(count), limits.overlap.to(boxes.scalar()));
    }

    private static Box box(Val boxes, Dim batch, Dim number, boolean centred) {
        Box given = Box.of(field -> boxes.at(batch, number, Dim.of(field)), centred);
        List<Expr> c = given.corners();
        return centred
                ? given
                : Box.of(i -> i < 2 ? c.get(i).min(c.get(i + 2)) : c.get(i - 2).max(c.get(i)), false);
    }

    /**
     * The positions that each list keeps, best first and then -1: int32 [lists..., most].
     *
     * @param considered how many of the best take part
     * @param overlap in the type of the boxes
     */
    static Val keep(GraphBuilder g, Candidates boxes, Dim considered, Dim most, Expr overlap) {
        Dim count = boxes.shape.getLast();
        List<Dim> lists = boxes.shape.subList(0, boxes.shape.size() - 1);
        Ranks ranks = Ranks.byKey(boxes.shape, boxes.score, true);
        Compactions.Chosen good = Sorts.among(g, boxes.shape, boxes.wanted, considered, ranks);
        Function<List<Dim>, Expr> counts = list -> good.counts().at(list).min(considered.to(I32));
        BiFunction<List<Dim>, Dim, Dim> source = (list, place) -> Sorts.at(good.values(), list, place, count);
        int width = (boxes.label != null ? LABEL : AREA) + 1;
        Val fields = g.routine(Tuples.appended(lists, considered), (r, index) -> {
                    var sorted =
                            r.output(overlap.type().storage(), Indices.join(lists, List.of(Dim.of(width), considered)));
                    List<Dim> list = index.subList(0, lists.size());
                    r.when(index.getLast().to(I32).lt(counts.apply(list)), () -> {
                        List<Expr> box = boxes.fields(Tuples.appended(list, source.apply(list, index.getLast())));
                        for (int field = 0; field < width; field++) {
                            sorted.set(Indices.inserted(index, lists.size(), Dim.of(field)), box.get(field));
                        }
                    });
                })
                .getFirst();
        BiFunction<List<Dim>, Dim, List<Expr>> box = (list, place) -> IntStream.range(0, width)
                .mapToObj(field -> fields.at(Indices.join(list, List.of(Dim.of(field), place))))
                .toList();
        Sweep.Rule rule = (list, better, worse) -> overlaps(box.apply(list, better), box.apply(list, worse), overlap);
        Val places = new Sweep(lists, considered, counts, most, rule).run(g);
        return g.map(
                INT32,
                places.shape(),
                slot -> Expr.when(
                        places.at(slot).ge(0),
                        () -> source.apply(slot.subList(0, lists.size()), Dim.clamped(places.at(slot), considered))
                                .to(I32),
                        () -> Expr.of(I32, -1)));
    }

    private static Expr overlaps(List<Expr> a, List<Expr> b, Expr limit) {
        Expr first = a.get(2).min(b.get(2)).sub(a.get(0).max(b.get(0)));
        Expr second = a.get(3).min(b.get(3)).sub(a.get(1).max(b.get(1)));
        Expr shared = first.mul(second);
        return Expr.when(
                first.gt(0)
                        .and(second.gt(0))
                        .and(a.size() > LABEL ? a.get(LABEL).eq(b.get(LABEL)) : Expr.TRUE),
                () -> shared.div(a.get(AREA).add(b.get(AREA)).sub(shared)).gt(limit),
                () -> Expr.FALSE);
    }
}
