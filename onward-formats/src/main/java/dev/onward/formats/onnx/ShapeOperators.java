package dev.onward.formats.onnx;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Extents;
import dev.onward.ops.Fills;
import dev.onward.ops.Gathers;
import dev.onward.ops.Indices;
import dev.onward.ops.Pads;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Operators that move elements without changing them. */
final class ShapeOperators {
    private ShapeOperators() {}

    static void register(Operators ops) {
        ops.add("Reshape", 1, n -> Reshapes.toRequest(n.g(), n.input(0), Dim.list(n.integers("shape")), true));
        ops.add("Reshape", 5, n -> Reshapes.toRequest(n.g(), n.input(0), n.dims(1), !n.flag("allowzero", false)));
        ops.add("Flatten", 1, ShapeOperators::flatten);
        ops.add("Squeeze", 1, ShapeOperators::squeeze);
        ops.add("Unsqueeze", 1, ShapeOperators::unsqueeze);
        ops.add("Transpose", 1, ShapeOperators::transpose);
        ops.add("Concat", 1, n -> Shapes.concat(n.g(), n.inputs(), n.input(0).axis(n.integer("axis", 1))));
        ops.addMany("Split", 1, ShapeOperators::split);
        ops.add("Slice", 1, n -> slice(n, Dim.list(n.integers("starts")), Dim.list(n.integers("ends"))));
        ops.add("Slice", 10, n -> slice(n, n.dims(1), n.dims(2)));
        ops.add("Expand", 8, n -> Broadcast.expand(n.g(), n.input(0), Extents.sizes(n.g(), n.dims(1))));
        ops.add("Tile", 6, n -> Slices.tile(n.g(), n.input(0), n.dims(1)));
        ops.add("Pad", 1, n -> padByAttributes(n, "paddings"));
        ops.add("Pad", 2, n -> padByAttributes(n, "pads"));
        ops.add("Pad", 11, n -> pad(n, n.dims(1), n.hasInput(2) ? n.scalar(2) : Fills.zero(n.input(0))));
        ops.add("CenterCropPad", 18, ShapeOperators::centreCropPad);
        ops.add("DepthToSpace", 1, ShapeOperators::depthToSpace);
        ops.add("SpaceToDepth", 1, n -> Reshapes.spaceToDepth(n.g(), n.input(0), n.positive("blocksize")));
        ops.add("ReverseSequence", 10, ShapeOperators::reverseSequence);
        ops.add("Trilu", 14, ShapeOperators::trilu);
        ops.add("Gather", 1, n -> Gathers.gather(n.g(), n.input(0), n.input(1), n.axis(0)));
        ops.add("GatherElements", 11, n -> Gathers.elements(n.g(), n.input(0), n.input(1), n.axis(0)));
        ops.add("GatherND", 11, ShapeOperators::gatherNd);
    }

    private static Val flatten(NodeContext n) {
        Val x = n.input(0);
        return Reshapes.toMatrix(n.g(), x, n.integer("axis", 1) == x.rank() ? x.rank() : n.axis(1));
    }

    private static Val squeeze(NodeContext n) {
        Val x = n.input(0);
        long[] given = n.axes(1);
        if (given != null && given.length > 0) {
            return Reshapes.squeeze(n.g(), x, Indices.axes(given, x.rank()));
        }
        List<Expr> isOne =
                n.g().fixed(x.shape().stream().map(size -> size.eq(Dim.ONE)).toList());
        return Reshapes.squeeze(
                n.g(),
                x,
                Indices.range(0, x.rank()).stream()
                        .filter(axis -> isOne.get(axis).isTrue())
                        .toList());
    }

    private static Val unsqueeze(NodeContext n) {
        long[] axes = n.opset() < 13 ? n.integers("axes") : n.g().fixedLongs(n.input(1));
        return Reshapes.unsqueeze(
                n.g(), n.input(0), Indices.axes(axes, n.input(0).rank() + axes.length));
    }

    private static Val transpose(NodeContext n) {
        int rank = n.input(0).rank();
        List<Integer> order = n.has("perm")
                ? Indices.axes(n.integers("perm"), rank)
                : Indices.range(0, rank).reversed();
        return Shapes.transpose(n.g(), n.input(0), order);
    }

    private static List<Val> split(NodeContext n) {
        Val x = n.input(0);
        int axis = n.axis(0);
        int parts = n.outputCount();
        List<Dim> sizes;
        if (n.has("split") || n.hasInput(1)) {
            sizes = n.has("split") ? Dim.list(n.integers("split")) : n.dims(1);
        } else if (n.opset() < 18) {
            sizes = Collections.nCopies(parts, x.dim(axis).floorDiv(parts));
        } else {
            Dim size = x.dim(axis).ceilDiv(parts);
            sizes = Indices.with(
                    Collections.nCopies(parts, size), parts - 1, x.dim(axis).minus(size.times(parts - 1)));
        }
        if (sizes.size() != parts || n.integer("num_outputs", parts) != parts) {
            throw new OnwardException("expected a part for each of the " + parts + " outputs, but found "
                    + n.integer("num_outputs", sizes.size()));
        }
        return Slices.split(n.g(), x, axis, sizes);
    }

    private static Val slice(NodeContext n, List<Dim> starts, List<Dim> ends) {
        Val x = n.input(0);
        long[] given = n.axes(3);
        List<Integer> axes = Indices.axes(
                given != null ? given : LongStream.range(0, starts.size()).toArray(), x.rank());
        long[] steps = n.hasInput(4) ? n.g().fixedLongs(n.input(4)) : n.integers("steps", starts.size(), 1);
        if (ends.size() != starts.size() || axes.size() != starts.size() || steps.length != starts.size()) {
            throw new OnwardException("expected as many ends, axes and steps as the " + starts.size() + " starts");
        }
        for (int i = 0; i < axes.size(); i++) {
            x = Slices.slice(n.g(), x, axes.get(i), starts.get(i), ends.get(i), steps[i]);
        }
        return x;
    }

    private static Val padByAttributes(NodeContext n, String name) {
        return pad(n, Dim.list(n.integers(name)), Expr.of(n.input(0).scalar(), n.real("value", 0)));
    }

    private static Val pad(NodeContext n, List<Dim> pads, Expr value) {
        Val x = n.input(0);
        List<Integer> axes = n.axesOrAll(3);
        if (pads.size() != 2 * axes.size()) {
            throw new OnwardException("expected " + 2 * axes.size() + " pads, but found " + pads.size());
        }
        List<Dim> before = onAxes(x, axes, pads);
        List<Dim> after = onAxes(x, axes, Indices.from(pads, axes.size()));
        String mode = n.choice("mode", "constant", "edge", "reflect", "wrap");
        return mode.equals("constant")
                ? Pads.constant(n.g(), x, before, after, value)
                : Pads.border(n.g(), x, before, after, Pads.Border.valueOf(mode.toUpperCase(Locale.ROOT)));
    }

    /** An amount for every axis, from those for some. */
    private static List<Dim> onAxes(Val x, List<Integer> axes, List<Dim> amounts) {
        return IntStream.range(0, x.rank())
                .mapToObj(axis -> axes.contains(axis) ? amounts.get(axes.indexOf(axis)) : Dim.ZERO)
                .toList();
    }

    private static Val centreCropPad(NodeContext n) {
        Val x = n.input(0);
        List<Integer> axes = n.axesOrAll(2);
        List<Dim> growth = Indices.zip(Extents.sizes(n.g(), n.dims(1)), axes, (size, axis) -> size.minus(x.dim(axis)));
        // Of an odd difference, the end gains or loses the larger half.
        List<Dim> before = growth.stream()
                .map(more -> more.max(0).floorDiv(2).minus(more.times(-1).max(0).floorDiv(2)))
                .toList();
        List<Dim> after = Indices.zip(growth, before, Dim::minus);
        return Pads.constant(n.g(), x, onAxes(x, axes, before), onAxes(x, axes, after), Fills.zero(x));
    }

    private static Val depthToSpace(NodeContext n) {
        boolean channelsOuter = n.choice("mode", "DCR", "CRD").equals("CRD");
        return Reshapes.depthToSpace(n.g(), n.input(0), n.positive("blocksize"), channelsOuter);
    }

    private static Val reverseSequence(NodeContext n) {
        List<Integer> axes = Indices.axes(
                new long[] {n.integer("batch_axis", 1), n.integer("time_axis", 0)},
                n.input(0).rank());
        return Slices.reverseSequences(n.g(), n.input(0), n.input(1), axes.get(0), axes.get(1));
    }

    private static Val trilu(NodeContext n) {
        Expr diagonal = n.hasInput(1) ? n.scalar(1) : Expr.of(Scalar.I64, 0);
        return Slices.triangle(n.g(), n.input(0), diagonal, n.flag("upper", true));
    }

    private static Val gatherNd(NodeContext n) {
        return Gathers.slices(n.g(), n.input(0), n.input(1), Math.toIntExact(n.integer("batch_dims", 0)));
    }
}
