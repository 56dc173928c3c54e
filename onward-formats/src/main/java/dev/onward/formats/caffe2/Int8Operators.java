package dev.onward.formats.caffe2;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Fills;
import dev.onward.ops.Indices;
import dev.onward.ops.IntegerProducts;
import dev.onward.ops.Operands;
import dev.onward.ops.Quantiser;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Reshapes;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;

/** The quantised operators. Products are exact sums of integers; the others decode, work on floats and encode. */
final class Int8Operators {
    private Int8Operators() {}

    static void register(Registry<Call> ops) {
        ops.add("Int8GivenTensorFill", n -> tagged(n, TensorOperators.given(n, ElementType.UINT8), target(n)));
        ops.add("Int8GivenIntTensorFill", n -> tagged(n, TensorOperators.given(n, ElementType.INT32), target(n)));
        ops.add("Int8Quantize", n -> encode(n, n.x()));
        ops.add("Int8Dequantize", n -> decoded(n).x());
        withRelu(ops, "Int8Conv", n -> tagged(n, conv(n), target(n)));
        withRelu(ops, "Int8FC", n -> tagged(n, dense(n), target(n)));
        withRelu(ops, "Int8AveragePool", n -> encode(n, LayerOperators.average(decoded(n), true)));
        for (String type : List.of("Add", "Sum", "MaxPool")) {
            withRelu(
                    ops,
                    "Int8" + type,
                    n -> encode(n, ops.apply(type, decoded(n)).getFirst()));
        }
        for (String type : List.of(
                "Relu",
                "LeakyRelu",
                "Sigmoid",
                "Softmax",
                "ConvTranspose",
                "RoIAlign",
                "Concat",
                "ChannelShuffle",
                "Flatten",
                "Reshape",
                "Slice",
                "Transpose",
                "ResizeNearest")) {
            ops.addMany("Int8" + type, n -> {
                List<Val> results = ops.apply(type, decoded(n));
                return Indices.with(results, 0, encode(n, results.getFirst()));
            });
        }
    }

    private static void withRelu(Registry<Call> ops, String name, Function<Call, Val> operator) {
        ops.add(name, operator);
        ops.add(name + "Relu", n -> {
            Val codes = operator.apply(n);
            Quantiser encoding = encoding(n, codes);
            return tagged(
                    n, Elementwise.binary(n.g(), codes, Objects.requireNonNull(encoding.zero()), Expr::max), encoding);
        });
    }

    private static Val tagged(Call n, Val codes, Quantiser encoding) {
        n.encodings().put(codes, encoding);
        return codes;
    }

    private static Quantiser encoding(Call n, Val codes) {
        Quantiser encoding = n.encodings().get(codes);
        if (encoding == null) {
            throw new OnwardException("expected the output of an Int8 operator, but found a plain " + codes);
        }
        return encoding;
    }

    private static Quantiser target(Call n) {
        if (!n.has("Y_scale") && n.encodings().containsKey(n.optional(0))) {
            return encoding(n, n.x());
        }
        int zero = n.integer("Y_zero_point", 0);
        if (zero < 0 || zero > 255) {
            throw new OnwardException("expected a zero point from 0 to 255, but found " + zero);
        }
        return new Quantiser(
                Fills.scalar(n.g(), ElementType.FLOAT32, Expr.of(Scalar.F32, n.real("Y_scale", 1))),
                Fills.scalar(n.g(), ElementType.UINT8, Expr.of(Scalar.I32, zero)));
    }

    private static Val encode(Call n, Val x) {
        Quantiser target = target(n);
        return tagged(n, target.encode(n.g(), x, ElementType.UINT8), target);
    }

    /** The first input has to be quantised. Later ones, such as boxes or a shape, need not be. */
    private static Call decoded(Call n) {
        List<Val> inputs = n.inputs().stream()
                .map(x -> x == n.x() || n.encodings().containsKey(x)
                        ? encoding(n, x).decode(n.g(), x, ElementType.FLOAT32)
                        : x)
                .toList();
        return n.withInputs(inputs);
    }

    private static IntegerProducts.Codes codes(Call n, int position, Val arranged) {
        return new IntegerProducts.Codes(
                arranged, encoding(n, n.input(position)).zero());
    }

    private static Val conv(Call n) {
        return n.inOrder(x -> {
            Val sums = IntegerProducts.conv(
                    n.g(),
                    codes(n, 0, x),
                    codes(n, 1, LayerOperators.filter(n)),
                    Geometry.window(n, x),
                    n.positive("group", 1));
            return recode(n, sums);
        });
    }

    private static Val dense(Call n) {
        return LayerOperators.dense(
                n,
                (x, weights) -> recode(
                        n,
                        IntegerProducts.matmul(
                                n.g(), codes(n, 0, x), codes(n, 1, Rearrangements.swapAxes(n.g(), weights, 0, 1)))));
    }

    /** Adds the bias along axis 1. It is in the unit of the sums. */
    private static Val recode(Call n, Val sums) {
        Operands.requireShape(n.g(), "a bias", n.input(2), sums.dim(1));
        Val biased = Elementwise.binary(n.g(), sums, Reshapes.alignedAt(n.g(), n.input(2), 1, sums.rank()), Expr::add);
        Val unit = Elementwise.binary(
                n.g(), encoding(n, n.x()).scale(), encoding(n, n.input(1)).scale(), Expr::mul);
        return target(n).recode(n.g(), biased, unit, ElementType.UINT8);
    }
}
