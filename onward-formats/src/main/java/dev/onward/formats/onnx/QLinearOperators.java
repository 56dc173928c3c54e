package dev.onward.formats.onnx;

import static dev.onward.ElementType.FLOAT32;

import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Elementwise;
import dev.onward.ops.IntegerProducts;
import dev.onward.ops.Quantiser;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Shapes;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** The operators that ONNX Runtime's quantiser writes. Most decode their inputs, work on floats and encode the result. */
final class QLinearOperators {
    private QLinearOperators() {}

    static void register(Operators microsoft) {
        microsoft.add("QuantizeLinear", 1, QuantisedOperators::quantise);
        microsoft.add("DequantizeLinear", 1, QuantisedOperators::dequantise);
        microsoft.add("QLinearAdd", 1, n -> binary(n, Expr::add));
        microsoft.add("QLinearMul", 1, n -> binary(n, Expr::mul));
        microsoft.add("QLinearSigmoid", 1, n -> unary(n, x -> n.standard("Sigmoid", 13, x)));
        microsoft.add("QLinearLeakyRelu", 1, n -> unary(n, x -> n.standard("LeakyRelu", 16, x)));
        microsoft.add("QLinearSoftmax", 1, n -> unary(n, x -> n.standard("Softmax", n.positive("opset"), x)));
        microsoft.add("QLinearAveragePool", 1, n -> pool(n, "AveragePool"));
        microsoft.add("QLinearGlobalAveragePool", 1, n -> pool(n, "GlobalAveragePool"));
        microsoft.add(
                "QLinearWhere",
                1,
                n -> encode(n, 7, n.standard("Where", 16, n.input(0), decode(n, 1), decode(n, 4)), n.input(1)));
        microsoft.add("QLinearConcat", 1, QLinearOperators::concat);
        microsoft.add("QLinearConv", 1, n -> inLayout(n, n.input(0), x -> QuantisedOperators.conv(n, x)));
        microsoft.add(
                "NhwcMaxPool",
                1,
                n -> Rearrangements.channelsLast(n.g(), n.input(0), x -> n.standard("MaxPool", 12, x)));
        microsoft.add("QGemm", 1, QLinearOperators::gemm);
        microsoft.add(
                "DynamicQuantizeMatMul",
                1,
                n -> IntegerProducts.dynamic(n.g(), n.input(0), n.input(1), quantiser(n, 2), n.optional(4)));
        microsoft.add("MatMulIntegerToFloat", 1, QLinearOperators::toFloat);
    }

    /** The scale at a position, and the zero point after it. */
    private static Quantiser quantiser(NodeContext n, int position) {
        return new Quantiser(n.input(position), n.optional(position + 1));
    }

    private static Val decode(NodeContext n, int position) {
        Val codes = n.input(position);
        return Quantiser.along(n.g(), codes, n.input(position + 1), n.optional(position + 2), codes.rank(), 0)
                .decode(n.g(), codes, FLOAT32);
    }

    private static Val encode(NodeContext n, int position, Val x, Val like) {
        return Quantiser.along(n.g(), x, n.input(position), n.optional(position + 1), x.rank(), 0)
                .encode(n.g(), x, like.element());
    }

    private static Val unary(NodeContext n, UnaryOperator<Val> function) {
        return encode(n, 3, function.apply(decode(n, 0)), n.input(0));
    }

    private static Val binary(NodeContext n, BinaryOperator<Expr> function) {
        return encode(n, 6, Elementwise.binary(n.g(), decode(n, 0), decode(n, 3), function), n.input(0));
    }

    private static Val pool(NodeContext n, String type) {
        return unary(n, decoded -> inLayout(n, decoded, x -> n.standard(type, 19, x)));
    }

    private static Val inLayout(NodeContext n, Val x, UnaryOperator<Val> function) {
        return n.flag("channels_last", false) ? Rearrangements.channelsLast(n.g(), x, function) : function.apply(x);
    }

    private static Val concat(NodeContext n) {
        Val[] parts = IntStream.iterate(2, at -> at < n.inputCount(), at -> at + 3)
                .mapToObj(at -> decode(n, at))
                .toArray(Val[]::new);
        return encode(n, 0, n.standard("Concat", 13, parts), n.input(1));
    }

    private static Val toFloat(NodeContext n) {
        Val result = IntegerProducts.decoded(
                n.g(),
                n.input(0),
                new Quantiser(n.input(2), n.optional(4)),
                n.input(1),
                new Quantiser(n.input(3), n.optional(5)),
                n.optional(6));
        return Elementwise.cast(n.g(), result, n.input(2).element());
    }

    private static Val gemm(NodeContext n) {
        GraphBuilder g = n.g();
        Val a = Shapes.transpose(g, n.input(0), n.flag("transA", false) ? List.of(1, 0) : List.of(0, 1));
        Val b = Shapes.transpose(g, n.input(3), n.flag("transB", false) ? List.of(1, 0) : List.of(0, 1));
        Val sums = IntegerProducts.matmul(
                g, new IntegerProducts.Codes(a, n.input(2)), new IntegerProducts.Codes(b, n.input(5)));
        if (n.hasInput(6)) {
            Broadcast.require(g, n.input(6), sums.shape());
            sums = Elementwise.binary(g, sums, n.input(6), Expr::add);
        }
        Val scale = Elementwise.binary(
                g,
                n.input(1),
                n.input(4),
                (left, right) -> left.mul(n.real("alpha", 1)).mul(right));
        return n.hasInput(7)
                ? quantiser(n, 7).recode(g, sums, scale, n.input(8).element())
                : new Quantiser(scale, null).decode(g, sums, FLOAT32);
    }
}
