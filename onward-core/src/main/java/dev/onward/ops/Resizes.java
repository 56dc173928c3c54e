package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Resizes along any axes. Positions and weights go into small tables, which for fixed sizes are constants. */
public final class Resizes {
    private Resizes() {}

    /** Which neighbour a coordinate goes to. */
    public enum Rounding {
        HALF_DOWN,
        HALF_UP,
        DOWN,
        UP,
        /** Down when enlarging and up when shrinking. */
        BY_SCALE
    }

    /**
     * An interpolating filter.
     *
     * @param weight of a sample at a distance, which is not negative; zero from {@code radius} on
     * @param antialias whether it widens when shrinking
     * @param dropsOutside whether samples beyond the edge are left out, as opposed to repeating the edge
     */
    public record Filter(int radius, UnaryOperator<Expr> weight, boolean antialias, boolean dropsOutside) {
        public static Filter linear(boolean antialias, boolean dropsOutside) {
            return new Filter(1, d -> d.constant(1).sub(d).max(0), antialias, dropsOutside);
        }

        /** Keys' cubic, whose slope at distance 1 is {@code a}. */
        public static Filter cubic(double a, boolean antialias, boolean dropsOutside) {
            UnaryOperator<Expr> weight = d -> {
                Expr near = d.mul(a + 2).sub(a + 3).mul(d).mul(d).add(1);
                Expr far = d.sub(5).mul(d).add(8).mul(d).sub(4).mul(a);
                return d.lt(1).select(near, d.lt(2).select(far, d.constant(0)));
            };
            return new Filter(2, weight, antialias, dropsOutside);
        }
    }

    public static Val nearest(GraphBuilder g, Val x, List<Resampling> axes, Rounding rounding) {
        List<Dim> shape = new ArrayList<>(x.shape());
        List<UnaryOperator<Dim>> sources = new ArrayList<>(Collections.nCopies(x.rank(), position -> position));
        for (Resampling axis : axes) {
            if (!axis.isIdentity()) {
                shape.set(axis.axis(), axis.output());
                sources.set(axis.axis(), nearestSource(g, axis, rounding));
            }
        }
        return g.map(x.element(), shape, index -> x.at(Indices.zip(sources, index, UnaryOperator::apply)));
    }

    private static UnaryOperator<Dim> nearestSource(GraphBuilder g, Resampling axis, Rounding rounding) {
        long scale = axis.wholeScale();
        boolean halves = rounding == Rounding.HALF_DOWN || rounding == Rounding.HALF_UP;
        boolean repeats = switch (axis.alignment()) {
            case EDGES, EDGES_OR_FIRST, CENTRES -> halves;
            case ORIGINS, SHIFTED -> rounding == Rounding.DOWN || rounding == Rounding.BY_SCALE;
            case CORNERS, CROP -> false;
        };
        if (scale > 0 && repeats) {
            return position -> position.floorDiv(scale);
        }
        Val table = g.map(ElementType.INT32, List.of(axis.output()), index -> {
            Expr exact = axis.source(index.getFirst());
            // A scale of 0.2f is a little over a fifth. Dropping the extra precision puts 1 / 0.2f at 5, as was meant.
            Expr at = exact.lt(0x1p20).select(exact.to(Scalar.F32).to(Scalar.F64), exact);
            Expr rounded = switch (rounding) {
                case HALF_DOWN -> at.sub(0.5).ceil();
                case HALF_UP -> at.add(0.5).floor();
                case DOWN -> at.floor();
                case UP -> at.ceil();
                case BY_SCALE -> axis.scale().lt(1).select(at.ceil(), at.floor());
            };
            return rounded.to(Scalar.I32);
        });
        return position -> Dim.clamped(table.at(position), axis.input());
    }

    /** Filters one axis after another. Integers are rounded once, at the end. */
    public static Val interpolate(GraphBuilder g, Val x, List<Resampling> axes, Filter filter) {
        boolean integers = x.element().isInteger();
        if (!integers && !x.element().isFloat()) {
            throw new OnwardException("expected numbers to interpolate, but found " + x);
        }
        Val result = integers
                ? Elementwise.cast(g, x, x.element().bits() > 16 ? ElementType.FLOAT64 : ElementType.FLOAT32)
                : x;
        for (Resampling axis : axes.reversed()) {
            result = axis.isIdentity() ? result : along(g, result, axis, filter);
        }
        return integers
                ? Elementwise.apply(
                        g, x.element(), List.of(result), v -> Casts.nearestInteger(v.getFirst(), x.element()))
                : result;
    }

    private static Val along(GraphBuilder g, Val x, Resampling axis, Filter filter) {
        // An empty output has a scale of 0, or of NaN if the input is empty too.
        Expr squeeze = filter.antialias
                ? axis.output()
                        .eq(Dim.ZERO)
                        .select(Expr.of(Scalar.F64, 1), axis.scale().min(1))
                : Expr.of(Scalar.F64, 1);
        Dim reach = Extents.size(
                g, Dim.of(squeeze.constant(filter.radius).div(squeeze).ceil()));
        List<Dim> taps = List.of(Extents.size(g, reach.times(2)));
        Function<Dim, Expr> first =
                position -> axis.source(position).floor().sub(reach.minus(1).to(Scalar.F64));
        BiFunction<Dim, Dim, Expr> weight = (position, tap) -> {
            Expr at = first.apply(position).add(tap.to(Scalar.F64));
            Expr own = filter.weight.apply(at.sub(axis.source(position)).abs().mul(squeeze));
            Expr inside = at.ge(0).and(at.lt(axis.input().to(Scalar.F64)));
            return filter.dropsOutside ? inside.select(own, own.constant(0)) : own;
        };
        Val starts = g.map(
                ElementType.INT32,
                List.of(axis.output()),
                at -> first.apply(at.getFirst()).to(Scalar.I32));
        Val totals = g.map(
                ElementType.FLOAT64,
                List.of(axis.output()),
                at -> filter.antialias || filter.dropsOutside
                        ? Fold.sum(Scalar.F64, taps, tap -> weight.apply(at.getFirst(), tap.getFirst()))
                        : squeeze.constant(1));
        Val weights = g.map(x.scalar().storage(), Indices.join(taps, List.of(axis.output())), at -> {
            Expr total = totals.at(at.get(1));
            return weight.apply(at.get(1), at.get(0))
                    .div(total.eq(0).select(total.constant(1), total))
                    .to(x.scalar());
        });
        return g.map(x.element(), Indices.with(x.shape(), axis.axis(), axis.output()), index -> {
            Dim position = index.get(axis.axis());
            Function<Dim, Expr> term = tap -> {
                Dim source = Dim.clamped(starts.at(position).add(tap.to(Scalar.I32)), axis.input());
                Expr factor = weights.at(tap, position);
                // A sample that has no weight must not pass on a NaN or an infinity.
                return factor.eq(0)
                        .select(
                                factor,
                                x.at(Indices.with(index, axis.axis(), source)).mul(factor));
            };
            return reach.is(filter.radius)
                    ? IntStream.range(0, 2 * filter.radius)
                            .mapToObj(Dim::of)
                            .map(term)
                            .reduce(Expr::add)
                            .orElseThrow()
                    : Fold.sum(x.scalar(), taps, tap -> term.apply(tap.getFirst()));
        });
    }

    /** Puts a value wherever a crop reaches outside the input. */
    public static Val fillOutside(GraphBuilder g, Val resized, List<Resampling> axes, Expr value) {
        return g.map(
                resized.element(),
                resized.shape(),
                index -> axes.stream()
                        .map(axis -> axis.covers(index.get(axis.axis())))
                        .reduce(Expr.TRUE, Expr::and)
                        .select(resized.at(index), value));
    }
}
