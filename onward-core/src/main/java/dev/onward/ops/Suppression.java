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
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Greedy non-maximum suppression of boxes. */
public final class Suppression {
    /** The fields of a box are its corners, its area and, if it has one, its label. */
    private static final int AREA = 4;

    /**
     * What to keep for each class.
     *
     * @param most how many boxes at most
     * @param overlap a box goes if its intersection over union with a better one is above this
     * @param score a box goes unless its score is above this; null keeps every score
     */
    public record Limits(Dim most, Expr overlap, @Nullable Expr score) {}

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
        List<Dim> classes = scores.shape().subList(0, 2);
        Expr least = limits.score;
        Compactions.Chosen good = Sorts.among(
                g,
                scores.shape(),
                index -> least == null ? Expr.TRUE : scores.at(index).gt(least.to(scores.scalar())),
                count,
                (row, a, b) -> Sorts.less(scores.at(Tuples.appended(row, b)), scores.at(Tuples.appended(row, a))));
        Dim most = limits.most.max(0).min(count);
        List<Dim> slots = Tuples.appended(classes, most);
        return g.routine(classes, (r, row) -> {
                    var chosen = r.output(INT32, slots, _ -> Expr.of(I32, -1));
                    Function<Dim, Dim> ranked = i -> Sorts.at(good.positions(), row, i, count);
                    Sweep sweep =
                            new Sweep(r, row, scores.shape(), boxes.scalar(), labels == null ? AREA + 1 : AREA + 2);
                    Expr candidates = good.counts().at(row);
                    r.inParallel(Dim.clamped(candidates, count.plus(1)), i -> {
                        List<Expr> box = box(boxes, row.getFirst(), ranked.apply(i), centred);
                        sweep.add(
                                i,
                                labels == null
                                        ? box
                                        : Tuples.appended(
                                                box,
                                                labels.at(row.getFirst(), ranked.apply(i))
                                                        .to(boxes.scalar())));
                    });
                    sweep.run(
                            candidates,
                            most,
                            limits.overlap,
                            (slot, i) -> chosen.set(
                                    Tuples.appended(row, slot), ranked.apply(i).to(I32)));
                })
                .getFirst();
    }

    /** The low corner, the high corner and the area. */
    private static List<Expr> box(Val boxes, Dim batch, Dim box, boolean centred) {
        List<Expr> low = new ArrayList<>();
        List<Expr> high = new ArrayList<>();
        Expr area = Expr.of(boxes.scalar(), 1);
        for (int axis = 0; axis < 2; axis++) {
            Expr a = boxes.at(batch, box, Dim.of(axis));
            Expr b = boxes.at(batch, box, Dim.of(axis + 2));
            low.add(centred ? a.sub(b.mul(0.5)) : a.min(b));
            high.add(centred ? a.add(b.mul(0.5)) : a.max(b));
            area = area.mul(centred ? b : high.getLast().sub(low.getLast()));
        }
        return Tuples.appended(Indices.join(low, high), area);
    }

    /** One class's boxes, best first. Each box that is kept strikes out the later ones, in parallel. */
    private static final class Sweep {
        private final RoutineBuilder r;
        private final List<Dim> row;
        private final Dim capacity;
        private final int fieldCount;
        private final RoutineBuilder.Output fields;
        private final RoutineBuilder.Output alive;

        Sweep(RoutineBuilder r, List<Dim> row, List<Dim> shape, Scalar type, int fieldCount) {
            this.r = r;
            this.fieldCount = fieldCount;
            this.row = row;
            this.capacity = shape.getLast();
            this.fields = r.output(type.storage(), Indices.inserted(shape, 2, Dim.of(fieldCount)));
            this.alive = r.output(BOOL, shape);
        }

        void add(Dim i, List<Expr> box) {
            for (int field = 0; field < fieldCount; field++) {
                fields.set(Indices.join(row, List.of(Dim.of(field), i)), box.get(field));
            }
            alive.set(Tuples.appended(row, i), Expr.TRUE);
        }

        private List<Expr> get(Dim i) {
            return IntStream.range(0, fieldCount)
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
            Expr alike = a.size() > AREA + 1 ? a.getLast().eq(b.getLast()) : Expr.TRUE;
            return Expr.when(
                    alike.and(first.gt(0)).and(second.gt(0)),
                    () -> shared.div(a.get(AREA).add(b.get(AREA)).sub(shared)).gt(limit.to(shared.type())),
                    () -> Expr.FALSE);
        }
    }
}
