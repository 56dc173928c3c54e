package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Extents;
import dev.onward.ops.Fills;
import dev.onward.ops.Operands;
import dev.onward.ops.Randoms;
import java.util.List;

/** Constants, sizes, and tensors made from them. */
final class FillOperators {
    private FillOperators() {}

    static void register(Operators ops) {
        ops.add("Constant", 1, n -> n.g().constant(constant(n)));
        ops.add("ConstantOfShape", 9, FillOperators::constantOfShape);
        ops.add("Identity", 1, n -> n.input(0));
        ops.add("Shape", 1, FillOperators::shape);
        ops.add(
                "Size",
                1,
                n -> Fills.scalar(n.g(), ElementType.INT64, n.input(0).count().to(Scalar.I64)));
        ops.ofNumbers().add("Range", 11, FillOperators::range);
        ops.ofNumbers().add("EyeLike", 9, FillOperators::eyeLike);
        ops.add("OneHot", 9, FillOperators::oneHot);
        ops.ofNumbers().addMany("Dropout", 1, FillOperators::dropout);
    }

    private static Tensor constant(NodeContext n) {
        if (n.has("value_float") || n.has("value_floats")) {
            float[] values = n.reals(n.has("value_float") ? "value_float" : "value_floats");
            return n.has("value_float") ? Tensor.of(values) : Tensor.of(values, values.length);
        }
        if (n.has("value_int") || n.has("value_ints")) {
            long[] values = n.integers(n.has("value_int") ? "value_int" : "value_ints");
            return n.has("value_int") ? Tensor.of(values) : Tensor.of(values, values.length);
        }
        if (n.has("value_string") || n.has("value_strings")) {
            List<String> values = n.strings(n.has("value_string") ? "value_string" : "value_strings");
            return n.has("value_string") ? Tensor.of(values) : Tensor.of(values, values.size());
        }
        return n.tensor(n.has("sparse_value") ? "sparse_value" : "value");
    }

    private static Val constantOfShape(NodeContext n) {
        Val value = n.g().constant((n.has("value") ? n.tensor("value") : Tensor.of(new float[1])).reshape());
        return n.g().map(value.element(), Extents.sizes(n.g(), n.dims(0)), _ -> value.at());
    }

    private static Val shape(NodeContext n) {
        int rank = n.input(0).rank();
        int start = clamped(n.integer("start", 0), rank);
        int end = clamped(n.integer("end", rank), rank);
        return Fills.vector(n.g(), n.input(0).shape().subList(start, Math.max(start, end)));
    }

    private static int clamped(long axis, int rank) {
        return Math.clamp(axis < 0 ? axis + rank : axis, 0, rank);
    }

    private static Val range(NodeContext n) {
        GraphBuilder g = n.g();
        ElementType type = Elementwise.commonType(n.input(0), n.input(1));
        return Fills.range(g, type, g.readScalar(n.input(0)), g.readScalar(n.input(1)), g.readScalar(n.input(2)));
    }

    private static Val eyeLike(NodeContext n) {
        Val x = n.input(0, 2);
        return Fills.eye(n.g(), n.type("dtype", x.element()), x.dim(0), x.dim(1), n.integer("k", 0));
    }

    private static Val oneHot(NodeContext n) {
        int axis = Val.axis(n.integer("axis", -1), n.input(0).rank() + 1);
        return Fills.oneHot(n.g(), n.input(0), axis, Dim.of(n.g().readScalar(n.input(1))), n.input(2));
    }

    private static List<Val> dropout(NodeContext n) {
        GraphBuilder g = n.g();
        Val x = n.input(0);
        Expr training = n.hasInput(2) ? g.readCondition(n.input(2)) : Expr.FALSE;
        if (!training.isFalse()) {
            Expr ratio = n.hasInput(1) ? Operands.only(g, "the ratio", n.input(1)) : Expr.of(x.scalar(), 0.5);
            Expr chance = training.select(ratio, ratio.constant(0));
            long seed = n.has("seed") ? n.integer("seed") : g.origin().hashCode();
            return Randoms.dropout(g, x, chance, seed);
        }
        ElementType mask = n.opset() < 10 ? x.element() : ElementType.BOOL;
        return n.wants(1) ? List.of(x, g.map(mask, x.shape(), _ -> Expr.of(Scalar.of(mask), 1))) : List.of(x);
    }
}
