package dev.onward.ops;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;

/**
 * Where the positions of a resized axis lie on the original one. Coordinates are 64-bit floats. The scale is a
 * fraction, so that a coordinate that should be a whole number comes out as one.
 *
 * @param to the scale's numerator, on the host
 * @param from its denominator
 * @param cropStart for {@link Alignment#CROP}, the start of the part to take, where the whole axis is 0 to 1
 */
public record Resampling(
        int axis, Dim input, Dim output, Expr to, Expr from, Alignment alignment, Expr cropStart, Expr cropEnd) {

    public enum Alignment {
        /** The outer edges of the first pixels meet. */
        EDGES,
        /** As {@link #EDGES}, but a single output takes the first input. */
        EDGES_OR_FIRST,
        /** The centres of the two axes meet, which differs from {@link #EDGES} where the size was rounded. */
        CENTRES,
        /** The centres of the first pixels meet, and those of the last. */
        CORNERS,
        /** The centres of the first pixels meet. */
        ORIGINS,
        /** As {@link #EDGES}, in coordinates that start at the input's edge. */
        SHIFTED,
        /** As {@link #CORNERS}, on a part of the input that may reach outside it. */
        CROP
    }

    private static Expr real(double value) {
        return Expr.of(Scalar.F64, value);
    }

    public static Resampling toSize(GraphBuilder g, Val x, int axis, Dim size, Alignment alignment) {
        Dim output = Extents.size(g, size);
        return of(g, x, axis, output, output.to(Scalar.F64), x.dim(axis).to(Scalar.F64), alignment);
    }

    /** Both spatial axes of [N, C, H, W]. */
    public static List<Resampling> ofImages(GraphBuilder g, Val x, Dim height, Dim width, Alignment alignment) {
        Operands.requireRank("an input", x, 4);
        return List.of(toSize(g, x, 2, height, alignment), toSize(g, x, 3, width, alignment));
    }

    /** The size is the scaled one rounded down, in the scale's own precision so that 10 times 0.7f is 7. */
    public static Resampling byScale(GraphBuilder g, Val x, int axis, Expr scale, Alignment alignment) {
        g.check(scale.gt(0), "expected a scale above 0 for axis %s", axis);
        Expr factor = scale.to(Scalar.F64);
        double known = factor.isLiteral() ? Scalar.F64.decode(factor.bits()) : Double.NaN;
        Dim size;
        if (known == (int) known) {
            size = x.dim(axis).times((int) known);
        } else if (1 / known == (int) (1 / known) && known > 0x1p-30 && known < 1) {
            size = x.dim(axis).floorDiv((int) (1 / known));
        } else {
            size = Dim.of(x.dim(axis).to(scale.type()).mul(scale).floor());
        }
        return of(g, x, axis, Extents.size(g, size), factor, real(1), alignment);
    }

    public static Resampling of(GraphBuilder g, Val x, int axis, Dim size, Expr to, Expr from, Alignment alignment) {
        g.check(
                x.dim(axis).ge(Dim.ONE).or(size.eq(Dim.ZERO)),
                "cannot resize the empty axis %s of %s",
                axis,
                x.shape());
        return new Resampling(axis, x.dim(axis), size, to, from, alignment, real(0), real(1));
    }

    public Resampling cropped(Expr start, Expr end) {
        return new Resampling(axis, input, output, to, from, alignment, start.to(Scalar.F64), end.to(Scalar.F64));
    }

    /** The scale, if it is known to be a whole number, or else 0. */
    long wholeScale() {
        Dim ratio = output.equals(input) ? Dim.ONE : output.floorDiv(input);
        if (!ratio.isConstant() || !output.equals(input.times(ratio))) {
            return 0;
        }
        boolean ofSizes = to.equals(output.to(Scalar.F64)) && from.equals(input.to(Scalar.F64));
        return ofSizes || to.eq(from.mul(ratio.to(Scalar.F64))).isTrue() ? ratio.value() : 0;
    }

    boolean isIdentity() {
        return wholeScale() == 1
                && alignment != Alignment.SHIFTED
                && cropStart.eq(0).and(cropEnd.eq(1)).isTrue();
    }

    Expr scale() {
        return to.div(from);
    }

    /** The coordinate on the input of an output position. */
    Expr source(Dim position) {
        Expr at = position.to(Scalar.F64);
        Expr size = input.to(Scalar.F64);
        Expr length = size.mul(to).div(from);
        Expr centre = at.add(0.5).mul(from).div(to);
        Expr single = length.le(1);
        return switch (alignment) {
            case EDGES -> centre.sub(0.5);
            case EDGES_OR_FIRST -> output.le(Dim.ONE).select(real(0), centre.sub(0.5));
            case CENTRES ->
                size.mul(0.5)
                        .mul(real(1).sub(output.to(Scalar.F64).div(length)))
                        .add(centre.sub(0.5));
            case CORNERS -> single.select(real(0), at.mul(size.sub(1)).div(length.sub(1)));
            case ORIGINS -> at.mul(from).div(to);
            case SHIFTED -> centre;
            case CROP -> {
                Expr part = cropEnd.sub(cropStart).mul(size.sub(1));
                yield cropStart
                        .mul(size.sub(1))
                        .add(single.select(part.mul(0.5), at.mul(part).div(length.sub(1))));
            }
        };
    }

    /** Whether an output position has a source. Only a crop can lack one. */
    Expr covers(Dim position) {
        Expr source = source(position);
        return alignment == Alignment.CROP
                ? source.ge(0).and(source.le(input.minus(1).to(Scalar.F64)))
                : Expr.TRUE;
    }
}
