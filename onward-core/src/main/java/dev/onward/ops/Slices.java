package dev.onward.ops;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;

/** Parts and repeats of a tensor. */
public final class Slices {
    private Slices() {}

    /** Python's {@code start:end:step} on one axis: negative bounds count from the end, and both are clamped. */
    public static Val slice(GraphBuilder g, Val x, int axis, Dim start, Dim end, long step) {
        if (step == 0) {
            throw new OnwardException("expected a step other than 0");
        }
        Dim size = x.dim(axis);
        long stride = Math.clamp(step, -Sizes.LIMIT, Sizes.LIMIT);
        Dim last = step > 0 ? size : size.minus(1);
        Dim first = bound(start, size, Dim.ZERO, last);
        Dim stop = bound(end, size, Dim.of(step > 0 ? 0 : -1), last);
        Dim length = (step > 0 ? stop.minus(first) : first.minus(stop))
                .ceilDiv(Math.abs(stride))
                .max(0);
        if (step == 1 && first.is(0) && stop.equals(size)) {
            return x;
        }
        return g.map(
                x.element(),
                Indices.with(x.shape(), axis, length),
                index -> x.at(
                        Indices.with(index, axis, index.get(axis).times(stride).plus(first))));
    }

    private static Dim bound(Dim value, Dim size, Dim least, Dim most) {
        if (value.isConstant() && (value.value() >= Sizes.LIMIT || value.value() < -Sizes.LIMIT)) {
            return value.value() > 0 ? most : least.min(most);
        }
        if (value.is(0) && most.equals(size)) {
            return value;
        }
        if (value.isConstant() && value.value() < 0 && least.is(0) && most.equals(size)) {
            return value.plus(size).max(least);
        }
        Dim limited =
                Extents.isOfSizes(value) ? value : value.max(-Sizes.LIMIT - 1).min(Sizes.LIMIT);
        return Extents.choose(limited.lt(Dim.ZERO), limited.plus(size), limited)
                .max(least)
                .min(most);
    }

    /** The slice at one position of an axis, which it drops. The caller has shown the position to be inside. */
    public static Val select(GraphBuilder g, Val x, int axis, Dim position) {
        return g.map(
                x.element(), Indices.without(x.shape(), axis), index -> x.at(Indices.inserted(index, axis, position)));
    }

    /** Cuts an axis into parts whose lengths must add up to it. */
    public static List<Val> split(GraphBuilder g, Val x, int axis, List<Dim> lengths) {
        List<Dim> sizes = Extents.sizes(g, lengths);
        g.check(
                sizes.stream().reduce(Dim.ZERO, Dim::plus).eq(x.dim(axis)),
                "expected parts that add up to %s, but found %s",
                x.dim(axis),
                lengths);
        List<Val> parts = new ArrayList<>();
        Dim start = Dim.ZERO;
        for (Dim size : sizes) {
            parts.add(Shapes.narrow(g, x, axis, start, size));
            start = start.plus(size);
        }
        return parts;
    }

    /** Repeats a tensor so many times along each axis. */
    public static Val tile(GraphBuilder g, Val x, List<Dim> repeats) {
        if (repeats.size() != x.rank()) {
            throw new OnwardException("expected a repeat for each axis of " + x + ", but found " + repeats.size());
        }
        List<Dim> times = Extents.sizes(g, repeats);
        return g.map(
                x.element(),
                Indices.zip(x.shape(), times, Dim::times),
                index -> x.at(Indices.zip(index, x.shape(), Dim::mod)));
    }

    /** Reverses, for each item along {@code batchAxis}, as many leading steps of {@code timeAxis} as it has. */
    public static Val reverseSequences(GraphBuilder g, Val x, Val lengths, int batchAxis, int timeAxis) {
        Operands.requireShape(g, "lengths", lengths, x.dim(batchAxis));
        Dim steps = x.dim(timeAxis);
        return g.map(x.element(), x.shape(), index -> {
            Expr length = lengths.at(index.get(batchAxis)).to(Scalar.I64);
            Expr step = index.get(timeAxis).to(Scalar.I64);
            Dim source = Dim.clamped(step.lt(length).select(length.sub(1).sub(step), step), steps);
            Expr valid = length.ge(0).and(length.le(steps.to(Scalar.I64)));
            return g.checked(valid, x.at(Indices.with(index, timeAxis, source)), "a length is out of range");
        });
    }

    /** Keeps the elements of each matrix on and above, or on and below, one of its diagonals. */
    public static Val triangle(GraphBuilder g, Val x, Expr diagonal, boolean upper) {
        int rows = x.axis(-2);
        Expr zero = Fills.zero(x);
        return g.map(x.element(), x.shape(), index -> {
            Expr own = index.getLast().minus(index.get(rows)).to(Scalar.I64);
            Expr edge = diagonal.to(Scalar.I64);
            return (upper ? own.ge(edge) : own.le(edge)).select(x.at(index), zero);
        });
    }

    /** The {@code length} positions of an axis from {@code start}, with a check that they are on it. */
    public static Val within(GraphBuilder g, Val x, int axis, Dim start, Dim length) {
        g.check(
                start.ge(Dim.ZERO).and(start.plus(length).le(x.dim(axis))),
                "expected %s positions from %s on axis %s, but found %s",
                length,
                start,
                axis,
                x.shape());
        return Shapes.narrow(g, x, axis, start, Extents.size(g, length));
    }
}
