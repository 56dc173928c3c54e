package dev.onward.ops;

import static dev.onward.ElementType.BOOL;
import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.RoutineBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiConsumer;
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
        Compactions.Chosen good = Sorts.among(
                g,
                boxes.shape,
                boxes.wanted,
                considered,
                (row, a, b) -> Sorts.less(
                        boxes.score.apply(Tuples.appended(row, b)), boxes.score.apply(Tuples.appended(row, a))));
        return g.routine(lists, (r, row) -> {
                    var chosen = r.output(INT32, Tuples.appended(lists, most), _ -> Expr.of(I32, -1));
                    Function<Dim, List<Dim>> ranked =
                            i -> Tuples.appended(row, Sorts.at(good.positions(), row, i, count));
                    Sweep sweep =
                            new Sweep(r, row, Tuples.appended(lists, considered), overlap.type(), boxes.label != null);
                    Expr candidates = good.counts().at(row).min(considered.to(I32));
                    r.inParallel(
                            Dim.clamped(candidates, considered.plus(1)),
                            i -> sweep.add(i, boxes.fields(ranked.apply(i))));
                    sweep.run(
                            candidates,
                            most,
                            overlap,
                            (slot, i) -> chosen.set(
                                    Tuples.appended(row, slot),
                                    ranked.apply(i).getLast().to(I32)));
                })
                .getFirst();
    }

    /** One list's boxes, best first. Each box that is kept strikes out the later ones, in parallel. */
    private static final class Sweep {
        private final RoutineBuilder r;
        private final List<Dim> row;
        private final Dim capacity;
        private final int width;
        private final RoutineBuilder.Output fields;
        private final RoutineBuilder.Output alive;

        Sweep(RoutineBuilder r, List<Dim> row, List<Dim> shape, Scalar type, boolean labelled) {
            this.r = r;
            this.row = row;
            this.capacity = shape.getLast();
            this.width = (labelled ? LABEL : AREA) + 1;
            this.fields = r.output(type.storage(), Indices.inserted(shape, row.size(), Dim.of(width)));
            this.alive = r.output(BOOL, shape);
        }

        void add(Dim i, List<Expr> box) {
            for (int field = 0; field < width; field++) {
                fields.set(Indices.join(row, List.of(Dim.of(field), i)), box.get(field));
            }
            alive.set(Tuples.appended(row, i), Expr.TRUE);
        }

        private List<Expr> get(Dim i) {
            return IntStream.range(0, width)
                    .mapToObj(field -> fields.get(Indices.join(row, List.of(Dim.of(field), i))))
                    .toList();
        }

        void run(Expr count, Dim most, Expr overlap, BiConsumer<Dim, Dim> keep) {
            var next = r.variable(Expr.of(I32, 0));
            var kept = r.variable(Expr.of(I32, 0));
            r.whileTrue(() -> next.get().lt(count).and(kept.get().lt(most.to(I32))), () -> {
                Dim best = Dim.clamped(next.get(), capacity);
                Expr after = next.get().add(1);
                next.set(after);
                r.when(alive.get(Tuples.appended(row, best)), () -> {
                    keep.accept(Dim.clamped(kept.get(), most), best);
                    kept.set(kept.get().add(1));
                    List<Expr> box = get(best);
                    r.inParallel(Dim.clamped(count.sub(after), capacity), step -> {
                        Dim other = Dim.clamped(after.add(step.to(I32)), capacity);
                        List<Dim> flag = Tuples.appended(row, other);
                        r.when(
                                alive.get(flag),
                                () -> alive.set(
                                        flag, overlaps(box, get(other), overlap).not()));
                    });
                });
            });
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
}
