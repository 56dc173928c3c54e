package dev.onward.formats.torch.evaluator;

import dev.onward.Tensor;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Dict;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Heap;
import dev.onward.formats.torch.values.Instance;
import dev.onward.formats.torch.values.Items;
import dev.onward.formats.torch.values.Slot;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.ir.Elements;
import dev.onward.ir.Expr;
import dev.onward.ir.Lists;
import dev.onward.ir.Sizes;
import dev.onward.ir.Symbol;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Fills;
import dev.onward.source.Tree;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Takes values apart into a structure and leaves that a graph can carry, and puts them together again. A leaf is a
 * number, a tensor, or a graph value such as a storage holds.
 *
 * @param since containers that are older than this are kept whole, since other variables may refer to them
 */
record Packing(Context context, long since) {

    /** The first item of each packed container says what it was. */
    private enum Kind {
        LIST,
        RUN_TIME_LIST,
        CONTENTS
    }

    private record Fields(List<String> names) {}

    private record OfClass(String name) {}

    static boolean isOlder(Set<Symbol> symbols, long serial) {
        return symbols.stream().allMatch(symbol -> symbol.serial() < serial);
    }

    Tree<Object> pack(Object value) {
        return pack(value, 0);
    }

    private Tree<Object> pack(Object value, int depth) {
        context.visit(depth, "a value, which may not hold itself,");
        return switch (value) {
            case Expr _, Val _ -> new Tree.Leaf<>(value);
            case Handle tensor when tensor.coding() == null -> new Tree.Leaf<>(value);
            case List<?> items -> tagged(Kind.CONTENTS, items, depth);
            case Tuple tuple -> tagged(new Fields(tuple.fields()), tuple.items(), depth);
            case Items list
            when isNew(list.slot()) ->
                list.isKnown()
                        ? tagged(Kind.LIST, list.items(), depth)
                        : tagged(Kind.RUN_TIME_LIST, List.of(list.slot().get()), depth);
            case Dict dict when isNew(dict.slot()) -> entries(dict.entries(), depth);
            case Instance object
            when isNew(object.identity()) -> {
                Map<Object, Object> attributes = new LinkedHashMap<>();
                object.attributes().forEach((name, slot) -> attributes.put(name, slot.get()));
                yield new Tree.Items<>(
                        List.of(new Tree.Fixed<>(new OfClass(object.className())), entries(attributes, depth)));
            }
            default -> new Tree.Fixed<>(value);
        };
    }

    private boolean isNew(Slot slot) {
        return !Heap.isOlder(slot, since);
    }

    private Tree<Object> tagged(Object tag, List<?> items, int depth) {
        List<Tree<Object>> parts = new ArrayList<>(List.of(new Tree.Fixed<>(tag)));
        items.forEach(item -> parts.add(pack(item, depth + 1)));
        return new Tree.Items<>(parts);
    }

    private Tree<Object> entries(Map<Object, Object> entries, int depth) {
        return new Tree.Entries<>(
                List.copyOf(entries.keySet()),
                entries.values().stream().map(item -> pack(item, depth + 1)).toList());
    }

    Object unpack(Tree<Object> tree) {
        return switch (tree) {
            case Tree.Leaf<Object>(Object value) -> value;
            case Tree.Fixed<Object>(Object value) -> value;
            case Tree.Entries<Object>(var keys, var items) -> {
                Map<Object, Object> entries = new LinkedHashMap<>();
                keys.forEach(key -> entries.put(key, unpack(items.get(entries.size()))));
                yield context.dict(entries);
            }
            case Tree.Items<Object>(var parts) ->
                container(
                        unpack(parts.getFirst()),
                        parts.stream().skip(1).map(this::unpack).toList());
        };
    }

    private Object container(Object tag, List<Object> items) {
        if (tag instanceof OfClass(String name)) {
            Instance object = new Instance(context.heap(), name);
            ((Dict) items.getFirst())
                    .entries()
                    .forEach((key, value) -> object.set(context.heap(), key.toString(), value));
            return object;
        }
        if (tag instanceof Fields(var names)) {
            return new Tuple(items, names);
        }
        return switch ((Kind) tag) {
            case CONTENTS -> items;
            case LIST -> context.list(items);
            case RUN_TIME_LIST -> new Items(context.heap().slot(items.getFirst()));
        };
    }

    /** Whether two trees differ at most in the values and the sizes of their leaves. */
    static boolean areAlike(Tree<Object> a, Tree<Object> b) {
        return a.map(Packing::structure).equals(b.map(Packing::structure));
    }

    private static Object structure(Object leaf) {
        return switch (leaf) {
            case Expr number -> number.type();
            case Handle tensor ->
                List.of(tensor.type().element(), tensor.type().shape().size());
            default -> ((Val) leaf).type() instanceof Type.Array array ? array.element() : Kind.RUN_TIME_LIST;
        };
    }

    /** A leaf as a value of the graph. */
    Val lower(Object leaf) {
        return switch (leaf) {
            case Expr number -> Fills.scalar(context.g(), number.type().storage(), number);
            case Handle tensor -> tensor.read(context);
            default -> (Val) leaf;
        };
    }

    /** The inverse of {@link #lower}, for a leaf like another. */
    Object lift(Val value, Object like) {
        return switch (like) {
            case Expr _ -> context.g().readScalar(value);
            case Handle _ -> context.tensor(value);
            default -> value;
        };
    }

    /** A leaf like another, for a path on which it is never used. */
    Object standIn(Object like) {
        if (like instanceof Expr number) {
            return number.constant(0);
        }
        Type type = like instanceof Handle tensor ? tensor.type() : ((Val) like).type();
        if (!(type instanceof Type.Array array)) {
            return Lists.of(context.g(), List.of());
        }
        long[] shape = new long[array.shape().size()];
        return lift(
                Val.constant(
                        Tensor.wrap(array.element(), Elements.allocate(array.element(), Sizes.count(shape)), shape)),
                like);
    }
}
