package dev.onward.formats.torch7;

import dev.onward.OnwardException;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Val;
import dev.onward.ops.Extents;
import dev.onward.ops.Fills;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.Pads;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;

/** Layers that only move elements. */
final class ShapeLayers {
    private ShapeLayers() {}

    static void register(Registry<Call> layers) {
        layers.add("Copy Contiguous", Call::x);
        layers.add("View", ShapeLayers::view);
        layers.add("Reshape", ShapeLayers::reshape);
        layers.add("Transpose", ShapeLayers::transpose);
        layers.add("Squeeze", ShapeLayers::squeeze);
        layers.add(
                "Unsqueeze",
                n -> Reshapes.unsqueeze(
                        n.g(),
                        n.x(),
                        List.of(Val.axis(n.positive("pos") - 1 + batchAxes(n, "numInputDims"), n.x().rank() + 1))));
        layers.add("Select", n -> select(n, n.dimension("dimension", ""), fromZero(n.integer("index"))));
        layers.add("Narrow", ShapeLayers::narrow);
        layers.add("Replicate", ShapeLayers::replicate);
        layers.add("JoinTable", ShapeLayers::join);
        layers.add("Padding", ShapeLayers::padAxis);
        layers.add(
                "SpatialZeroPadding",
                n -> Pads.constant(
                        n.g(), n.x(), margins(n, "pad_t", "pad_l"), margins(n, "pad_b", "pad_r"), Fills.zero(n.x())));
        layers.add("SpatialReflectionPadding", n -> border(n, Pads.Border.REFLECT));
        layers.add("SpatialReplicationPadding", n -> border(n, Pads.Border.EDGE));
        layers.add("ShaveImage", ShapeLayers::shave);
        layers.add(
                "PixelShuffle",
                n -> n.batched(2, x -> Reshapes.depthToSpace(n.g(), x, n.positive("upscaleFactor"), true)));
    }

    private static int fromZero(int position) {
        if (position == 0) {
            throw new OnwardException("expected a position that counts from 1, but found 0");
        }
        return position < 0 ? position : position - 1;
    }

    /** How many axes the input has before those that a field says one item has. */
    private static int batchAxes(Call n, String field) {
        return Math.max(0, n.x().rank() - n.integer(field, n.x().rank()));
    }

    private static boolean decide(Call n, Expr condition) {
        return n.g().fixed(List.of(condition)).getFirst().isTrue();
    }

    /** Whatever the sizes leave over is a batch, which gets no axis if it is 1 and the input showed none. */
    private static Val view(Call n) {
        Val x = n.x();
        List<Dim> sizes = Dim.list(n.integers("size"));
        int outer = batchAxes(n, "numInputDims");
        Dim batch = sizes.contains(Dim.of(-1))
                ? Dim.product(x.shape().subList(0, outer))
                : x.count().floorDiv(Dim.product(Extents.sizes(n.g(), sizes)));
        boolean single = outer == 0 && decide(n, batch.eq(Dim.ONE));
        return Reshapes.toRequest(n.g(), x, single ? sizes : Indices.inserted(sizes, 0, batch), false);
    }

    private static Val reshape(Call n) {
        Val x = n.x();
        List<Dim> sizes = Dim.list(n.integers("size"));
        boolean batched = n.has("batchMode")
                ? n.flag("batchMode", true)
                : !decide(
                        n,
                        x.count()
                                .eq(Dim.product(sizes))
                                .and(x.dim(0).eq(Dim.ONE).not()));
        return Reshapes.toRequest(n.g(), x, batched ? Indices.inserted(sizes, 0, x.dim(0)) : sizes, false);
    }

    private static Val transpose(Call n) {
        Val x = n.x();
        int outer = batchAxes(n, "numInputDims");
        for (Lua.Table pair : n.layer().tables("permutations")) {
            if (!(pair.get(1.0) instanceof Double first && pair.get(2.0) instanceof Double second)) {
                throw new OnwardException("expected pairs of axes as the permutations");
            }
            x = Rearrangements.swapAxes(
                    n.g(), x, x.axis(first.intValue() - 1L + outer), x.axis(second.intValue() - 1L + outer));
        }
        return x;
    }

    private static Val squeeze(Call n) {
        if (!n.has("dim")) {
            return Reshapes.squeezeAll(n.g(), n.x(), batchAxes(n, "numInputDims"));
        }
        int axis = n.dimension("dim", "numInputDims");
        return decide(n, n.x().dim(axis).eq(Dim.ONE)) ? Reshapes.squeeze(n.g(), n.x(), List.of(axis)) : n.x();
    }

    private static Dim place(Call n, int axis, int position) {
        return position < 0 ? n.x().dim(axis).plus(position) : Dim.of(position);
    }

    /** The position counts from 0, or from the end. */
    static Val select(Call n, int axis, int position) {
        return Reshapes.squeeze(
                n.g(), Slices.within(n.g(), n.x(), axis, place(n, axis, position), Dim.ONE), List.of(axis));
    }

    private static Val narrow(Call n) {
        int axis = n.dimension("dimension", "numInputDims");
        Dim start = place(n, axis, fromZero(n.integer("index")));
        int length = n.integer("length", 1);
        return Slices.within(
                n.g(),
                n.x(),
                axis,
                start,
                length < 0 ? n.x().dim(axis).minus(start).plus(length + 1) : Dim.of(length));
    }

    private static Val replicate(Call n) {
        int axis = Val.axis(n.positive("dim", 1) - 1 + Math.min(1, batchAxes(n, "ndim")), n.x().rank() + 1);
        return Rearrangements.repeat(
                n.g(), Reshapes.unsqueeze(n.g(), n.x(), List.of(axis)), axis, n.positive("nfeatures"));
    }

    static Val join(Call n) {
        return Shapes.concat(n.g(), n.inputs(), n.dimension("dimension", "nInputDims"));
    }

    /** Pads each part with zeros, in the middle of the largest. */
    static Val joinCentred(Call n) {
        int axis = n.dimension("dimension", "");
        n.inputs().forEach(part -> Operands.requireRank("a branch's output", part, n.x().rank()));
        List<Dim> largest = n.inputs().stream()
                .map(Val::shape)
                .reduce((a, b) -> Indices.zip(a, b, Dim::max))
                .orElseThrow();
        UnaryOperator<Val> padded = part -> {
            List<Dim> lack = Indices.with(Indices.zip(largest, part.shape(), Dim::minus), axis, Dim.ZERO);
            return Pads.constant(
                    n.g(),
                    part,
                    lack.stream().map(size -> size.floorDiv(2)).toList(),
                    lack.stream().map(size -> size.ceilDiv(2)).toList(),
                    Fills.zero(part));
        };
        return Shapes.concat(n.g(), n.inputs().stream().map(padded).toList(), axis);
    }

    /** A negative amount pads the start of the axis. */
    private static Val padAxis(Call n) {
        if (n.integer("index", 1) != 1) {
            throw new OnwardException("padding inside an axis is not supported");
        }
        int axis = n.dimension("dim", "nInputDim");
        List<Dim> none = Collections.nCopies(n.x().rank(), Dim.ZERO);
        Dim amount = Dim.of(n.integer("pad"));
        return Pads.constant(
                n.g(),
                n.x(),
                Indices.with(none, axis, amount.times(-1).max(0)),
                Indices.with(none, axis, amount.max(0)),
                Expr.of(n.x().scalar(), n.real("value", 0)));
    }

    private static List<Dim> margins(Call n, String rows, String columns) {
        return Indices.join(
                Collections.nCopies(n.x().axis(-2), Dim.ZERO), Dim.list(n.integer(rows), n.integer(columns)));
    }

    private static Val border(Call n, Pads.Border border) {
        return Pads.border(n.g(), n.x(), margins(n, "pad_t", "pad_l"), margins(n, "pad_b", "pad_r"), border);
    }

    private static Val shave(Call n) {
        List<Dim> cut =
                margins(n, "size", "size").stream().map(size -> size.times(-1)).toList();
        return Pads.constant(n.g(), n.x(), cut, cut, Fills.zero(n.x()));
    }
}
