package dev.onward.ops;

import static dev.onward.ir.Scalar.I32;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;

/** Pools boxes of an input [N, C, H, W] into [boxes, C, height, width]. A box is x1, y1, x2, y2 before scaling. */
public final class Regions {
    /** The most samples along one side of a bin, so that a stray box cannot stall a call. */
    private static final int MOST_SAMPLES = 4096;

    /**
     * Where the bins lie.
     *
     * @param boxes [boxes, 4]
     * @param images which image each box is in, [boxes]
     */
    public record Bins(Val boxes, Val images, Expr scale, Dim height, Dim width) {
        /** From rows that each hold the image's number and then the box. Rows of only a box are in image 0. */
        public static Bins ofRows(GraphBuilder g, Val rows, double scale, long height, long width) {
            Operands.requireRank("regions", rows, 2);
            Dim first = rows.dim(1).minus(4);
            g.check(first.within(Dim.of(2)), "expected regions of 4 or 5 values, but found %s", rows.shape());
            Val images = g.map(
                    ElementType.INT32,
                    List.of(rows.dim(0)),
                    row -> rows.at(row.getFirst(), Dim.ZERO).to(I32).mul(first.to(I32)));
            return new Bins(
                    Shapes.narrow(g, rows, 1, first, Dim.of(4)),
                    images,
                    Expr.of(rows.scalar(), scale),
                    Extents.size(g, Dim.of(height)),
                    Extents.size(g, Dim.of(width)));
        }

        private Expr corner(Dim box, int field) {
            return boxes.at(box, Dim.of(field)).mul(scale.to(boxes.scalar()));
        }

        private Val map(GraphBuilder g, Val x, BiFunction<List<Dim>, List<Dim>, Expr> bin) {
            Operands.requireRank("an input", x, 4);
            Operands.requireRank("boxes", boxes, 2);
            Operands.requireShape(g, "boxes", boxes, boxes.dim(0), Dim.of(4));
            Operands.requireShape(g, "image numbers", images, boxes.dim(0));
            return g.map(
                    x.element(),
                    List.of(boxes.dim(0), x.dim(1), height, width),
                    index -> Operands.lookUp(
                            g,
                            "the image of a box",
                            images.at(index.get(0)),
                            x.dim(0),
                            image -> bin.apply(index, List.of(image, index.get(1)))));
        }
    }

    /** The samples along one axis of a bin. */
    private record Samples(Expr start, Expr size, Expr count) {
        Expr at(Dim sample) {
            return start.add(sample.to(start.type()).add(0.5).mul(size).div(count));
        }
    }

    private Regions() {}

    /**
     * Averages bilinear samples over each bin.
     *
     * @param samples along each side of a bin, or 0 for about one for each element
     * @param halfPixel whether elements lie at half coordinates; if not, a box is at least one element wide
     * @param largest takes the largest weighted element of any sample instead
     */
    public static Val align(GraphBuilder g, Val x, Bins bins, int samples, boolean halfPixel, boolean largest) {
        Elementwise.commonType(x, bins.boxes);
        Expr zero = Expr.of(x.scalar(), 0);
        return bins.map(g, x, (index, plane) -> {
            List<Samples> sides = new ArrayList<>();
            List<Dim> counts = new ArrayList<>();
            for (int axis = 0; axis < 2; axis++) {
                Expr start = bins.corner(index.get(0), 1 - axis).sub(halfPixel ? 0.5 : 0);
                Expr span = bins.corner(index.get(0), 3 - axis)
                        .sub(halfPixel ? 0.5 : 0)
                        .sub(start);
                Expr size = (halfPixel ? span : span.max(1)).div((axis == 0 ? bins.height : bins.width).to(x.scalar()));
                Expr count = samples > 0 ? zero.constant(samples) : size.ceil();
                Expr few = count.gt(MOST_SAMPLES).not();
                Expr allowed = g.checked(
                        few, few.select(count, zero), "a bin needs more than " + MOST_SAMPLES + " samples a side");
                sides.add(
                        new Samples(start.add(index.get(axis + 2).to(x.scalar()).mul(size)), size, count));
                counts.add(Dim.clamped(allowed.to(I32), Dim.of(MOST_SAMPLES + 1)));
            }
            Function<List<Dim>, Expr> sample = at -> sample(
                    x,
                    plane,
                    List.of(sides.get(0).at(at.get(0)), sides.get(1).at(at.get(1))),
                    largest ? Expr::max : Expr::add);
            Expr total = Dim.product(counts).to(x.scalar());
            return largest
                    ? total.gt(0)
                            .select(
                                    Fold.reduce(counts, zero.constant(Double.NEGATIVE_INFINITY), sample, Expr::max),
                                    zero)
                    : Fold.sum(x.scalar(), counts, sample).div(total.max(1));
        });
    }

    /** Joins the four weighted neighbours of a point. Points more than one element outside count as zero. */
    private static Expr sample(Val x, List<Dim> plane, List<Expr> point, BinaryOperator<Expr> join) {
        Expr near = Expr.TRUE;
        List<Expr> inside = new ArrayList<>();
        for (int axis = 0; axis < 2; axis++) {
            Expr size = x.dim(axis + 2).to(x.scalar());
            near = near.and(size.gt(0))
                    .and(point.get(axis).ge(-1))
                    .and(point.get(axis).le(size));
            inside.add(point.get(axis).max(0).min(size.sub(1)));
        }
        List<Expr> terms = new ArrayList<>();
        for (int corner = 0; corner < 4; corner++) {
            List<Dim> index = plane;
            Expr weight = Expr.of(x.scalar(), 1);
            for (int axis = 0; axis < 2; axis++) {
                int upper = corner >> (1 - axis) & 1;
                Expr low = inside.get(axis).floor();
                Expr fraction = inside.get(axis).sub(low);
                weight = weight.mul(upper == 1 ? fraction : fraction.constant(1).sub(fraction));
                index = Tuples.appended(index, Dim.clamped(low.to(I32).add(upper), x.dim(axis + 2)));
            }
            terms.add(weight.mul(x.at(index)));
        }
        return Expr.when(near, () -> terms.stream().reduce(join).orElseThrow(), () -> Expr.of(x.scalar(), 0));
    }

    /** The largest element of each bin, with corners rounded to whole elements. An empty bin gives zero. */
    public static Val maxPool(GraphBuilder g, Val x, Bins bins) {
        return bins.map(g, x, (index, plane) -> {
            List<Expr> starts = new ArrayList<>();
            List<Dim> counts = new ArrayList<>();
            for (int axis = 0; axis < 2; axis++) {
                Expr first = Maths.roundAwayFromZero(bins.corner(index.get(0), 1 - axis));
                Expr span = Maths.roundAwayFromZero(bins.corner(index.get(0), 3 - axis))
                        .sub(first)
                        .add(1)
                        .max(1);
                Expr size = span.div((axis == 0 ? bins.height : bins.width).to(span.type()));
                Expr bin = index.get(axis + 2).to(span.type());
                Expr limit = x.dim(axis + 2).to(span.type());
                Expr start = bin.mul(size).floor().add(first).max(0).min(limit).to(I32);
                Expr end =
                        bin.add(1).mul(size).ceil().add(first).max(0).min(limit).to(I32);
                starts.add(start);
                counts.add(Dim.clamped(end.sub(start), x.dim(axis + 2).plus(1)));
            }
            Expr lowest = Expr.of(x.scalar(), Double.NEGATIVE_INFINITY);
            Expr largest = Fold.reduce(
                    counts,
                    lowest,
                    step -> x.at(
                            plane.get(0),
                            plane.get(1),
                            Dim.clamped(starts.get(0).add(step.get(0).to(I32)), x.dim(2)),
                            Dim.clamped(starts.get(1).add(step.get(1).to(I32)), x.dim(3))),
                    Expr::max);
            return Dim.ZERO.lt(Dim.product(counts)).select(largest, lowest.constant(0));
        });
    }
}
