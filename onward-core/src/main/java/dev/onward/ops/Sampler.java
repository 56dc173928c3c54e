package dev.onward.ops;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I32;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Reads a tensor [N, C, spatial...] between its elements. Coordinates are in elements, with 0 at the first one. */
public record Sampler(Kernel kernel, Edge edge, boolean alignCorners) {
    static final Sampler BILINEAR = new Sampler(Kernel.LINEAR, Edge.ZEROS, false);

    private static final double CUBIC_SHARPNESS = -0.75;
    /** Up to this many taps are written out rather than looped over. */
    private static final int FEW_TAPS = 16;

    public enum Kernel {
        NEAREST(1),
        LINEAR(2),
        CUBIC(4);

        private final int taps;

        Kernel(int taps) {
            this.taps = taps;
        }
    }

    /** What lies outside the input. */
    public enum Edge {
        ZEROS,
        BORDER,
        REFLECTION
    }

    /** Samples at a grid [N, output..., axes] of coordinates from -1 to 1, innermost axis first. */
    public Val sample(GraphBuilder g, Val x, Val grid) {
        Operands.requireRankAtLeast("an input", x, 3);
        Operands.requireRank("a grid", grid, x.rank());
        int axes = x.rank() - 2;
        List<Dim> output = grid.shape().subList(1, axes + 1);
        Operands.requireShape(g, "a grid", grid, Tuples.appended(Indices.inserted(output, 0, x.dim(0)), Dim.of(axes)));
        Scalar real = x.scalar().isFloat() ? x.scalar() : F64;
        return g.map(x.element(), Indices.join(x.shape().subList(0, 2), output), index -> {
            List<Expr> point = new ArrayList<>();
            for (int axis = 0; axis < axes; axis++) {
                Expr unit = grid.at(Tuples.appended(Indices.without(index, 1), Dim.of(axes - 1 - axis)))
                        .to(real)
                        .add(1);
                Expr size = x.dim(axis + 2).to(real);
                point.add(
                        alignCorners
                                ? unit.mul(0.5).mul(size.sub(1))
                                : unit.mul(size).sub(1).mul(0.5));
            }
            return at(x, index.subList(0, 2), point).to(x.scalar());
        });
    }

    /** The grid that matrices [N, axes, axes + 1] make of an output's spatial shape. */
    public static Val affineGrid(GraphBuilder g, Val matrices, Dim batch, List<Dim> output, boolean alignCorners) {
        int axes = output.size();
        Operands.requireShape(g, "matrices", matrices, batch, Dim.of(axes), Dim.of(axes + 1));
        List<Dim> shape = Tuples.appended(Indices.inserted(output, 0, matrices.dim(0)), Dim.of(axes));
        return g.map(matrices.element(), shape, index -> {
            Expr sum = Expr.of(matrices.scalar(), 0);
            for (int column = 0; column < axes; column++) {
                Dim size = output.get(axes - 1 - column);
                Expr centred =
                        index.get(axes - column).times(2).plus(1).minus(size).to(sum.type());
                Expr unit = centred.div(size.minus(alignCorners ? 1 : 0).max(1).to(sum.type()));
                sum = sum.add(unit.mul(matrices.at(index.getFirst(), index.getLast(), Dim.of(column))));
            }
            return sum.add(matrices.at(index.getFirst(), index.getLast(), Dim.of(axes)));
        });
    }

    /** The value at a point of the plane that {@code leading} names. */
    Expr at(Val x, List<Dim> leading, List<Expr> point) {
        return along(x, leading, Expr.TRUE, point);
    }

    private Expr along(Val x, List<Dim> index, Expr inside, List<Expr> point) {
        Expr zero = point.getFirst().constant(0);
        if (index.size() == x.rank()) {
            return Expr.when(inside, () -> x.at(index).to(zero.type()), () -> zero);
        }
        Dim size = x.dim(index.size());
        Expr coordinate = point.get(index.size() - 2);
        Expr first = kernel == Kernel.NEAREST
                ? coordinate.round()
                : coordinate.floor().sub(kernel.taps / 2 - 1);
        Function<Dim, Expr> term = tap -> {
            Expr position = first.add(tap.to(zero.type()));
            Expr source = source(position, size.to(zero.type())).to(I32);
            Expr value = along(
                    x,
                    Tuples.appended(index, Dim.clamped(source, size)),
                    inside.and(Operands.isOn(source, size)),
                    point);
            return value.mul(weight(position.sub(coordinate).abs()));
        };
        if (Math.pow(kernel.taps, point.size()) > FEW_TAPS) {
            return Fold.sum(zero.type(), Dim.list(kernel.taps), tap -> term.apply(tap.getFirst()));
        }
        return IntStream.range(0, kernel.taps)
                .mapToObj(tap -> term.apply(Dim.of(tap)))
                .reduce(Expr::add)
                .orElseThrow();
    }

    private Expr weight(Expr distance) {
        double a = CUBIC_SHARPNESS;
        return switch (kernel) {
            case NEAREST -> distance.constant(1);
            case LINEAR -> distance.constant(1).sub(distance);
            case CUBIC ->
                distance.le(1)
                        .select(
                                distance.mul(a + 2)
                                        .sub(a + 3)
                                        .mul(distance)
                                        .mul(distance)
                                        .add(1),
                                distance.sub(5)
                                        .mul(distance)
                                        .add(8)
                                        .mul(distance)
                                        .sub(4)
                                        .mul(a));
        };
    }

    /** The element that stands in for a whole position. */
    private Expr source(Expr position, Expr size) {
        return switch (edge) {
            case ZEROS -> position;
            case BORDER -> position.min(size.sub(1)).max(0);
            case REFLECTION -> {
                double margin = alignCorners ? 0 : 0.5;
                Expr period = size.add(2 * margin - 1).mul(2).max(1);
                Expr phase = position.add(margin).abs().rem(period);
                yield phase.min(period.sub(phase)).sub(margin);
            }
        };
    }
}
