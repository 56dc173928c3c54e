package dev.onward.formats.torch.aten;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Handle.Coding;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Elementwise;
import dev.onward.ops.IntegerProducts;
import dev.onward.ops.Quantiser;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Quantised tensors and layers. Such a tensor holds the floats that its codes stand for, so that operators which only
 * move or compare elements take it unchanged; products go back to the codes, and are exact.
 */
public final class QuantisedOperators {
    private static final String KEEPS_CODING =
            "relu6?|hardtanh|clamp|clone|contiguous|reshape|flatten|mean|pad|constant_pad_nd"
                    + "|(adaptive_)?(max|avg)_pool\\dd|upsample_\\w+|channel_shuffle|pixel_shuffle|repeat|index_select|flip";
    private static final String TAKES_CODED = "quantized\\..*|dequantize|int_repr|q_\\w+|_set_item|append";

    /** The fractions of a step that are told apart. */
    private static final double FINE = 4096;

    /** A layer's weights and bias. The geometry is a convolution's strides, padding and dilations. */
    private record Packed(Handle weights, Object bias, List<int[]> geometry, int groups) {}

    private QuantisedOperators() {}

    static void register(Table t) {
        t.add(
                "quantize_per_tensor",
                "self, scale, zero_point, dtype",
                c -> rounded(c.context(), c.self(), coding(c, c.type(3, ElementType.UINT8), 1)));
        t.add("dequantize", "self", Call::self);
        t.add("int_repr", "self", c -> codes(c.context(), c.handle(0)).values());
        t.add(
                "q_scale",
                "self",
                c -> Values.widened(
                        c.g().readScalar(coding(c.handle(0)).quantiser().scale())));
        t.add(
                "q_zero_point",
                "self",
                c -> Values.widened(c.g().readScalar(Objects.requireNonNull(
                        coding(c.handle(0)).quantiser().zero()))));
        t.add("quantized.linear_prepack", "W, B=None", c -> new Packed(c.handle(0), c.get(1), List.of(), 1));
        t.add(
                "quantized.conv_prepack quantized.conv1d_prepack quantized.conv2d_prepack quantized.conv3d_prepack",
                "weight, bias, stride, padding, dilation, groups",
                c -> {
                    int rank = c.self().rank() - 2;
                    return new Packed(
                            c.handle(0),
                            c.get(1),
                            List.of(c.perAxis(2, rank), c.perAxis(3, rank), c.perAxis(4, rank)),
                            c.small(5));
                });
        t.add(
                "quantized.linear quantized.linear_relu",
                "X, W_prepack, Y_scale_i, Y_zero_point_i",
                c -> output(c, linear(c, c.handle(0)), 2));
        t.add(
                "quantized.linear_dynamic quantized.linear_relu_dynamic",
                "X, W_prepack, reduce_range=False",
                c -> activated(c, linear(c, covered(c))));
        t.add(
                "quantized.conv1d quantized.conv2d quantized.conv3d quantized.conv1d_relu quantized.conv2d_relu quantized.conv3d_relu",
                "qx, packed_weight, *geometry_scale_and_zero",
                c -> output(c, conv(c), c.arguments().size() - 2));
        t.add(
                "quantized.add quantized.add_relu",
                "qa, qb, scale, zero_point",
                c -> output(c, Elementwise.binary(c.g(), c.self(), c.tensor(1), Expr::add), 2));
        t.add(
                "quantized.mul quantized.mul_relu",
                "qa, qb, scale, zero_point",
                c -> output(c, Elementwise.binary(c.g(), c.self(), c.tensor(1), Expr::mul), 2));
        t.add(
                "quantized.hardswish",
                "input, output_scale, output_zero_point",
                c -> output(c, c.compute("hardswish", c.self()), 1));
        t.add("quantized.relu6", "qx, inplace=False", c -> c.invoke(c.flag(1) ? "relu6_" : "relu6", c.get(0)));
        t.add(
                "quantized.cat quantized.cat_relu",
                "qx, dim, scale, zero_point",
                c -> rounded(
                        c.context(),
                        activated(
                                c,
                                Shapes.concat(
                                        c.g(),
                                        c.tensors(0),
                                        c.tensors(0).getFirst().axis(c.fixed(1)))),
                        coding(c, ElementType.UINT8, 2)));
    }

    /** Gives a result the coding of the first argument where PyTorch does, and refuses the other plain operators. */
    static Object keepCoding(Context context, String name, List<Object> arguments, Object result) {
        if (arguments.isEmpty()
                || !(arguments.getFirst() instanceof Handle first)
                || first.coding() == null
                || !(result instanceof Handle tensor)
                || tensor.coding() != null
                || name.matches(TAKES_CODED)) {
            return result;
        }
        if (!name.matches(KEEPS_CODING)) {
            throw new OnwardException(name + " of a quantised tensor is not supported");
        }
        // A mean of codes often lies just between two, and the rounding of the floats must not decide which it becomes.
        Quantiser quantiser = coding(first).quantiser();
        Val steps = Elementwise.unary(
                context.g(),
                quantiser.steps(context.g(), tensor.read(context), ElementType.FLOAT32),
                x -> x.mul(FINE).round().div(FINE));
        return decoded(
                context, quantiser.round(context.g(), steps, coding(first).type()), coding(first));
    }

    /** A tensor of a file, from its codes. */
    public static Handle decode(Context context, Val codes, Object scale, Object zero, int axis) {
        Call c = new Call(context, "quantize", List.of());
        Quantiser quantiser = Quantiser.along(
                context.g(),
                codes,
                FactoryOperators.asTensor(c, scale, ElementType.FLOAT32),
                FactoryOperators.asTensor(c, zero, codes.element()),
                axis,
                0);
        return decoded(context, codes, new Coding(codes.element(), quantiser));
    }

    /**
     * Packed parameters, from their saved state. A convolution's has had three forms: its values in order; "2", then
     * the numbers in a tensor beside the weights, then the bias; and 3, the numbers, then the tensors.
     */
    public static Object unpack(Context context, String className, Object state) {
        if (!className.matches(".*\\.quantized\\.(Linear|Conv[23]d)PackedParamsBase")) {
            throw new OnwardException("the native class " + className + " is not supported");
        }
        Call c = new Call(context, className, Values.items(context, state));
        if (className.contains("Linear")) {
            return new Packed(c.handle(0), c.get(1), List.of(), 1);
        }
        if (c.get(0) instanceof Handle weights) {
            int rank = weights.type().shape().size() - 2;
            return new Packed(
                    weights, c.get(1), List.of(c.perAxis(2, rank), c.perAxis(3, rank), c.perAxis(4, rank)), c.small(5));
        }
        boolean second = c.get(0) instanceof String;
        int[] numbers = Arrays.stream(second ? c.g().fixedLongs(c.tensors(1).getFirst()) : c.allFixed(1))
                .mapToInt(Math::toIntExact)
                .toArray();
        int rank = numbers[0];
        c.refuseIf(rank < 1 || rank > 3 || numbers[4 * rank + 2] != 0, "a transposed convolution");
        return new Packed(
                Values.handle(c.items(second ? 1 : 2).get(1)),
                c.items(2).getLast(),
                IntStream.range(0, 3)
                        .mapToObj(i -> Arrays.copyOfRange(numbers, 1 + i * rank, 1 + (i + 1) * rank))
                        .toList(),
                numbers[4 * rank + 1]);
    }

    private static Coding coding(Handle tensor) {
        Coding coding = tensor.coding();
        if (coding == null) {
            throw new OnwardException("expected a quantised tensor, but found " + tensor.type());
        }
        return coding;
    }

    private static Coding coding(Call c, ElementType type, int scaleAt) {
        Val scale = Shapes.reshape(c.g(), FactoryOperators.asTensor(c, c.get(scaleAt), ElementType.FLOAT32), List.of());
        return new Coding(
                type,
                new Quantiser(
                        scale,
                        Shapes.reshape(c.g(), FactoryOperators.asTensor(c, c.get(scaleAt + 1), type), List.of())));
    }

    private static Handle rounded(Context context, Val x, Coding coding) {
        return decoded(context, coding.quantiser().encode(context.g(), x, coding.type()), coding);
    }

    private static Handle decoded(Context context, Val codes, Coding coding) {
        return context.tensor(coding.quantiser().decode(context.g(), codes, ElementType.FLOAT32))
                .coded(coding);
    }

    private static IntegerProducts.Codes codes(Context context, Handle tensor) {
        Coding coding = coding(tensor);
        return new IntegerProducts.Codes(
                coding.quantiser().encode(context.g(), tensor.read(context), coding.type()),
                coding.quantiser().zero());
    }

    private static Val activated(Call c, Val x) {
        return c.name().contains("relu") ? Elementwise.unary(c.g(), x, Activations::relu) : x;
    }

    private static Handle output(Call c, Val x, int scaleAt) {
        return rounded(
                c.context(), activated(c, x), coding(c, coding(c.handle(0)).type(), scaleAt));
    }

    /** The input, quantised to its own range. A reduced range has 127 steps in place of 255. */
    private static Handle covered(Call c) {
        GraphBuilder g = c.g();
        Quantiser full = Quantiser.covering(g, c.self());
        if (!c.flag(2)) {
            return rounded(c.context(), c.self(), new Coding(ElementType.UINT8, full));
        }
        Val scale = Elementwise.unary(g, full.scale(), step -> step.mul(255.0 / 127));
        Val below = c.compute("neg", c.invoke("clamp_max", c.invoke("amin", c.get(0)), 0));
        return rounded(
                c.context(),
                c.self(),
                new Coding(
                        ElementType.UINT8,
                        new Quantiser(scale, new Quantiser(scale, null).encode(g, below, ElementType.UINT8))));
    }

    private static Packed packed(Call c) {
        return Values.as(Packed.class, c.get(1), "packed weights");
    }

    private static Val linear(Call c, Handle x) {
        GraphBuilder g = c.g();
        IntegerProducts.Codes weights = codes(c.context(), packed(c).weights);
        Val zero = Objects.requireNonNull(weights.zero());
        var columns = new IntegerProducts.Codes(
                Shapes.transpose(g, weights.values(), List.of(1, 0)), Shapes.reshape(g, zero, List.of(zero.count())));
        Val sums = IntegerProducts.matmul(g, codes(c.context(), x), columns);
        return real(c, sums, x, sums.rank() - 1);
    }

    /** One-dimensional weights are saved with a height of 1. */
    private static Val conv(Call c) {
        Packed packed = packed(c);
        IntegerProducts.Codes x = codes(c.context(), c.handle(0));
        IntegerProducts.Codes weights = codes(c.context(), packed.weights);
        List<Integer> height = x.values().rank() < weights.values().rank() ? List.of(2) : List.of();
        Window window = WindowOperators.window(
                WindowOperators.filterSizes(c, weights.values()),
                packed.geometry.get(0),
                packed.geometry.get(1),
                packed.geometry.get(2));
        var input = new IntegerProducts.Codes(Reshapes.unsqueeze(c.g(), x.values(), height), x.zero());
        return real(
                c,
                Reshapes.squeeze(c.g(), IntegerProducts.conv(c.g(), input, weights, window, packed.groups), height),
                c.handle(0),
                1);
    }

    /** Scales sums of products of codes, and adds the bias along an axis. */
    private static Val real(Call c, Val sums, Handle x, int axis) {
        GraphBuilder g = c.g();
        UnaryOperator<Val> aligned =
                all -> Reshapes.alignedAt(g, Shapes.reshape(g, all, List.of(all.count())), axis, sums.rank());
        Val unit = Elementwise.binary(
                g,
                coding(x).quantiser().scale(),
                aligned.apply(coding(packed(c).weights).quantiser().scale()),
                Expr::mul);
        Val product = new Quantiser(unit, null).decode(g, sums, ElementType.FLOAT32);
        return packed(c).bias instanceof Handle bias
                ? Elementwise.binary(g, product, aligned.apply(bias.read(c.context())), Expr::add)
                : product;
    }
}
