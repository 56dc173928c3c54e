package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Value;
import dev.onward.ir.Dim;
import dev.onward.ir.Sizes;
import dev.onward.ir.Symbol;
import dev.onward.ir.Type;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A model's declared inputs: checks a call against them, and gives the types to build a graph for.
 *
 * @param fixedSizes whether the sizes that the file fixes are binding
 */
record Signature(List<Port> ports, boolean fixedSizes) {
    /**
     * What a general plan is built for.
     *
     * @param namesAgree whether sizes with one name are equal; some files give one name to sizes that are not
     */
    record Key(List<Structure> structures, boolean namesAgree) {}

    /** The key of every ordinary call, if the declarations are complete enough to tell. */
    @Nullable
    Key declared() {
        List<Structure> structures = new ArrayList<>();
        for (Port port : ports) {
            if (port.kind() != Port.Kind.TENSOR || port.optional() || port.type() == null || port.shape() == null) {
                return null;
            }
            structures.add(new Structure.OfArray(port.type(), port.shape().size()));
        }
        return new Key(structures, true);
    }

    boolean hasFreeSizes() {
        return !fixedSizes
                || ports.stream()
                        .anyMatch(port ->
                                port.shape() == null || !port.shape().stream().allMatch(Port.Size::isFixed));
    }

    Key check(List<Datum> inputs) {
        if (inputs.size() != ports.size()) {
            throw wrongCount(ports, inputs.size());
        }
        List<Structure> structures = new ArrayList<>();
        Map<String, Long> named = new HashMap<>();
        boolean namesAgree = true;
        for (Port port : ports) {
            Datum input = inputs.get(structures.size());
            if (!accepts(port, input)) {
                Object found =
                        input instanceof Datum.Array ? input : input.structure().type();
                throw new OnwardException(
                        "the input '" + port.name() + "': expected " + port.description() + ", but found " + found);
            }
            if (input instanceof Datum.Array array && port.shape() != null) {
                for (int axis = 0; axis < array.shape.length; axis++) {
                    String name = port.shape().get(axis).name();
                    Long earlier = name.isEmpty() ? null : named.putIfAbsent(name, array.shape[axis]);
                    namesAgree &= earlier == null || earlier == array.shape[axis];
                }
            }
            structures.add(input.structure());
        }
        return new Key(structures, namesAgree);
    }

    static OnwardException wrongCount(List<Port> ports, int found) {
        return new OnwardException("expected " + ports.size() + (ports.size() == 1 ? " input " : " inputs ") + ports
                + ", but found " + found);
    }

    private boolean accepts(Port port, Datum input) {
        return switch (input) {
            case Datum.Array array ->
                port.kind() == Port.Kind.TENSOR && hasType(port, array.type) && hasShape(port, array.shape);
            case Datum.Items list ->
                port.kind() == Port.Kind.SEQUENCE
                        && list.arrays.stream()
                                .allMatch(item -> hasType(port, item.type) && item.type == list.arrays.getFirst().type);
            case Datum.Host(Value value) ->
                value instanceof Value.None ? port.optional() : port.kind() == Port.Kind.OTHER;
        };
    }

    private static boolean hasType(Port port, ElementType type) {
        return port.type() == null || port.type() == type;
    }

    private boolean hasShape(Port port, long[] shape) {
        List<Port.Size> sizes = port.shape();
        if (sizes == null || sizes.size() != shape.length) {
            return sizes == null;
        }
        for (int axis = 0; axis < shape.length; axis++) {
            if (fixedSizes && sizes.get(axis).isFixed() && sizes.get(axis).value() != shape[axis]) {
                return false;
            }
        }
        return true;
    }

    /** Types with a symbol for every size that is free. */
    List<Type> types(Key key) {
        Map<String, Symbol> named = new HashMap<>();
        List<Type> types = new ArrayList<>();
        for (Port port : ports) {
            Structure structure = key.structures.get(types.size());
            if (!(structure instanceof Structure.OfArray array) || port.shape() == null) {
                types.add(structure.type());
                continue;
            }
            List<Dim> shape = new ArrayList<>();
            for (Port.Size size : port.shape()) {
                if (size.isFixed() && fixedSizes) {
                    shape.add(Dim.of(size.value()));
                } else if (size.name().isEmpty() || !key.namesAgree) {
                    shape.add(Symbol.size(size.name().isEmpty() ? "?" : size.name())
                            .dim());
                } else {
                    shape.add(named.computeIfAbsent(size.name(), Symbol::size).dim());
                }
            }
            types.add(new Type.Array(array.element(), shape));
        }
        return types;
    }

    /** The shapes that a caller declares, in order. An input that is left out has to be fixed or optional. */
    List<List<Long>> shapes(Map<String, List<Long>> shapes) {
        for (String name : shapes.keySet()) {
            if (ports.stream().noneMatch(port -> port.name().equals(name))) {
                throw new OnwardException("there is no input '" + name + "'; the model takes " + ports);
            }
        }
        List<List<Long>> ordered = new ArrayList<>();
        for (Port port : ports) {
            List<Long> shape = shapes.get(port.name());
            if (shape == null && port.shape() != null && port.shape().stream().allMatch(Port.Size::isFixed)) {
                shape = port.shape().stream().map(Port.Size::value).toList();
            }
            if (shape != null) {
                ordered.add(List.copyOf(shape));
            } else if (!port.optional()) {
                throw noShape(port);
            }
        }
        return ordered;
    }

    /** Stand-ins for tensors of the shapes that a caller declares. */
    List<Datum> examples(Map<String, List<Long>> shapes) {
        List<List<Long>> ordered = shapes(shapes);
        List<Datum> examples = new ArrayList<>();
        for (Port port : ports) {
            if (port.type() == null || (port.optional() && ordered.size() < ports.size())) {
                throw noShape(port);
            }
            long[] sizes = ordered.get(examples.size()).stream()
                    .mapToLong(Long::longValue)
                    .toArray();
            Sizes.count(sizes);
            examples.add(new Datum.Array(Chunk.borrowed(0), port.type(), sizes, null));
        }
        return examples;
    }

    private static OnwardException noShape(Port port) {
        return new OnwardException("expected a shape for the input " + port + ", but found none");
    }
}
