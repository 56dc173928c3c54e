package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * The steps of Detectron's R-CNNs on upright boxes. Its {@code info} holds the height, width and scale of each image.
 *
 * @param inclusive whether a box includes its last pixel, so that its width is x2 - x1 + 1
 */
public record Detectron(GraphBuilder g, boolean inclusive) {
    /** A box grows at most from 16 pixels to 1000. */
    private static final double LARGEST_GROWTH = Math.log(1000.0 / 16);

    /**
     * How to choose among anchors. A count that is not positive takes all.
     *
     * @param stride the pixels between two positions of the features
     * @param before how many of the best are suppressed against each other
     * @param after how many of those are kept
     */
    public record Proposing(double stride, int before, int after, double overlap, double leastSize) {}

    private double extra() {
        return inclusive ? 1 : 0;
    }

    private static Dim atMost(Dim count, int limit) {
        return limit > 0 ? count.min(limit) : count;
    }

    private Box regress(Box box, IntFunction<Expr> delta, Expr height, Expr width) {
        return box.grown(extra())
                .moved(delta, LARGEST_GROWTH)
                .grown(-extra())
                .clipped(width.sub(extra()), height.sub(extra()));
    }

    private static Box box(Val boxes, List<Dim> row, Dim first) {
        return Box.of(field -> boxes.at(Tuples.appended(row, first.plus(field))), false);
    }

    /** The index of the slot that a row of compacted results comes from. */
    private static List<Dim> slot(Val filled, Dim row, Val slots) {
        return Axes.unflatten(Dim.clamped(filled.at(row), slots.count()), slots.shape());
    }

    /**
     * Regions as rows of image and box, and their scores.
     *
     * @param scores [images, anchors, H, W]
     * @param deltas [images, anchors * 4, H, W]
     * @param anchors [anchors, 4], at the first position
     */
    public List<Val> propose(Val scores, Val deltas, Val info, Val anchors, Proposing how) {
        Stream.of(deltas, info, anchors).forEach(other -> Elementwise.commonType(scores, other));
        Operands.requireRank("scores", scores, 4);
        Operands.requireShape(g, "anchors", anchors, scores.dim(1), Dim.of(4));
        Operands.requireShape(
                g,
                "deltas",
                deltas,
                Indices.with(scores.shape(), 1, scores.dim(1).times(4)));
        Operands.requireShape(g, "im_info", info, scores.dim(0), Dim.of(3));
        Val flat = Reshapes.toMatrix(g, scores, 1);
        Dim count = atMost(flat.dim(1), how.before);
        Sorts.Top best = Sorts.top(g, flat, 1, count, true);
        Val boxes = g.map(scores.element(), Tuples.appended(best.values().shape(), Dim.of(4)), index -> {
            Dim image = index.getFirst();
            List<Dim> at = Axes.unflatten(
                    Dim.clamped(best.positions().at(index.subList(0, 2)), flat.dim(1)),
                    Indices.from(scores.shape(), 1));
            Box anchor = Box.of(
                    field -> anchors.at(at.get(0), Dim.of(field))
                            .add(at.get(2 - field % 2).to(scores.scalar()).mul(how.stride)),
                    false);
            Box moved = regress(
                    anchor,
                    field -> deltas.at(image, at.get(0).times(4).plus(field), at.get(1), at.get(2)),
                    info.at(image, Dim.ZERO),
                    info.at(image, Dim.ONE));
            return Tuples.pick(index.get(2), moved.corners());
        });
        Function<List<Dim>, Box> box = row -> box(boxes, row, Dim.ZERO).grown(extra());
        Suppression.Candidates candidates = new Suppression.Candidates(
                best.values().shape(),
                row -> isUsable(box.apply(row), info, row.getFirst(), how.leastSize),
                best.values()::at,
                box,
                null);
        Dim taken = best.values().dim(1);
        Val kept =
                Suppression.keep(g, candidates, taken, atMost(taken, how.after), Expr.of(scores.scalar(), how.overlap));
        Val filled = Compactions.positions(g, kept.count(), i -> kept.flat(i).ge(0));
        Function<Dim, List<Dim>> source = row -> {
            List<Dim> slot = slot(filled, row, kept);
            return List.of(slot.getFirst(), Dim.clamped(kept.at(slot), taken));
        };
        return List.of(
                g.map(scores.element(), List.of(filled.dim(0), Dim.of(5)), index -> {
                    List<Dim> row = source.apply(index.getFirst());
                    return Tuples.pick(
                            index.get(1),
                            Indices.inserted(
                                    box(boxes, row, Dim.ZERO).corners(),
                                    0,
                                    row.getFirst().to(scores.scalar())));
                }),
                g.map(scores.element(), filled.shape(), index -> best.values().at(source.apply(index.getFirst()))));
    }

    private static Expr isUsable(Box box, Val info, Dim image, double leastSize) {
        Expr least = info.at(image, Dim.of(2)).mul(leastSize);
        return box.size(0)
                .ge(least)
                .and(box.size(1).ge(least))
                .and(box.centre(0).lt(info.at(image, Dim.ONE)))
                .and(box.centre(1).lt(info.at(image, Dim.ZERO)));
    }

    /**
     * Each region moved once for each class, and the number of regions in each image.
     *
     * @param deltas [regions, classes * 4], which are divided by the four weights
     * @param scaled whether the result is in the scaled image, as the regions are, or in the original
     */
    public List<Val> transform(Val regions, Val deltas, Val info, double[] weights, boolean scaled) {
        Stream.of(deltas, info).forEach(other -> Elementwise.commonType(regions, other));
        Regions.Bins rows = Regions.Bins.ofRows(g, regions, 1, 1, 1);
        Operands.requireShape(
                g, "deltas", deltas, regions.dim(0), deltas.dim(1).floorDiv(4).times(4));
        Operands.requireShape(g, "im_info", info, info.dim(0), Dim.of(3));
        Val boxes = g.map(deltas.element(), deltas.shape(), index -> {
            Dim row = index.getFirst();
            return Operands.lookUp(g, "the image of a box", rows.images().at(row), info.dim(0), image -> {
                Expr scale = info.at(image, Dim.of(2));
                IntFunction<Expr> side =
                        axis -> info.at(image, Dim.of(axis)).div(scale).add(0.5).trunc();
                Box moved = regress(
                        Box.of(field -> rows.boxes().at(row, Dim.of(field)).div(scale), false),
                        field -> deltas.at(
                                        row, index.get(1).floorDiv(4).times(4).plus(field))
                                .div(weights[field]),
                        side.apply(0),
                        side.apply(1));
                return Tuples.pick(index.get(1).mod(4), moved.corners()).mul(scaled ? scale : scale.constant(1));
            });
        });
        return List.of(
                boxes,
                counts(deltas, info.dim(0), regions.dim(0), row -> rows.images().at(row)));
    }

    private Val counts(Val like, Dim images, Dim rows, Function<Dim, Expr> image) {
        return g.map(
                like.element(),
                List.of(images),
                index -> Fold.sum(
                        like.scalar(),
                        List.of(rows),
                        row -> image.apply(row.getFirst())
                                .eq(index.getFirst().to(Scalar.I32))
                                .to(like.scalar())));
    }

    /**
     * The scores, boxes and classes that survive suppression within each class and a limit on each image, and their
     * number in each image. Classes are numbered from {@code firstClass}.
     *
     * @param scores [regions, classes]
     * @param boxes [regions, classes * 4]
     * @param splits the number of regions in each image
     * @param limits whose {@code most} is for a whole image
     */
    public List<Val> select(Val scores, Val boxes, Val splits, Suppression.Limits limits, int firstClass) {
        ElementType type = Elementwise.commonType(scores, boxes);
        Dim count = scores.dim(0);
        Operands.requireShape(g, "boxes", boxes, count, scores.dim(1).times(4));
        Operands.requireRank("batch_splits", splits, 1);
        Val sizes = Elementwise.cast(g, splits, ElementType.INT32);
        Val ends = Prefixes.cumulative(g, sizes, 0, Prefixes.Monoid.sum(Scalar.I32), false, false);
        // An index is an image, a class and a region.
        Function<List<Dim>, Expr> score = index -> scores.at(index.get(2), index.get(1));
        Function<List<Dim>, Box> box =
                index -> box(boxes, List.of(index.get(2)), index.get(1).times(4));
        Expr least = Objects.requireNonNull(limits.score());
        Function<List<Dim>, Expr> wanted = index -> {
            Expr ahead = ends.at(index.getFirst()).sub(index.get(2).to(Scalar.I32));
            return ahead.gt(0)
                    .and(ahead.le(sizes.at(index.getFirst())))
                    .and(score.apply(index).gt(least));
        };
        Suppression.Candidates candidates = new Suppression.Candidates(
                List.of(splits.dim(0), scores.dim(1), count),
                wanted,
                score,
                box.andThen(own -> own.grown(extra())),
                null);
        Val kept = Suppression.keep(g, candidates, count, count.min(limits.most()), limits.overlap());
        UnaryOperator<List<Dim>> source = slot -> Indices.with(slot, 2, Dim.clamped(kept.at(slot), count));
        Val ranked = Reshapes.toMatrix(
                g,
                g.map(
                        type,
                        kept.shape(),
                        slot -> kept.at(slot).lt(0).select(Maths.lowest(type), score.apply(source.apply(slot)))),
                1);
        Function<Dim, Expr> isBest = amongBest(ranked, limits.most());
        Val filled =
                Compactions.positions(g, kept.count(), i -> kept.flat(i).ge(0).and(isBest.apply(i)));
        Function<Dim, List<Dim>> found = row -> source.apply(slot(filled, row, kept));
        return List.of(
                g.map(type, filled.shape(), index -> score.apply(found.apply(index.getFirst()))),
                g.map(
                        type,
                        List.of(filled.dim(0), Dim.of(4)),
                        index -> Tuples.pick(
                                index.get(1),
                                box.apply(found.apply(index.getFirst())).corners())),
                g.map(
                        type,
                        filled.shape(),
                        index -> found.apply(index.getFirst())
                                .get(1)
                                .plus(firstClass)
                                .to(scores.scalar())),
                counts(
                        scores,
                        splits.dim(0),
                        filled.dim(0),
                        row -> found.apply(row).getFirst().to(Scalar.I32)));
    }

    /** The test that an element of a matrix, by its row-major position, is among the largest of its row. */
    private Function<Dim, Expr> amongBest(Val scores, Dim most) {
        Sorts.Top top = Sorts.top(g, scores, 1, scores.dim(1).min(most), true);
        return flat -> {
            List<Dim> own = Axes.unflatten(flat, scores.shape());
            List<Dim> last =
                    List.of(own.getFirst(), top.values().dim(1).minus(1).max(0));
            Expr least = top.values().at(last);
            return scores.at(own)
                    .gt(least)
                    .or(scores.at(own)
                            .eq(least)
                            .and(own.get(1).to(Scalar.I64).le(top.positions().at(last))));
        };
    }

    /** The best regions of all levels of a pyramid. */
    public Val collect(List<Val> regions, List<Val> scores, int most) {
        Val all = Shapes.concat(g, regions, 0);
        Val ranks = Shapes.concat(g, scores, 0);
        Operands.requireShape(g, "scores", ranks, all.dim(0));
        return Compactions.select(
                g,
                all,
                0,
                Sorts.top(g, ranks, 0, atMost(all.dim(0), most), true).positions());
    }

    /**
     * The regions of each level, and then the positions that put them back in order once they are joined.
     *
     * @param size of the regions that belong to {@code level}; each doubling is one level more
     */
    public List<Val> distribute(Val regions, int lowest, int highest, double size, int level) {
        Val boxes = Regions.Bins.ofRows(g, regions, 1, 1, 1).boxes();
        Val levels = g.map(ElementType.INT32, List.of(regions.dim(0)), row -> {
            Expr side = box(boxes, row, Dim.ZERO).grown(extra()).area().sqrt();
            return Maths.log2(side.div(size).add(1e-6))
                    .add(level)
                    .floor()
                    .to(Scalar.I32)
                    .max(lowest)
                    .min(highest);
        });
        List<Val> results = new ArrayList<>();
        for (int own : Indices.range(lowest, highest + 1)) {
            results.add(Compactions.select(
                    g,
                    regions,
                    0,
                    Compactions.positions(
                            g, regions.dim(0), row -> levels.at(row).eq(own))));
        }
        Val joined = Sorts.top(g, levels, 0, levels.dim(0), false).positions();
        results.add(Elementwise.cast(
                g, Sorts.top(g, joined, 0, joined.dim(0), false).positions(), ElementType.INT32));
        return results;
    }
}
