package dev.onward.tests;

import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Tensor;
import dev.onward.ir.Sizes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The messages of ONNX files, for tests that write their own. Lists of names are separated by spaces. */
public final class OnnxProtos {
    private static final Map<ElementType, Integer> TYPES = Map.of(
            ElementType.FLOAT32, 1,
            ElementType.INT32, 6,
            ElementType.INT64, 7,
            ElementType.STRING, 8,
            ElementType.BOOL, 9,
            ElementType.FLOAT64, 11);

    private OnnxProtos() {}

    public static Tensor longs(long... values) {
        return Tensor.of(values, values.length);
    }

    public static Tensor floats(float... values) {
        return Tensor.of(values, values.length);
    }

    /** The floats that count up from {@code first}. */
    public static Tensor counting(int first, long... shape) {
        return Tensor.of(IntStream.range(first, first + Sizes.count(shape)).toArray(), shape)
                .convert(ElementType.FLOAT32);
    }

    /** A tensor without its data. */
    public static Proto header(String name, int type, long... shape) {
        return new Proto()
                .add(1, Arrays.stream(shape).boxed().toList())
                .add(2, type)
                .add(8, name);
    }

    public static Proto tensor(String name, Tensor value) {
        return header(name, TYPES.get(value.type()), value.shape()).add(9, value.toByteArray());
    }

    /** A declared tensor, whose sizes are numbers or names. */
    public static Proto input(String name, ElementType type, Object... sizes) {
        Proto shape = new Proto();
        for (Object size : sizes) {
            shape.add(1, new Proto().add(size instanceof String ? 2 : 1, size));
        }
        return new Proto()
                .add(1, name)
                .add(2, new Proto().add(1, new Proto().add(1, TYPES.get(type)).add(2, shape)));
    }

    public static List<Proto> untyped(String names) {
        return names(names).stream().map(name -> new Proto().add(1, name)).toList();
    }

    /** A dash stands for a name that is left out. */
    public static List<String> names(String names) {
        return names.isEmpty()
                ? List.of()
                : Stream.of(names.split(" "))
                        .map(name -> name.equals("-") ? "" : name)
                        .toList();
    }

    /** A node, whose attributes are names and values in turn. A message as a value is a graph. */
    public static Proto node(String type, String inputs, String outputs, Object... attributes) {
        Proto node = new Proto().add(1, names(inputs)).add(2, names(outputs)).add(4, type);
        for (int i = 0; i < attributes.length; i += 2) {
            Proto attribute = new Proto().add(1, attributes[i]);
            node.add(
                    5,
                    switch (attributes[i + 1]) {
                        case Float value -> attribute.add(2, value).add(20, 1);
                        case Number value -> attribute.add(3, value).add(20, 2);
                        case String value -> attribute.add(4, value).add(20, 3);
                        case Tensor value -> attribute.add(5, tensor("", value)).add(20, 4);
                        case Proto value -> attribute.add(6, value).add(20, 5);
                        default -> attribute.add(8, attributes[i + 1]).add(20, 7);
                    });
        }
        return node;
    }

    public static Proto constant(String name, Tensor value) {
        return node("Constant", "", name, "value", value);
    }

    public static Proto graph(List<Proto> inputs, String outputs, Proto... nodes) {
        return new Proto().add(1, List.of(nodes)).add(11, inputs).add(12, untyped(outputs));
    }

    /** A model that also imports the domain {@code local}, for functions. */
    public static Proto model(int opset, Proto graph) {
        return new Proto()
                .add(1, 10)
                .add(7, graph)
                .add(8, new Proto().add(2, opset), new Proto().add(1, "local").add(2, 1));
    }

    public static Proto function(String name, String inputs, String outputs, Proto... nodes) {
        return new Proto()
                .add(1, name)
                .add(4, names(inputs))
                .add(5, names(outputs))
                .add(7, List.of(nodes))
                .add(10, "local");
    }

    public static Proto call(String function, String inputs, String outputs, Object... attributes) {
        return node(function, inputs, outputs, attributes).add(7, "local");
    }

    /** Writes a file of its own for each model, since one that is loaded stays mapped. */
    public static Path save(Path folder, Proto message) {
        try {
            return message.writeTo(Files.createTempFile(folder, "model", ".onnx"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Loads a model of the newest common opset whose inputs a, b, c... have the examples' types and ranks. */
    public static Model load(Path folder, LoadOptions options, List<Tensor> examples, String outputs, Proto... nodes) {
        List<Proto> inputs = IntStream.range(0, examples.size())
                .mapToObj(i -> input(
                        Character.toString('a' + i),
                        examples.get(i).type(),
                        Arrays.stream(examples.get(i).shape()).boxed().toArray()))
                .toList();
        return Model.load(save(folder, model(21, graph(inputs, outputs, nodes))), options);
    }
}
