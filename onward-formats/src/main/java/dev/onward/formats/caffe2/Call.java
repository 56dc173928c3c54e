package dev.onward.formats.caffe2;

import dev.onward.formats.files.Message;
import dev.onward.formats.graphs.Operation;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Quantiser;
import dev.onward.ops.Rearrangements;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** An operator with its inputs. The numbers are those of the fields of an {@code Argument}. */
final class Call extends Operation {
    private final Net.Operator operator;
    private final Map<Val, Quantiser> encodings;

    /** The encodings belong to the whole graph: those of its int8 tensors, which carry a scale and a zero point. */
    Call(GraphBuilder g, List<@Nullable Val> inputs, Net.Operator operator, Map<Val, Quantiser> encodings) {
        super(g, inputs);
        this.operator = operator;
        this.encodings = encodings;
    }

    Call withInputs(List<Val> others) {
        return new Call(g(), new ArrayList<>(others), operator, encodings);
    }

    Map<Val, Quantiser> encodings() {
        return encodings;
    }

    int outputCount() {
        return operator.outputs().size();
    }

    @Override
    public boolean has(String name) {
        return operator.arguments().containsKey(name);
    }

    Message argument(String name) {
        return operator.argument(name);
    }

    @Override
    protected double[] numbers(String name) {
        Message argument = argument(name);
        if (argument.has(2) || argument.has(5)) {
            float[] values = argument.floats(argument.has(2) ? 2 : 5);
            return IntStream.range(0, values.length).mapToDouble(i -> values[i]).toArray();
        }
        return LongStream.of(argument.integers(argument.has(3) ? 3 : 6))
                .asDoubleStream()
                .toArray();
    }

    @Override
    protected String string(String name) {
        return argument(name).string(4);
    }

    /** The integers of an argument, or of the input that may replace it. */
    List<Dim> sizes(String name, int position) {
        return optional(position) != null
                ? g().readDims(input(position))
                : Dim.list(argument(name).integers(6));
    }

    boolean isInt8() {
        return operator.type().startsWith("Int8");
    }

    boolean isChannelsLast() {
        return choice("order", isInt8() ? "NHWC" : "NCHW", "NCHW", "NHWC").equals("NHWC");
    }

    /** Applies a layer for [N, C, spatial...] to the first input, in the operator's order. */
    Val inOrder(UnaryOperator<Val> layer) {
        return isChannelsLast() ? Rearrangements.channelsLast(g(), x(), layer) : layer.apply(x());
    }
}
