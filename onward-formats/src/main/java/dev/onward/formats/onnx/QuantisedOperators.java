package dev.onward.formats.onnx;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.UINT8;
import static dev.onward.ir.Scalar.F32;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.IntegerProducts;
import dev.onward.ops.Quantiser;
import dev.onward.ops.Shapes;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The standard quantised operators. */
final class QuantisedOperators {
    private QuantisedOperators() {}

    static void register(Operators ops) {
        ops.add("QuantizeLinear", 10, QuantisedOperators::quantise);
        ops.add("DequantizeLinear", 10, QuantisedOperators::dequantise);
        ops.addMany("DynamicQuantizeLinear", 11, QuantisedOperators::quantiseDynamically);
        ops.add(
                "MatMulInteger",
                10,
                n -> IntegerProducts.matmul(
                        n.g(),
                        new IntegerProducts.Codes(n.input(0), ofRows(n, n.optional(2))),
                        new IntegerProducts.Codes(n.input(1), n.optional(3))));
        ops.add("ConvInteger", 10, n -> convolve(n, n.input(0), n.optional(2), n.input(1), n.optional(3)));
        ops.add("QLinearMatMul", 10, QuantisedOperators::matmul);
        ops.add("QLinearConv", 10, n -> conv(n, n.input(0)));
    }

    private static Quantiser ofAxis(NodeContext n) {
        int block = n.integer("block_size", 0) == 0 ? 0 : n.positive("block_size");
        return Quantiser.along(n.g(), n.input(0), n.input(1), n.optional(2), n.integer("axis", 1), block);
    }

    /** A type attribute, in which 0 stands for none. */
    private static ElementType type(NodeContext n, String attribute, ElementType absent) {
        return n.integer(attribute, 0) == 0 ? absent : n.type(attribute);
    }

    static Val quantise(NodeContext n) {
        GraphBuilder g = n.g();
        ElementType type = n.hasInput(2) ? n.input(2).element() : type(n, "output_dtype", UINT8);
        if (type(n, "output_dtype", type) != type) {
            throw new OnwardException(
                    "expected a zero point of type " + n.type("output_dtype") + ", but found " + type);
        }
        Quantiser quantiser = ofAxis(n);
        ElementType scaleType = n.input(1).element();
        Val steps = quantiser.steps(
                g,
                n.input(0),
                type(n, "precision", scaleType.isFloat() && scaleType.bits() >= 16 ? scaleType : FLOAT32));
        if (type.isInteger()) {
            return quantiser.round(g, steps, type);
        }
        Val zero = quantiser.zero();
        Val moved = zero == null
                ? steps
                : Elementwise.binary(g, steps, Elementwise.cast(g, zero, steps.element()), Expr::add);
        return n.standard("CastLike", 25, moved, g.map(type, List.of(), _ -> Expr.of(F32, 0)));
    }

    static Val dequantise(NodeContext n) {
        ElementType scaleType = n.input(1).element();
        return ofAxis(n)
                .decode(n.g(), n.input(0), type(n, "output_dtype", scaleType.bits() >= 16 ? scaleType : FLOAT32));
    }

    private static List<Val> quantiseDynamically(NodeContext n) {
        Quantiser covering = Quantiser.covering(n.g(), n.input(0));
        return List.of(
                covering.encode(n.g(), n.input(0), UINT8), covering.scale(), Objects.requireNonNull(covering.zero()));
    }

    /** A parameter of a left matrix, where a vector has a value for each row. */
    private static @Nullable Val ofRows(NodeContext n, @Nullable Val parameter) {
        return parameter == null || parameter.rank() != 1 || n.input(0).rank() < 2
                ? parameter
                : Shapes.reshape(n.g(), parameter, List.of(parameter.dim(0), Dim.ONE));
    }

    private static Val matmul(NodeContext n) {
        GraphBuilder g = n.g();
        Val sums = IntegerProducts.matmul(
                g,
                new IntegerProducts.Codes(n.input(0), ofRows(n, n.input(2))),
                new IntegerProducts.Codes(n.input(3), n.input(5)));
        Val scale = Elementwise.binary(g, Objects.requireNonNull(ofRows(n, n.input(1))), n.input(4), Expr::mul);
        return new Quantiser(Objects.requireNonNull(ofRows(n, n.input(6))), ofRows(n, n.input(7)))
                .recode(g, sums, scale, n.input(7).element());
    }

    private static Val convolve(NodeContext n, Val x, @Nullable Val zero, Val weights, @Nullable Val weightZero) {
        GraphBuilder g = n.g();
        return IntegerProducts.conv(
                g,
                new IntegerProducts.Codes(x, zero == null ? null : Shapes.reshape(g, zero, List.of())),
                new IntegerProducts.Codes(
                        weights, weightZero == null ? null : Quantiser.spread(g, weights, weightZero, 0, 0)),
                WindowAttributes.ofFilter(n, x, weights),
                n.positive("group", 1));
    }

    static Val conv(NodeContext n, Val x) {
        GraphBuilder g = n.g();
        Val sums = convolve(n, x, n.input(2), n.input(3), n.input(5));
        if (n.hasInput(8)) {
            sums = Elementwise.binary(g, sums, Quantiser.spread(g, sums, n.input(8), 1, 0), Expr::add);
        }
        Val scale = Elementwise.binary(
                g, Shapes.reshape(g, n.input(1), List.of()), Quantiser.spread(g, sums, n.input(4), 1, 0), Expr::mul);
        return Quantiser.along(g, sums, n.input(6), n.input(7), 1, 0)
                .recode(g, sums, scale, n.input(7).element());
    }
}
