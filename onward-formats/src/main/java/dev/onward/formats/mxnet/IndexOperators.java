package dev.onward.formats.mxnet;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Fills;
import dev.onward.ops.Gathers;
import dev.onward.ops.Indices;
import dev.onward.ops.Maths;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Reductions;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.Sorts;
import java.util.List;

/** Gathers and sorts. Positions are floats unless a node says otherwise. */
final class IndexOperators {
    private IndexOperators() {}

    static void register(Registry<Call> ops) {
        ops.add(
                "take",
                n -> Gathers.gather(
                        n.g(), n.x(), positions(n, n.input(1), n.x().dim(n.axis("axis", 0))), n.axis("axis", 0)));
        ops.add(
                "Embedding",
                n -> Gathers.gather(
                        n.g(), n.input(1), positions(n, n.x(), n.input(1).dim(0)), 0));
        ops.add("pick", IndexOperators::pick);
        ops.add(
                "gather_nd",
                n -> ShapeOperators.atLeastVector(
                        n,
                        Gathers.slices(
                                n.g(),
                                n.x(),
                                Rearrangements.moveAxis(
                                        n.g(),
                                        integers(n, n.input(1)),
                                        0,
                                        n.input(1).rank() - 1),
                                0)));
        ops.add("one_hot", IndexOperators::oneHot);
        ops.add("argmax", n -> extreme(n, true));
        ops.add("argmin", n -> extreme(n, false));
        ops.add("sort", n -> top(n, 0, true).values());
        ops.add("argsort", n -> Elementwise.cast(n.g(), top(n, 0, true).positions(), n.type(ElementType.FLOAT32)));
        ops.addMany("topk", IndexOperators::topK);
    }

    private static Val integers(Call n, Val positions) {
        return Elementwise.cast(n.g(), positions, ElementType.INT64);
    }

    private static Val positions(Call n, Val given, Dim extent) {
        Expr size = extent.to(Scalar.I64);
        String mode = n.choice("mode", "clip", "wrap", "raise");
        return Elementwise.unary(n.g(), integers(n, given), i -> switch (mode) {
            case "clip" -> i.min(size.sub(1)).max(0);
            case "wrap" -> Maths.modulo(n.g(), i, size);
            default -> i;
        });
    }

    private static Val pick(Call n) {
        int axis = n.axis("axis", -1);
        Val given = Shapes.reshape(n.g(), n.input(1), Indices.with(n.x().shape(), axis, Dim.ONE));
        Val picked = Gathers.elements(n.g(), n.x(), positions(n, given, n.x().dim(axis)), axis);
        return n.flag("keepdims", false)
                ? picked
                : ShapeOperators.atLeastVector(n, Reshapes.squeeze(n.g(), picked, List.of(axis)));
    }

    /** A negative position marks nothing. */
    private static Val oneHot(Call n) {
        ElementType type = n.type(ElementType.FLOAT32);
        Val values = n.g().constant(Tensor.of(new double[] {n.real("off_value", 0), n.real("on_value", 1)}, 2)
                .convert(type));
        int depth = n.positive("depth");
        Val hot = Elementwise.unary(n.g(), integers(n, n.x()), i -> i.lt(0).select(i.constant(depth), i));
        return Fills.oneHot(n.g(), hot, hot.rank(), Dim.of(depth), values);
    }

    private static Val extreme(Call n, boolean largest) {
        int axis = n.axis("axis", 0);
        Val found = Reductions.argExtreme(n.g(), n.flatUnlessAxis(), axis, largest, false);
        List<Integer> kept = n.has("axis") ? List.of(axis) : Indices.range(0, n.x().rank());
        Val shaped = n.flag("keepdims", false)
                ? Reshapes.unsqueeze(n.g(), found, kept)
                : ShapeOperators.atLeastVector(n, found);
        return Elementwise.cast(n.g(), shaped, n.x().element());
    }

    /** A count of 0 takes all. The axis is the last unless it is given as None, which flattens. */
    private static Sorts.Top top(Call n, int count, boolean ascending) {
        Val x = n.isNone("axis") ? n.flatUnlessAxis() : n.x();
        int axis = x.axis(n.integer("axis", -1));
        return Sorts.top(n.g(), x, axis, count > 0 ? Dim.of(count) : x.dim(axis), !n.flag("is_ascend", ascending));
    }

    private static List<Val> topK(Call n) {
        Sorts.Top top = top(n, n.integer("k", 1), false);
        Val positions = Elementwise.cast(n.g(), top.positions(), n.type(ElementType.FLOAT32));
        return n.choice("ret_typ", "indices", "value", "both").equals("indices")
                ? List.of(positions)
                : List.of(top.values(), positions);
    }
}
