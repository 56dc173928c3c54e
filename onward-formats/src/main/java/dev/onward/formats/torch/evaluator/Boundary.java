package dev.onward.formats.torch.evaluator;

import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Dict;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Items;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Expr;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.source.Tree;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Converts between a caller's trees and a script's values, by the types that a method declares. */
record Boundary(Context context, Library library) {
    private static final Map<String, ElementType> NUMBERS = Map.of(
            "int",
            ElementType.INT64,
            "float",
            ElementType.FLOAT64,
            "bool",
            ElementType.BOOL,
            "str",
            ElementType.STRING);
    private static final Expression ANY = new Expression.Name("Any");

    static Port port(String name, Expression type, boolean optional) {
        if (type.path().equals("Optional") && !type.typeArguments().isEmpty()) {
            return port(name, type.typeArguments().getFirst(), true);
        }
        ElementType number = NUMBERS.get(type.path());
        if (number != null) {
            return new Port(name, Port.Kind.TENSOR, optional, number, List.of());
        }
        Port.Kind kind = switch (type.path()) {
            case "Tensor", "number" -> Port.Kind.TENSOR;
            case "List", "Tuple" ->
                type.typeArguments().stream()
                                .allMatch(item -> port(name, item, false).kind() == Port.Kind.TENSOR)
                        ? Port.Kind.SEQUENCE
                        : Port.Kind.OTHER;
            default -> Port.Kind.OTHER;
        };
        return new Port(name, kind, optional, null, null);
    }

    static boolean isAbsent(Tree<Val> tree) {
        return tree instanceof Tree.Fixed<Val>(Value.None _);
    }

    Object argument(Tree<Val> tree, Expression type) {
        String name = type.path();
        List<Expression> inner = type.typeArguments();
        if (name.equals("Optional")) {
            return isAbsent(tree) ? Values.NONE : argument(tree, inner.getFirst());
        }
        boolean any = name.equals("Any") || name.equals("Union");
        List<Tree<Val>> items = tree.items();
        return switch (tree) {
            case Tree.Leaf<Val>(Val value) when any || name.equals("Tensor") -> context.tensor(value);
            case Tree.Leaf<Val>(Val value)
            when name.equals("number") || value.element() == NUMBERS.get(name) ->
                Values.widened(context.g().readScalar(value));
            case Tree.Fixed<Val>(Tensor text)
            when (any || name.equals("str")) && text.count() == 1 ->
                text.strings().getFirst();
            case Tree.Fixed<Val>(Value.None _) when any || name.startsWith("None") -> Values.NONE;
            case Tree.Items<Val> _
            when any || name.equals("List") ->
                context.list(items.stream()
                        .map(item -> argument(item, any ? ANY : inner.getFirst()))
                        .toList());
            case Tree.Items<Val> _
            when name.equals("Tuple") && items.size() == inner.size() ->
                Tuple.of(Indices.zip(items, inner, this::argument));
            case Tree.Items<Val> _
            when library.find(name) instanceof Definition.ClassDef named
                    && named.fields().size() == items.size() ->
                new Tuple(
                        Indices.zip(items, List.copyOf(named.fields().values()), this::argument),
                        List.copyOf(named.fields().keySet()));
            case Tree.Entries<Val>(var keys, var _)
            when any || name.equals("Dict") -> {
                Map<Object, Object> entries = new LinkedHashMap<>();
                for (int i = 0; i < keys.size(); i++) {
                    entries.put(
                            Dict.key(context, Values.literal(keys.get(i))),
                            argument(items.get(i), any ? ANY : inner.getLast()));
                }
                yield context.dict(entries);
            }
            default -> throw new OnwardException("expected " + describe(type) + ", but found " + describe(tree));
        };
    }

    private static String describe(Expression type) {
        return type.path()
                + (type.typeArguments().isEmpty()
                        ? ""
                        : type.typeArguments().stream().map(Boundary::describe).toList());
    }

    private static String describe(Tree<Val> tree) {
        return switch (tree) {
            case Tree.Leaf<Val>(Val value) -> "a tensor of " + value.element();
            case Tree.Items<Val>(var items) -> "a sequence of " + items.size();
            case Tree.Entries<Val> _ -> "a dictionary";
            case Tree.Fixed<Val> _ -> isAbsent(tree) ? "none" : "text";
        };
    }

    Tree<Val> result(Object value, int depth) {
        context.visit(depth, "an output");
        Function<Collection<Object>, List<Tree<Val>>> all =
                items -> items.stream().map(item -> result(item, depth + 1)).toList();
        return switch (value) {
            case Handle _, Expr _ -> new Tree.Leaf<>(new Packing(context, 0).lower(value));
            case String text -> new Tree.Fixed<>(Value.of(text));
            case Tuple tuple -> new Tree.Items<>(all.apply(tuple.items()));
            case Items list ->
                list.isKnown() ? new Tree.Items<>(all.apply(list.items())) : new Tree.Leaf<>(list.sequence(context));
            case Dict dict ->
                new Tree.Entries<>(
                        dict.entries().keySet().stream().map(Boundary::key).toList(),
                        all.apply(dict.entries().values()));
            case Pickled.None _ -> new Tree.Fixed<>(new Value.None());
            default ->
                throw new OnwardException(
                        "expected tensors, numbers, strings, lists, tuples or dicts as outputs, but found "
                                + Values.describe(value));
        };
    }

    private static Object key(Object key) {
        return key instanceof Expr number && number.type() == I64 ? (Object) number.bits() : key.toString();
    }
}
