package dev.onward.ops;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.UINT8;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Resamples images [N, C, height, width] pixel for pixel as OpenCV and Pillow do. */
public final class Images {
    /** The bits of a pixel's share, along each axis, where bytes are resized by OpenCV's linear filter. */
    public static final int LINEAR_BITS = 11;

    private static final int ROWS = 2;
    private static final int COLUMNS = 3;
    private static final int FRACTION_BITS = 22;

    private Images() {}

    /** The value of one plane at a point, where 0 is the centre of the first pixel. */
    public static Expr sample(Val x, Sampler.Kernel kernel, Sampler.Edge edge, List<Dim> plane, Expr row, Expr column) {
        return new Sampler(kernel, edge, false).at(x, plane, List.of(row, column));
    }

    /** A computed value as a sample of some type: rounded and limited, if that is an integer type. */
    public static Expr quantise(Expr value, ElementType type) {
        return type.isInteger() ? Casts.nearestInteger(value, type) : value.to(Scalar.of(type));
    }

    /** The grey of ITU-R BT.601, from the float value of each of red, green and blue. */
    public static Expr luma(Function<Dim, Expr> colour) {
        return colour.apply(Dim.ZERO)
                .mul(0.299)
                .add(colour.apply(Dim.ONE).mul(0.587))
                .add(colour.apply(Dim.of(2)).mul(0.114));
    }

    /** OpenCV's linear or cubic filter, which does not widen when shrinking. Both axes are one map, so it fuses whole. */
    public static Val interpolate(GraphBuilder g, Val x, Dim height, Dim width, Sampler.Kernel kernel) {
        Resampling rows = Resampling.toSize(g, x, ROWS, height, Resampling.Alignment.EDGES);
        Resampling columns = Resampling.toSize(g, x, COLUMNS, width, Resampling.Alignment.EDGES);
        if (kernel == Sampler.Kernel.LINEAR && x.element() == UINT8) {
            return linearBytes(g, x, rows, columns);
        }
        return g.map(x.element(), resized(x, height, width), index -> {
            Expr row = rows.source(index.get(ROWS)).to(F32);
            Expr column = columns.source(index.get(COLUMNS)).to(F32);
            return quantise(sample(x, kernel, Sampler.Edge.BORDER, index.subList(0, 2), row, column), x.element());
        });
    }

    /** The commonest case, in integers. A table for each axis has the source pixel above the bits of the next one's share. */
    private static Val linearBytes(GraphBuilder g, Val x, Resampling rows, Resampling columns) {
        int bits = LINEAR_BITS;
        Function<Resampling, Val> table = axis -> g.map(
                ElementType.INT64,
                List.of(axis.output()),
                at -> axis.source(at.getFirst()).max(0).mul(1 << bits).round().to(I64));
        Val down = table.apply(rows);
        Val across = table.apply(columns);
        return g.map(UINT8, resized(x, rows.output(), columns.output()), index -> {
            Expr sum = blend(
                    down.at(index.get(ROWS)),
                    rows.input(),
                    bits,
                    row -> blend(
                            across.at(index.get(COLUMNS)),
                            columns.input(),
                            bits,
                            column -> x.at(index.get(0), index.get(1), row, column)
                                    .to(I32)));
            return sum.add(1 << (2 * bits - 1)).shr(2L * bits).to(x.scalar());
        });
    }

    private static Expr blend(Expr position, Dim length, int bits, Function<Dim, Expr> value) {
        Dim source = Dim.clamped(position.shr(bits).to(I32), length);
        Expr first = value.apply(source);
        Expr second = value.apply(source.plus(1).min(length.minus(1)));
        return first.shl(bits).add(second.sub(first).mul(position.to(I32).and((1 << bits) - 1)));
    }

    /** OpenCV multiplies by the reciprocal of the scale, whose rounding decides where a position is a whole number. */
    public static Val openCvNearest(GraphBuilder g, Val x, Dim height, Dim width) {
        return pick(
                g,
                x,
                height,
                width,
                (from, to) ->
                        position -> position.to(F64).mul(openCvStep(from, to)).to(I32));
    }

    /** Pillow adds up the steps from the first pixel's centre, and the rounding of that sum decides the ties. */
    public static Val pillowNearest(GraphBuilder g, Val x, Dim height, Dim width) {
        return pick(g, x, height, width, (from, to) -> {
            Expr step = from.to(F64).div(to.to(F64));
            Val sources = g.routine(List.of(Dim.ONE), (r, _) -> {
                        var table = r.output(INT32, List.of(to));
                        var centre = r.variable(step.mul(0.5));
                        r.forEach(to, position -> {
                            table.set(List.of(position), centre.get().to(I32));
                            centre.set(centre.get().add(step));
                        });
                    })
                    .getFirst();
            return position -> sources.at(position);
        });
    }

    private static Val pick(
            GraphBuilder g, Val x, Dim height, Dim width, BiFunction<Dim, Dim, Function<Dim, Expr>> source) {
        Function<Dim, Expr> row = source.apply(x.dim(ROWS), height);
        Function<Dim, Expr> column = source.apply(x.dim(COLUMNS), width);
        return g.map(
                x.element(),
                resized(x, height, width),
                index -> x.at(
                        index.get(0),
                        index.get(1),
                        Dim.clamped(row.apply(index.get(ROWS)), x.dim(ROWS)),
                        Dim.clamped(column.apply(index.get(COLUMNS)), x.dim(COLUMNS))));
    }

    /** One of Pillow's filters, which widen when shrinking. It filters rows and then columns, and rounds after each. */
    public static Val pillow(GraphBuilder g, Val x, Dim height, Dim width, Resizes.Filter filter) {
        return pillow(
                g,
                x,
                height,
                width,
                filter.radius(),
                distance -> filter.weight().apply(distance.abs()));
    }

    /** Pillow's box filter: the mean of the pixels whose centres an output pixel covers. */
    public static Val pillowBox(GraphBuilder g, Val x, Dim height, Dim width) {
        return pillow(
                g,
                x,
                height,
                width,
                0.5,
                distance -> distance.gt(-0.5).and(distance.le(0.5)).to(F64));
    }

    private static Val pillow(GraphBuilder g, Val x, Dim height, Dim width, double radius, UnaryOperator<Expr> filter) {
        return pillowPass(g, pillowPass(g, x, COLUMNS, width, radius, filter), ROWS, height, radius, filter);
    }

    /** Bytes are weighed in Pillow's fixed point, since the second pass would enlarge any difference in rounding. */
    private static Val pillowPass(
            GraphBuilder g, Val x, int axis, Dim size, double radius, UnaryOperator<Expr> filter) {
        Dim length = x.dim(axis);
        Expr step = length.to(F64).div(size.to(F64));
        Expr reach = step.max(1).mul(radius);
        List<Dim> taps =
                List.of(Extents.size(g, Dim.of(reach.mul(2).ceil()).plus(1).min(length)));
        Function<Dim, Expr> centre = position -> position.to(F64).add(0.5).mul(step);
        Function<Dim, Expr> first =
                position -> centre.apply(position).sub(reach).add(0.5).floor().max(0);
        BiFunction<Dim, Dim, Expr> weight = (position, tap) -> {
            Expr source = first.apply(position).add(tap.to(F64));
            Expr end = centre.apply(position).add(reach).add(0.5).floor().min(length.to(F64));
            Expr distance = source.sub(centre.apply(position))
                    .add(0.5)
                    .mul(step.constant(1).div(step.max(1)));
            return source.lt(end).select(filter.apply(distance), step.constant(0));
        };
        boolean bytes = x.element() == UINT8;
        Val starts =
                g.map(INT32, List.of(size), at -> first.apply(at.getFirst()).to(I32));
        Val totals = g.map(
                ElementType.FLOAT64,
                List.of(size),
                at -> Fold.sum(F64, taps, tap -> weight.apply(at.getFirst(), tap.getFirst())));
        Val weights = g.map(bytes ? INT32 : FLOAT32, Tuples.appended(taps, size), at -> {
            Expr share = weight.apply(at.get(1), at.get(0)).div(totals.at(at.get(1)));
            Expr fixed = share.mul(1 << FRACTION_BITS);
            return bytes ? fixed.lt(0).select(fixed.sub(0.5), fixed.add(0.5)).to(I32) : share.to(F32);
        });
        return g.map(x.element(), Indices.with(x.shape(), axis, size), index -> {
            Dim position = index.get(axis);
            Expr sum = Fold.serial(taps, List.of(Expr.of(weights.scalar(), 0)), (tap, sums) -> {
                        Dim source = Dim.clamped(
                                starts.at(position).add(tap.getFirst().to(I32)), length);
                        Expr value = x.at(Indices.with(index, axis, source)).to(weights.scalar());
                        return List.of(sums.getFirst().add(value.mul(weights.at(tap.getFirst(), position))));
                    })
                    .getFirst();
            return bytes
                    ? sum.add(1 << (FRACTION_BITS - 1))
                            .shr(FRACTION_BITS)
                            .max(0)
                            .min(255)
                            .to(x.scalar())
                    : quantise(sum, x.element());
        });
    }

    /** OpenCV weighs pixels by the area that is covered, unless an axis grows: then each takes two pixels at most. */
    public static Val openCvArea(GraphBuilder g, Val x, Dim height, Dim width) {
        Expr shrinks = height.le(x.dim(ROWS)).and(width.le(x.dim(COLUMNS)));
        return openCvArea(g, openCvArea(g, x, COLUMNS, width, shrinks, FLOAT32), ROWS, height, shrinks, x.element());
    }

    private static Val openCvArea(GraphBuilder g, Val x, int axis, Dim size, Expr shrinks, ElementType type) {
        Expr step = openCvStep(x.dim(axis), size);
        Expr scale = size.to(F64).div(x.dim(axis).to(F64));
        return mean(g, x, axis, size, type, (position, source) -> {
            Expr start = position.mul(step);
            Expr covered =
                    start.add(step).min(source.add(1)).sub(start.max(source)).max(0);
            Expr first = start.floor();
            Expr beyond =
                    position.add(1).sub(first.add(1).mul(scale)).max(0).to(F32).to(F64);
            Expr share = beyond.sub(beyond.floor());
            Expr ofTwo = source.eq(first)
                    .select(
                            share.constant(1).sub(share),
                            source.eq(first.add(1)).to(F64).mul(share));
            return shrinks.select(covered, ofTwo);
        });
    }

    /** The weighted mean of the pixels that an output pixel touches along one axis, and one more. */
    private static Val mean(GraphBuilder g, Val x, int axis, Dim size, ElementType type, BinaryOperator<Expr> weight) {
        Dim length = x.dim(axis);
        Expr step = openCvStep(length, size);
        List<Dim> taps = List.of(length.ceilDiv(size).plus(3));
        return g.map(type, Indices.with(x.shape(), axis, size), index -> {
            Expr position = index.get(axis).to(F64);
            Expr first = position.mul(step).floor().sub(1).max(0);
            List<Expr> sums = Fold.serial(taps, List.of(Expr.of(F32, 0), Expr.of(F32, 0)), (tap, sum) -> {
                Expr source = first.add(tap.getFirst().to(F64));
                Expr factor = source.lt(length.to(F64))
                        .select(weight.apply(position, source).to(F32), Expr.of(F32, 0));
                Expr value = x.at(Indices.with(index, axis, Dim.clamped(source.to(I32), length)))
                        .to(F32);
                return List.of(
                        sum.get(0).add(factor.eq(0).select(factor, factor.mul(value))),
                        sum.get(1).add(factor));
            });
            return quantise(sums.get(0).div(sums.get(1)), type);
        });
    }

    private static Expr openCvStep(Dim from, Dim to) {
        return Expr.of(F64, 1).div(to.to(F64).div(from.to(F64)));
    }

    private static List<Dim> resized(Val x, Dim height, Dim width) {
        return List.of(x.dim(0), x.dim(1), height, width);
    }
}
