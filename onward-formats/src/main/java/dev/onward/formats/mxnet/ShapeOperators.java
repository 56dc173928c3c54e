package dev.onward.formats.mxnet;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Extents;
import dev.onward.ops.Fills;
import dev.onward.ops.Indices;
import dev.onward.ops.Pads;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Operators that make tensors or move their elements. */
final class ShapeOperators {
    private static final int KEEP = 0;
    private static final int KEEP_REST = -2;
    private static final int MERGE = -3;
    private static final int SPLIT = -4;

    private ShapeOperators() {}

    static void register(Registry<Call> ops) {
        ops.add("Reshape reshape", ShapeOperators::reshape);
        ops.add("reshape_like", ShapeOperators::reshapeLike);
        ops.add("Flatten flatten", n -> Reshapes.toMatrix(n.g(), n.x(), 1));
        ops.add("transpose", n -> n.transposed("axes"));
        ops.add("SwapAxis swapaxes", n -> Rearrangements.swapAxes(n.g(), n.x(), n.axis("dim1", 0), n.axis("dim2", 0)));
        ops.add(
                "expand_dims",
                n -> Reshapes.unsqueeze(n.g(), n.x(), List.of(Val.axis(n.integer("axis"), n.x().rank() + 1))));
        ops.add(
                "squeeze",
                n -> atLeastVector(
                        n,
                        n.has("axis")
                                ? Reshapes.squeeze(n.g(), n.x(), n.axes("axis", n.x().rank()))
                                : Reshapes.squeezeAll(n.g(), n.x(), 0)));
        ops.add("Concat concat", n -> Shapes.concat(n.g(), n.inputs(), n.axis("dim", 1)));
        ops.add(
                "stack",
                n -> Rearrangements.stack(n.g(), n.inputs(), Val.axis(n.integer("axis", 0), n.x().rank() + 1)));
        ops.addMany("SliceChannel split", ShapeOperators::split);
        ops.add("slice crop", ShapeOperators::slice);
        ops.add(
                "slice_axis",
                n -> slice(n, n.x(), n.axis("axis", 0), n.real("begin", 0), n.real("end", Double.NaN), 1));
        ops.add("slice_like", ShapeOperators::sliceLike);
        ops.add("Crop", ShapeOperators::crop);
        ops.add("reverse flip", ShapeOperators::reverse);
        ops.add("tile", ShapeOperators::tile);
        ops.add(
                "repeat",
                n -> Rearrangements.repeat(n.g(), n.flatUnlessAxis(), n.axis("axis", 0), n.positive("repeats")));
        ops.add("Pad pad", ShapeOperators::pad);
        ops.add(
                "broadcast_to",
                n -> Broadcast.expand(
                        n.g(),
                        n.x(),
                        Dim.list(n.integers("shape")).stream()
                                .map(size -> size.max(1))
                                .toList()));
        ops.add("broadcast_axis broadcast_axes", n -> broadcast(n, n.integers("axis"), Dim.list(n.integers("size"))));
        ops.add("broadcast_like", ShapeOperators::broadcastLike);
        ops.add("depth_to_space", n -> Reshapes.depthToSpace(n.g(), n.x(), n.positive("block_size"), false));
        ops.add("space_to_depth", n -> Reshapes.spaceToDepth(n.g(), n.x(), n.positive("block_size")));
        ops.add("shape_array", n -> Fills.vector(n.g(), n.x().shape()));
        ops.add("size_array", n -> Fills.vector(n.g(), List.of(n.x().count())));
        ops.add("_zeros", n -> full(n, 0));
        ops.add("_ones", n -> full(n, 1));
        ops.add("_full", n -> full(n, n.real("value")));
        ops.add("_arange", ShapeOperators::range);
        ops.add("_contrib_arange_like", ShapeOperators::rangeLike);
    }

    /** MXNet has no tensors of rank 0. */
    static Val atLeastVector(Call n, Val x) {
        return x.rank() == 0 ? Reshapes.unsqueeze(n.g(), x, List.of(0)) : x;
    }

    private static Val reshape(Call n) {
        List<Dim> codes = Dim.list(n.integers("shape"));
        if (codes.isEmpty()) {
            // The oldest spelling, in which 0 stands for whatever is left.
            List<Dim> target = Dim.list(n.integers("target_shape")).stream()
                    .map(size -> size.is(0) ? Dim.of(-1) : size)
                    .toList();
            return Reshapes.toRequest(
                    n.g(),
                    n.x(),
                    n.flag("keep_highest", false) ? Indices.with(target, 0, n.x().dim(0)) : target,
                    false);
        }
        List<Dim> request = n.flag("reverse", false)
                ? decode(codes.reversed(), n.x().shape().reversed()).reversed()
                : decode(codes, n.x().shape());
        return Reshapes.toRequest(n.g(), n.x(), request, false);
    }

    /** Replaces every code but -1 by the sizes that it stands for. */
    private static List<Dim> decode(List<Dim> codes, List<Dim> source) {
        List<Dim> request = new ArrayList<>();
        int axis = 0;
        for (Iterator<Dim> next = codes.iterator(); next.hasNext(); axis++) {
            Dim code = next.next();
            switch ((int) code.value()) {
                case KEEP -> request.add(source.get(axis));
                case KEEP_REST -> {
                    request.addAll(Indices.from(source, Math.min(axis, source.size())));
                    axis = source.size();
                }
                case MERGE -> request.add(source.get(axis++).times(source.get(axis)));
                case SPLIT -> {
                    Dim first = next.next();
                    Dim second = next.next();
                    request.add(first.is(-1) ? source.get(axis).floorDiv(second.max(1)) : first);
                    request.add(second.is(-1) ? source.get(axis).floorDiv(first.max(1)) : second);
                }
                default -> request.add(code);
            }
        }
        return request;
    }

    private static Val reshapeLike(Call n) {
        List<Dim> own = n.x().shape();
        List<Dim> like = n.input(1).shape();
        List<Dim> shape = new ArrayList<>(own.subList(0, bound(n, "lhs_begin", 0, own)));
        shape.addAll(
                Indices.from(like.subList(0, bound(n, "rhs_end", like.size(), like)), bound(n, "rhs_begin", 0, like)));
        shape.addAll(Indices.from(own, bound(n, "lhs_end", own.size(), own)));
        return Shapes.reshape(n.g(), n.x(), shape);
    }

    private static int bound(Call n, String name, int absent, List<Dim> shape) {
        int bound = n.integer(name, absent);
        return bound == shape.size() ? bound : Val.axis(bound, shape.size());
    }

    private static List<Val> split(Call n) {
        int axis = n.axis("axis", 1);
        int count = n.positive("num_outputs");
        if (count > Short.MAX_VALUE) {
            throw new OnwardException("expected at most " + Short.MAX_VALUE + " outputs, but found " + count);
        }
        List<Val> parts = Slices.split(
                n.g(), n.x(), axis, Collections.nCopies(count, n.x().dim(axis).floorDiv(count)));
        return n.flag("squeeze_axis", false)
                ? parts.stream()
                        .map(part -> atLeastVector(n, Reshapes.squeeze(n.g(), part, List.of(axis))))
                        .toList()
                : parts;
    }

    private static Val slice(Call n) {
        double[] begin = n.reals("begin");
        double[] end = n.reals("end");
        double[] steps = n.has("step") ? n.reals("step") : new double[0];
        Val x = n.x();
        for (int axis = 0; axis < begin.length; axis++) {
            x = slice(
                    n,
                    x,
                    x.axis(axis),
                    begin[axis],
                    end[axis],
                    axis < steps.length && !Double.isNaN(steps[axis]) ? (long) steps[axis] : 1);
        }
        return x;
    }

    /** NaN leaves an end open. */
    private static Val slice(Call n, Val x, int axis, double begin, double end, long step) {
        long far = step > 0 ? Integer.MAX_VALUE : Integer.MIN_VALUE;
        return Slices.slice(
                n.g(),
                x,
                axis,
                Dim.of(Double.isNaN(begin) ? (step > 0 ? 0 : -1) : (int) begin),
                Dim.of(Double.isNaN(end) ? far : (int) end),
                step);
    }

    private static Val sliceLike(Call n) {
        Val x = n.x();
        long[] axes = n.integers("axes");
        for (long axis : axes.length > 0 ? axes : LongStream.range(0, x.rank()).toArray()) {
            x = Slices.within(n.g(), x, x.axis(axis), Dim.ZERO, n.input(1).dim(x.axis(axis)));
        }
        return x;
    }

    private static Val crop(Call n) {
        Val x = n.x();
        for (int i = 0; i < 2; i++) {
            Dim size = n.optional(1) != null ? n.input(1).dim(2 + i) : Dim.of(n.integers("h_w", 2, 0)[i]);
            Dim start = n.flag("center_crop", false)
                    ? x.dim(2 + i).minus(size).floorDiv(2)
                    : Dim.of(n.integers("offset", 2, 0)[i]);
            x = Slices.within(n.g(), x, 2 + i, start, size);
        }
        return x;
    }

    private static Val reverse(Call n) {
        Val x = n.x();
        for (int axis : n.axes("axis", x.rank())) {
            Val whole = x;
            x = n.g().map(
                            x.element(),
                            x.shape(),
                            index -> whole.at(Indices.with(
                                    index, axis, whole.dim(axis).minus(1).minus(index.get(axis)))));
        }
        return x;
    }

    private static Val tile(Call n) {
        List<Dim> repeats = Dim.list(n.integers("reps"));
        int rank = Math.max(repeats.size(), n.x().rank());
        Val x = Reshapes.unsqueeze(n.g(), n.x(), Indices.range(0, rank - n.x().rank()));
        return Slices.tile(n.g(), x, Indices.join(Collections.nCopies(rank - repeats.size(), Dim.ONE), repeats));
    }

    private static Val pad(Call n) {
        long[] widths = n.integers("pad_width", 2 * n.x().rank(), 0);
        IntFunction<List<Dim>> side = end -> IntStream.range(0, n.x().rank())
                .mapToObj(axis -> Dim.of(widths[2 * axis + end]))
                .toList();
        String mode = n.choice("mode", "constant", "edge", "reflect");
        return mode.equals("constant")
                ? Pads.constant(
                        n.g(),
                        n.x(),
                        side.apply(0),
                        side.apply(1),
                        Expr.of(n.x().scalar(), n.real("constant_value", 0)))
                : Pads.border(
                        n.g(),
                        n.x(),
                        side.apply(0),
                        side.apply(1),
                        mode.equals("edge") ? Pads.Border.EDGE : Pads.Border.REFLECT);
    }

    private static Val broadcast(Call n, long[] axes, List<Dim> sizes) {
        List<Dim> shape = new ArrayList<>(n.x().shape());
        for (int i = 0; i < axes.length; i++) {
            shape.set(n.x().axis(axes[i]), Extents.size(n.g(), sizes.get(i)));
        }
        Broadcast.require(n.g(), n.x(), shape);
        return n.g().map(n.x().element(), shape, index -> Broadcast.at(n.x(), index, shape));
    }

    private static Val broadcastLike(Call n) {
        return n.has("lhs_axes")
                ? broadcast(
                        n,
                        n.integers("lhs_axes"),
                        LongStream.of(n.integers("rhs_axes"))
                                .mapToObj(n.input(1)::dim)
                                .toList())
                : broadcast(
                        n,
                        LongStream.range(0, n.x().rank()).toArray(),
                        n.input(1).shape());
    }

    private static Val full(Call n, double value) {
        ElementType type = n.type(ElementType.FLOAT32);
        return n.g().map(
                        type,
                        Extents.sizes(n.g(), Dim.list(n.integers("shape"))),
                        _ -> Expr.of(Scalar.of(type), value));
    }

    private static Val range(Call n) {
        n.refuse("infer_range");
        ElementType type = n.type(ElementType.FLOAT32);
        Function<Double, Expr> number = value -> Expr.of(Scalar.of(type), value.doubleValue());
        double start = n.real("start", 0);
        Val values = Fills.range(
                n.g(),
                type,
                number.apply(n.has("stop") ? start : 0),
                number.apply(n.real("stop", start)),
                number.apply(n.real("step", 1)));
        return Rearrangements.repeat(n.g(), values, 0, n.positive("repeat", 1));
    }

    private static Val rangeLike(Call n) {
        List<Dim> shape = n.has("axis") ? List.of(n.x().dim(n.integer("axis"))) : n.x().shape();
        return n.g().map(
                        n.x().element(),
                        shape,
                        index -> Axes.flatten(index, shape)
                                .floorDiv(n.positive("repeat", 1))
                                .to(n.x().scalar())
                                .mul(n.real("step", 1))
                                .add(n.real("start", 0)));
    }
}
