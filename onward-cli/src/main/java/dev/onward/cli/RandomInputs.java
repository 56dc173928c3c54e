package dev.onward.cli;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;

/** Seeded inputs for timing a model. */
final class RandomInputs {
    private RandomInputs() {}

    /**
     * The given values, and random ones for the other inputs that are required or have a shape.
     *
     * @param undeclared the type for inputs that declare none
     */
    static Map<String, Value> complete(
            List<Port> ports, Map<String, Value> given, List<NamedShape> arguments, ElementType undeclared) {
        Map<String, List<Long>> shapes = new HashMap<>();
        for (NamedShape shape : arguments) {
            String name = shape.name().isEmpty() && !ports.isEmpty()
                    ? ports.getFirst().name()
                    : shape.name();
            if (ports.stream().noneMatch(port -> port.name().equals(name))) {
                throw InputFiles.noSuchInput(name, ports);
            }
            if (given.containsKey(name) || shapes.put(name, shape.sizes()) != null) {
                throw new OnwardException("expected one shape or file for the input '" + name + "', but found two");
            }
        }
        Map<String, Long> named = new HashMap<>();
        for (Port port : ports) {
            List<Long> shape = given.get(port.name()) instanceof Tensor tensor
                    ? Arrays.stream(tensor.shape()).boxed().toList()
                    : shapes.getOrDefault(port.name(), List.of());
            for (int axis = 0;
                    port.shape() != null
                            && axis < Math.min(shape.size(), port.shape().size());
                    axis++) {
                named.putIfAbsent(port.shape().get(axis).name(), shape.get(axis));
            }
        }
        named.remove("");
        Random random = new Random(0);
        Map<String, Value> inputs = new LinkedHashMap<>();
        for (Port port : ports) {
            Value value = given.get(port.name());
            List<Long> shape = shapes.get(port.name());
            if (value == null) {
                value = shape == null && port.optional()
                        ? new Value.None()
                        : tensor(port, shape != null ? shape : declaredShape(port, named), undeclared, random);
                value = value instanceof Tensor && InputFiles.isOpenList(port) ? Value.list(value) : value;
            }
            inputs.put(port.name(), value);
        }
        return inputs;
    }

    /** A free size is that of its namesake in another input or, on the first axis, a batch of one. */
    private static List<Long> declaredShape(Port port, Map<String, Long> named) {
        if (port.shape() == null) {
            throw unknownShape(port);
        }
        List<Long> shape = new ArrayList<>();
        for (Port.Size size : port.shape()) {
            if (!size.isFixed() && !shape.isEmpty() && !named.containsKey(size.name())) {
                throw unknownShape(port);
            }
            shape.add(size.isFixed() ? size.value() : named.getOrDefault(size.name(), 1L));
        }
        return shape;
    }

    private static OnwardException unknownShape(Port port) {
        return new OnwardException("the input '" + port.name() + "' is " + port.description()
                + "; give its sizes with --shape " + port.name() + "=AxBx..., or give a file for it");
    }

    /** Floats are in [0, 1). Wide integers are 0 or 1, which suits indices and masks alike. */
    private static Tensor tensor(Port port, List<Long> sizes, ElementType undeclared, Random random) {
        ElementType type = Objects.requireNonNullElse(port.type(), undeclared);
        if ((port.kind() != Port.Kind.TENSOR && !InputFiles.isOpenList(port)) || type == ElementType.STRING) {
            throw new OnwardException("cannot make up the input " + port + "; give a file for it");
        }
        long[] shape = sizes.stream().mapToLong(Long::longValue).toArray();
        double count = Arrays.stream(shape).asDoubleStream().reduce(1, (a, b) -> a * b);
        if (count >= Integer.MAX_VALUE) {
            throw new OnwardException("expected fewer than 2^31 elements in '" + port.name() + "', but found " + sizes);
        }
        float[] values = new float[(int) count];
        for (int i = 0; i < values.length; i++) {
            values[i] = type.isFloat() ? random.nextFloat() : random.nextInt(type == ElementType.UINT8 ? 256 : 2);
        }
        return Tensor.of(values, shape).convert(type);
    }
}
