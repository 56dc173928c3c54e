package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Lists;
import dev.onward.ir.Sizes;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** What an operator sees of its node. Whatever is asked for without a default is required. */
final class NodeContext {
    private final Importer importer;
    private final GraphBuilder g;
    private final int opset;
    private final List<@Nullable Val> inputs;
    private final List<String> outputs;
    private final Map<String, Attribute> attributes;

    NodeContext(
            Importer importer,
            GraphBuilder g,
            int opset,
            List<@Nullable Val> inputs,
            List<String> outputs,
            Map<String, Attribute> attributes) {
        this.importer = importer;
        this.g = g;
        this.opset = opset;
        this.inputs = inputs;
        this.outputs = outputs;
        this.attributes = attributes;
    }

    GraphBuilder g() {
        return g;
    }

    /** The version of this node's domain. */
    int opset() {
        return opset;
    }

    int inputCount() {
        return inputs.size();
    }

    boolean hasInput(int position) {
        return optional(position) != null;
    }

    @Nullable
    Val optional(int position) {
        return position < inputs.size() ? inputs.get(position) : null;
    }

    Val input(int position) {
        Val input = optional(position);
        if (input == null) {
            throw new OnwardException("expected an input at position " + position + ", but found none");
        }
        return input;
    }

    /** An input that has to have a certain rank. */
    Val input(int position, int rank) {
        Operands.requireRank("input " + position, input(position), rank);
        return input(position);
    }

    /** The only element of an input, for use inside a map. It is not read back to the host. */
    Expr scalar(int position) {
        return Operands.only(g, "input " + position, input(position));
    }

    /** The elements of an integer input, which may change between calls. {@link Extents} turns them into sizes. */
    List<Dim> dims(int position) {
        if (!input(position).element().isInteger()) {
            throw new OnwardException("expected integers, but found " + input(position));
        }
        return g.readDims(input(position));
    }

    /** The attribute {@code axis}, as an axis of the first input. */
    int axis(long absent) {
        return input(0).axis(integer("axis", absent));
    }

    /** The attribute {@code axes}, or the input that later opsets put in its place. */
    long @Nullable [] axes(int position) {
        return hasInput(position) ? g.fixedLongs(input(position)) : has("axes") ? integers("axes") : null;
    }

    /** {@link #axes} as axes of the first input, of which the default is all. */
    List<Integer> axesOrAll(int position) {
        long[] given = axes(position);
        return given == null ? Indices.range(0, input(0).rank()) : Indices.axes(given, input(0).rank());
    }

    /** A sequence whose items later nodes of this graph can use directly, with all that is known of their sizes. */
    Val listOf(List<Val> items) {
        Val list = Lists.of(g, items);
        importer.knownItems().put(list, items);
        return list;
    }

    /** The items of an input that {@link #listOf} made. */
    @Nullable
    List<Val> knownItems(int position) {
        return importer.knownItems().get(input(position));
    }

    /** The inputs from a position on, of which there may be none. */
    List<Val> inputsFrom(int first) {
        return IntStream.range(first, inputs.size()).mapToObj(this::input).toList();
    }

    /** All inputs, of which there is at least one. */
    List<Val> inputs() {
        return Indices.inserted(inputsFrom(1), 0, input(0));
    }

    NodeContext requireNumbers() {
        for (Val input : inputs) {
            if (input != null && input.type() instanceof Type.Array array && array.element() == ElementType.STRING) {
                throw new OnwardException("expected numbers, but found " + input);
            }
        }
        return this;
    }

    int outputCount() {
        return outputs.size();
    }

    /** Whether the node names this output. */
    boolean wants(int position) {
        return position < outputs.size() && !outputs.get(position).isEmpty();
    }

    boolean has(String name) {
        return attributes.containsKey(name);
    }

    private <T extends Attribute> T attribute(String name, Class<T> kind) {
        Attribute value = attributes.get(name);
        if (!kind.isInstance(value)) {
            throw new OnwardException("expected " + describe(kind) + " as the attribute '" + name + "', but found "
                    + (value == null ? "none" : describe(value.getClass())));
        }
        return kind.cast(value);
    }

    private static String describe(Class<?> kind) {
        return kind.getSimpleName().toLowerCase(Locale.ROOT);
    }

    private static <T> T only(String name, List<T> values) {
        if (values.size() != 1) {
            throw new OnwardException("expected one value as the attribute '" + name + "', but found " + values.size());
        }
        return values.getFirst();
    }

    long integer(String name) {
        return only(name, attribute(name, Attribute.Integers.class).values());
    }

    long integer(String name, long absent) {
        return has(name) ? integer(name) : absent;
    }

    /** An integer from 1 up, such as a number of groups. */
    int positive(String name) {
        long value = integer(name);
        if (value < 1 || value > Sizes.LIMIT) {
            throw new OnwardException("expected a positive size as the attribute '" + name + "', but found " + value);
        }
        return (int) value;
    }

    int positive(String name, int absent) {
        return has(name) ? positive(name) : absent;
    }

    boolean flag(String name, boolean absent) {
        return has(name) ? integer(name) != 0 : absent;
    }

    long[] integers(String name) {
        return attribute(name, Attribute.Integers.class).values().stream()
                .mapToLong(Long::longValue)
                .toArray();
    }

    /** Exactly {@code count} integers, all of them {@code absent} if the attribute is missing or empty. */
    long[] integers(String name, int count, long absent) {
        long[] values = has(name) ? integers(name) : new long[0];
        if (values.length != count && values.length != 0) {
            throw new OnwardException(
                    "expected " + count + " values as the attribute '" + name + "', but found " + values.length);
        }
        return values.length == 0
                ? LongStream.generate(() -> absent).limit(count).toArray()
                : values;
    }

    float real(String name) {
        return only(name, attribute(name, Attribute.Floats.class).values());
    }

    float real(String name, float absent) {
        return has(name) ? real(name) : absent;
    }

    float[] reals(String name) {
        List<Float> values = attribute(name, Attribute.Floats.class).values();
        float[] result = new float[values.size()];
        for (int i = 0; i < result.length; i++) {
            result[i] = values.get(i);
        }
        return result;
    }

    String string(String name) {
        return only(name, strings(name));
    }

    String string(String name, String absent) {
        return has(name) ? string(name) : absent;
    }

    List<String> strings(String name) {
        return attribute(name, Attribute.Strings.class).values();
    }

    /** A string that has to be one of a few. The first is the default. */
    String choice(String name, String... allowed) {
        String value = string(name, allowed[0]);
        if (!List.of(allowed).contains(value)) {
            throw new OnwardException("expected one of " + List.of(allowed) + " as the attribute '" + name
                    + "', but found '" + value + "'");
        }
        return value;
    }

    Tensor tensor(String name) {
        return only(name, attribute(name, Attribute.Tensors.class).values());
    }

    ElementType type(String name) {
        return DataTypes.of(integer(name));
    }

    ElementType type(String name, ElementType absent) {
        return has(name) ? type(name) : absent;
    }

    OnnxGraph graph(String name) {
        return only(name, attribute(name, Attribute.Graphs.class).values());
    }

    /** Builds a standard operator of one output on other inputs, with this node's attributes. */
    Val standard(String type, int version, @Nullable Val... others) {
        var operator = Operators.find(new OnnxNode.OperatorName("", type, ""), version);
        var node = new NodeContext(importer, g, version, Arrays.asList(others), List.of(type), attributes);
        return Objects.requireNonNull(operator).apply(node).getFirst();
    }

    /** Builds a subgraph of this node, and returns its outputs. */
    List<Val> build(GraphBuilder inner, OnnxGraph graph, List<Val> arguments) {
        return importer.buildNested(inner, graph, arguments);
    }
}
