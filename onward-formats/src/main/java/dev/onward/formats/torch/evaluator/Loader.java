package dev.onward.formats.torch.evaluator;

import dev.onward.OnwardException;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.archive.StoredTensor;
import dev.onward.formats.torch.aten.QuantisedOperators;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Dict;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Instance;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Limit;
import dev.onward.ir.Val;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Puts what a pickle holds on the heap. What was one object in the pickle is one object there. */
final class Loader {

    private final Machine machine;
    private final Context context;
    private final Map<StoredTensor, Val> weights;
    private final IdentityHashMap<Object, Object> loaded = new IdentityHashMap<>();
    private final Map<StoredTensor, Handle> tensors = new HashMap<>();
    private int depth;

    Loader(Machine machine, Map<StoredTensor, Val> weights) {
        this.machine = machine;
        this.context = machine.context;
        this.weights = weights;
    }

    Object load(Object pickled) {
        Object value = loaded.get(pickled);
        if (value == null) {
            Limit.NESTING.require(context.limits(), ++depth, "a saved object, which may not hold itself,");
            value = convert(pickled);
            depth--;
            loaded.put(pickled, value);
        }
        return value;
    }

    private Object convert(Object pickled) {
        return switch (pickled) {
            case StoredTensor tensor -> tensors.computeIfAbsent(tensor, _ -> context.tensor(constant(tensor)));
            case Pickled.Quantised(StoredTensor codes, Object scale, Object zero, int axis) ->
                QuantisedOperators.decode(context, constant(codes), load(scale), load(zero), axis);
            case Pickled.Tuple(var items) -> Tuple.of(all(items));
            case List<?> items -> context.list(all(items));
            case Map<?, ?> map -> {
                Map<Object, Object> entries = new LinkedHashMap<>();
                map.forEach((key, value) -> entries.put(Dict.key(context, load(key)), load(value)));
                yield context.dict(entries);
            }
            case Pickled.Instance object -> instance(object);
            default -> Values.literal(pickled);
        };
    }

    private Val constant(StoredTensor tensor) {
        Limit.TENSOR.require(context.limits(), tensor.count() * tensor.type().bytes(), "a saved tensor");
        return weights.computeIfAbsent(tensor, StoredTensor::constant);
    }

    private List<Object> all(List<?> items) {
        return items.stream().map(this::load).toList();
    }

    /** A pickle holds a named tuple as a plain one. */
    private Object named(Object value, @Nullable Expression type) {
        return value instanceof Tuple tuple
                        && type != null
                        && machine.library.find(type.path()) instanceof Definition.ClassDef defined
                ? new Tuple(tuple.items(), List.copyOf(defined.fields().keySet()))
                : value;
    }

    private Object instance(Pickled.Instance pickled) {
        String name = pickled.className();
        if (name.startsWith("__torch__.torch.classes.")) {
            return QuantisedOperators.unpack(context, name, load(pickled.state()));
        }
        Definition.ClassDef defined = machine.library.classOf(name);
        if (defined.base().equals("Enum")) {
            return Values.items(context, load(pickled.state())).getFirst();
        }
        Instance object = new Instance(context.heap(), name);
        if (defined.methods().containsKey("__setstate__")) {
            defined.fields().keySet().stream()
                    .filter(field -> !defined.constants().containsKey(field))
                    .forEach(field -> object.set(context.heap(), field, Values.NONE));
            machine.callMethod(object, "__setstate__", List.of(load(pickled.state())));
        } else if (pickled.state() instanceof Map<?, ?> attributes) {
            attributes.forEach((key, value) -> object.set(
                    context.heap(),
                    key.toString(),
                    named(load(value), defined.fields().get(key.toString()))));
        } else {
            throw new OnwardException("expected the attributes of a " + name + " by name");
        }
        return object;
    }
}
