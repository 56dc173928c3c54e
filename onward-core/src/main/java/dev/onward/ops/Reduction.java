package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * A reduction over some axes of a shape. A long one runs in two stages, so that it is parallel however few results it
 * has, and a sum of floats does not lose its small terms.
 *
 * @param axes in ascending order
 * @param keeps whether the reduced axes stay in the result, with size 1
 * @param ofRows whether a single axis of unknown length counts as short, so that it can fuse with what uses the result
 */
public record Reduction(GraphBuilder g, List<Dim> shape, List<Integer> axes, boolean keeps, boolean ofRows) {
    /** The most elements that are reduced in one stage. */
    private static final int LONGEST = 1 << 14;

    /** The elements that go into one partial result. */
    private static final int BLOCK = 1 << 10;

    public static Reduction of(GraphBuilder g, List<Dim> shape, List<Integer> axes, boolean keeps) {
        return new Reduction(g, shape, axes.stream().sorted().toList(), keeps, false);
    }

    /** For statistics that are applied to the same tensor again, as in a softmax. */
    public static Reduction ofRows(GraphBuilder g, List<Dim> shape, List<Integer> axes) {
        return new Reduction(g, shape, axes.stream().sorted().toList(), true, true);
    }

    /** The number of elements in each result. */
    public Dim count() {
        return Dim.product(extents());
    }

    /** The element of a result that an index of the whole shape went into. */
    public Expr at(Val result, List<Dim> index) {
        return result.at(reduced(index, Dim.ZERO));
    }

    public Val sum(ElementType type, Scalar scalar, Function<List<Dim>, Expr> element, UnaryOperator<Expr> finish) {
        return apply(type, Expr.of(scalar, 0), element, Expr::add, finish);
    }

    /** Combines the elements at the indices of the whole shape, and stores {@code finish} of each total. */
    public Val apply(
            ElementType type,
            Expr identity,
            Function<List<Dim>, Expr> element,
            BinaryOperator<Expr> combine,
            UnaryOperator<Expr> finish) {
        if (isShort()) {
            return single(type, identity, element, combine, finish);
        }
        List<Dim> blocks = blocks();
        List<Dim> counts =
                Indices.zip(shape, blocks, (size, block) -> size.equals(block) ? Dim.ONE : size.ceilDiv(block));
        Val partial = g.map(identity.type().storage(), counts, index -> {
            List<Dim> start = Indices.zip(index, blocks, Dim::times);
            List<Dim> lengths = axes.stream()
                    .map(axis -> blocks.get(axis).min(shape.get(axis).minus(start.get(axis))))
                    .toList();
            return Fold.reduce(lengths, identity, step -> element.apply(moved(start, step)), combine);
        });
        Scalar wide = identity.type().isFloat() ? Scalar.F64 : identity.type();
        return new Reduction(g, counts, axes, keeps, ofRows)
                .single(
                        type,
                        identity.to(wide),
                        index -> partial.at(index).to(wide),
                        combine,
                        total -> finish.apply(total.to(identity.type())));
    }

    private boolean isShort() {
        List<Dim> unknown =
                extents().stream().filter(size -> !size.isConstant()).toList();
        return count().range().max() <= LONGEST || (ofRows && unknown.equals(List.of(count())));
    }

    /**
     * How far a block reaches along each axis: over whole inner axes while they fit, then over a part of the next.
     * Two axes of unknown length share the room, as a picture is seldom a thousand pixels wide.
     */
    private List<Dim> blocks() {
        List<Dim> blocks = new ArrayList<>(Collections.nCopies(shape.size(), Dim.ONE));
        long room = BLOCK;
        long unknown = extents().stream().filter(size -> !size.isConstant()).count();
        for (int axis : axes.reversed()) {
            Dim size = shape.get(axis);
            long block = size.isConstant()
                    ? Math.clamp(size.value(), 1, room)
                    : --unknown > 0 ? (long) Math.sqrt((double) room) : room;
            blocks.set(axis, Dim.of(block));
            room /= block;
        }
        return blocks;
    }

    private Val single(
            ElementType type,
            Expr identity,
            Function<List<Dim>, Expr> element,
            BinaryOperator<Expr> combine,
            UnaryOperator<Expr> finish) {
        return g.map(type, reduced(shape, Dim.ONE), index -> {
            List<Dim> start = new ArrayList<>(index);
            if (!keeps) {
                axes.forEach(axis -> start.add(axis, Dim.ZERO));
            }
            return finish.apply(Fold.reduce(extents(), identity, step -> element.apply(moved(start, step)), combine));
        });
    }

    private List<Dim> extents() {
        return axes.stream().map(shape::get).toList();
    }

    private List<Dim> moved(List<Dim> start, List<Dim> step) {
        List<Dim> index = new ArrayList<>(start);
        for (int i = 0; i < axes.size(); i++) {
            index.set(axes.get(i), start.get(axes.get(i)).plus(step.get(i)));
        }
        return index;
    }

    private List<Dim> reduced(List<Dim> items, Dim filler) {
        List<Dim> result = new ArrayList<>(items);
        axes.forEach(axis -> result.set(axis, filler));
        return keeps ? result : Indices.without(result, axes);
    }
}
