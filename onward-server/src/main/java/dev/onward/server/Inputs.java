package dev.onward.server;

import dev.onward.ElementType;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Turns a request's tensors into what a model takes. The model itself checks types and shapes. */
final class Inputs {
    private Inputs() {}

    /** A sequence arrives as the tensors {@code NAME.0}, {@code NAME.1} and so on. */
    static Map<String, Value> bind(List<Port> ports, Map<String, Tensor> tensors) {
        Map<String, Value> values = new HashMap<>(tensors);
        for (Port port : ports) {
            if (values.get(port.name()) instanceof Tensor tensor) {
                values.put(port.name(), narrowed(port, tensor));
            } else if (port.kind() == Port.Kind.SEQUENCE) {
                List<Value> items = new ArrayList<>();
                while (values.remove(port.name() + "." + items.size()) instanceof Tensor item) {
                    items.add(narrowed(port, item));
                }
                if (!items.isEmpty()) {
                    values.put(port.name(), new Value.Sequence(items));
                }
            }
        }
        return values;
    }

    private static Tensor narrowed(Port port, Tensor tensor) {
        ElementType type = port.type();
        return type != null && Datatype.carrying(type).type == tensor.type() ? tensor.convert(type) : tensor;
    }

    /** A request with no JSON: the body is the model's only input, whose one free size follows from the length. */
    static Query raw(List<Port> ports, MemorySegment body) {
        Port port = ports.size() == 1 ? ports.getFirst() : null;
        if (port == null
                || port.type() == null
                || port.type() == ElementType.STRING
                || port.shape() == null
                || port.shape().stream().filter(size -> !size.isFixed()).count() > 1) {
            throw Refusal.expected("one numeric input with at most one free size for a request without JSON", ports);
        }
        Datatype datatype = Datatype.carrying(port.type());
        long fixed = port.shape().stream()
                .filter(Port.Size::isFixed)
                .mapToLong(Port.Size::value)
                .reduce(1, Math::multiplyExact);
        long free = body.byteSize() / Math.max(1, fixed * datatype.type.bytes());
        long[] shape = port.shape().stream()
                .mapToLong(size -> size.isFixed() ? size.value() : free)
                .toArray();
        int count = Math.toIntExact(port.shape().stream().allMatch(Port.Size::isFixed) ? fixed : fixed * free);
        return new Query(
                null, Map.of(port.name(), BinaryTensors.read(body, datatype, shape, count)), List.of(), true, null);
    }
}
