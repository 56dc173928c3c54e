package dev.onward.ops;

import dev.onward.OnwardException;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;

/** The ways in which frameworks ask for another shape. */
public final class Reshapes {
    private Reshapes() {}

    /**
     * Reshapes to a request in which one size may be -1, for whatever is left.
     *
     * @param zeroCopies whether 0 stands for the input's size on that axis
     */
    public static Val toRequest(GraphBuilder g, Val x, List<Dim> request, boolean zeroCopies) {
        List<Expr> open = new ArrayList<>();
        List<Dim> given = new ArrayList<>();
        for (Dim size : request) {
            // Arithmetic on sizes means a size and never one of the two codes, which keeps the result simple.
            boolean coded = size.isConstant() || !Extents.isOfSizes(size);
            int axis = given.size();
            Dim own = coded && zeroCopies && axis < x.rank()
                    ? Extents.choose(size.eq(Dim.ZERO), x.dim(axis), size)
                    : size;
            open.add(coded ? size.eq(Dim.of(-1)) : Expr.FALSE);
            given.add(Extents.size(g, Extents.choose(open.getLast(), Dim.ONE, own)));
        }
        Expr count = open.stream().map(is -> is.to(Scalar.I64)).reduce(Expr.of(Scalar.I64, 0), Expr::add);
        g.check(count.le(1), "expected at most one -1 in a shape, but found %s", request);
        Dim rest = x.count().floorDiv(Dim.product(given));
        List<Dim> shape = new ArrayList<>();
        for (Dim size : given) {
            Expr isOpen = open.get(shape.size());
            shape.add(isOpen.isFalse() ? size : Extents.size(g, Extents.choose(isOpen, rest, size)));
        }
        return Shapes.reshape(g, x, shape);
    }

    /** A matrix whose rows run over the axes before {@code axis}, which may equal the rank. */
    public static Val toMatrix(GraphBuilder g, Val x, int axis) {
        return Shapes.reshape(
                g, x, List.of(Dim.product(x.shape().subList(0, axis)), Dim.product(Indices.from(x.shape(), axis))));
    }

    /** Drops axes, which must have size 1. */
    public static Val squeeze(GraphBuilder g, Val x, List<Integer> axes) {
        for (int axis : axes) {
            g.check(x.dim(axis).eq(Dim.ONE), "expected a size of 1 on axis %s, but found %s", axis, x.shape());
        }
        return axes.isEmpty()
                ? x
                : g.map(x.element(), Indices.without(x.shape(), axes), index -> x.at(spread(index, axes, Dim.ZERO)));
    }

    /** Adds axes of size 1 at these positions of the result. */
    public static Val unsqueeze(GraphBuilder g, Val x, List<Integer> axes) {
        return axes.isEmpty()
                ? x
                : g.map(x.element(), spread(x.shape(), axes, Dim.ONE), index -> x.at(Indices.without(index, axes)));
    }

    private static List<Dim> spread(List<Dim> items, List<Integer> positions, Dim filler) {
        List<Dim> result = new ArrayList<>(items);
        positions.stream().sorted().forEach(position -> result.add(position, filler));
        return result;
    }

    /** Adds trailing axes, so that broadcasting against a tensor of some rank lines {@code x} up from one axis on. */
    public static Val alignedAt(GraphBuilder g, Val x, int axis, int rank) {
        if (axis + x.rank() > rank) {
            throw new OnwardException("cannot line up " + x + " with axis " + axis + " of a tensor of rank " + rank);
        }
        return unsqueeze(g, x, Indices.range(x.rank(), rank - axis));
    }

    /**
     * Spreads the channels of [N, C, H, W] over square blocks of pixels.
     *
     * @param channelsOuter whether the values of one block are neighbouring channels, as in a pixel shuffle
     */
    public static Val depthToSpace(GraphBuilder g, Val x, int block, boolean channelsOuter) {
        Operands.requireRank("an input", x, 4);
        long area = (long) block * block;
        Dim channels = x.dim(1).floorDiv(area);
        g.check(x.dim(1).mod(area).eq(Dim.ZERO), "expected a multiple of %s channels, but found %s", area, x.shape());
        return g.map(
                x.element(),
                List.of(x.dim(0), channels, x.dim(2).times(block), x.dim(3).times(block)),
                at -> {
                    Dim place = at.get(2).mod(block).times(block).plus(at.get(3).mod(block));
                    Dim channel = channelsOuter
                            ? at.get(1).times(area).plus(place)
                            : place.times(channels).plus(at.get(1));
                    return x.at(
                            at.get(0),
                            channel,
                            at.get(2).floorDiv(block),
                            at.get(3).floorDiv(block));
                });
    }

    /** The inverse of {@link #depthToSpace} with the channels innermost. */
    public static Val spaceToDepth(GraphBuilder g, Val x, int block) {
        Operands.requireRank("an input", x, 4);
        g.check(
                x.dim(2).mod(block).eq(Dim.ZERO).and(x.dim(3).mod(block).eq(Dim.ZERO)),
                "expected a height and width that are multiples of %s, but found %s",
                block,
                x.shape());
        List<Dim> parts = List.of(Dim.of(block), Dim.of(block), x.dim(1));
        List<Dim> shape = List.of(
                x.dim(0), Dim.product(parts), x.dim(2).floorDiv(block), x.dim(3).floorDiv(block));
        return g.map(x.element(), shape, at -> {
            List<Dim> part = Axes.unflatten(at.get(1), parts);
            return x.at(
                    at.get(0),
                    part.get(2),
                    at.get(2).times(block).plus(part.get(0)),
                    at.get(3).times(block).plus(part.get(1)));
        });
    }

    /** Drops every axis of size 1 from one axis on. Which those are is structure. */
    public static Val squeezeAll(GraphBuilder g, Val x, int from) {
        List<Expr> single = g.fixed(Indices.from(x.shape(), from).stream()
                .map(size -> size.eq(Dim.ONE))
                .toList());
        return squeeze(
                g,
                x,
                Indices.range(from, x.rank()).stream()
                        .filter(axis -> single.get(axis - from).isTrue())
                        .toList());
    }
}
