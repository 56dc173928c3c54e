package dev.onward.formats.torch.evaluator;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.OnwardException;
import dev.onward.formats.torch.aten.Aten;
import dev.onward.formats.torch.syntax.Definition;
import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Dict;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Instance;
import dev.onward.formats.torch.values.Items;
import dev.onward.formats.torch.values.Slot;
import dev.onward.formats.torch.values.Special;
import dev.onward.formats.torch.values.Text;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Expr;
import dev.onward.ir.Limit;
import dev.onward.ir.Scalar;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Evaluates expressions, and resolves the names of classes, functions and operators. */
final class Expressions {
    private static final Set<String> TUPLES = Set.of("Tuple", "tuple");
    private static final int EXPRESSIONS_OF_A_CALL = 2;

    /** A dotted name that is not a variable's. */
    private record Path(String name) {}

    private record Bound(Instance self, Definition.Def method) {}

    private final Machine machine;
    private final Context context;
    private int depth;

    Expressions(Machine machine) {
        this.machine = machine;
        this.context = machine.context;
    }

    Object evaluate(Expression expression, Scope scope) {
        try {
            Limit.NESTING.require(
                    context.limits(), ++depth, context.g().origin(), EXPRESSIONS_OF_A_CALL, "nested expressions");
            return value(expression, scope);
        } finally {
            depth--;
        }
    }

    private Object value(Expression expression, Scope scope) {
        return switch (expression) {
            case Expression.Name(String name) -> Objects.requireNonNullElseGet(scope.find(name), () -> global(name));
            case Expression.Constant(Object value) -> machine.loader.load(value);
            case Expression.Attribute(Expression owner, String name) -> attribute(evaluate(owner, scope), name);
            case Expression.Subscript(Expression owner, var indices) ->
                Aten.call(context, "__getitem__", all(Indices.inserted(indices, 0, owner), scope), Map.of());
            case Expression.TupleOf(var items) -> Tuple.of(all(items, scope));
            case Expression.ListOf(var items) -> context.list(all(items, scope));
            case Expression.DictOf(var keys, var values) -> {
                Map<Object, Object> entries = new LinkedHashMap<>();
                for (int i = 0; i < keys.size(); i++) {
                    entries.put(Dict.key(context, evaluate(keys.get(i), scope)), evaluate(values.get(i), scope));
                }
                yield context.dict(entries);
            }
            case Expression.Call call -> call(call, scope);
        };
    }

    private List<Object> all(List<Expression> expressions, Scope scope) {
        List<Object> values = new ArrayList<>();
        for (Expression expression : expressions) {
            values.add(evaluate(expression, scope));
        }
        return values;
    }

    private static Object global(String name) {
        return switch (name) {
            case "True", "False" -> Expr.of(name.equals("True"));
            case "None" -> Values.NONE;
            case "inf" -> Expr.of(F64, Double.POSITIVE_INFINITY);
            case "nan" -> Expr.of(F64, Double.NaN);
            default -> new Path(name);
        };
    }

    private Object attribute(Object owner, String name) {
        return switch (owner) {
            case Path(String path)
            when path.equals("CONSTANTS") && name.matches("c\\d{1,9}") ->
                machine.loader.load(machine.library.constants().get(Integer.parseInt(name.substring(1))));
            case Path(String path) ->
                machine.library.find(path) instanceof Definition.ClassDef defined
                                && defined.base().equals("Enum")
                        ? constant(defined, name)
                        : new Path(path + "." + name);
            case Instance object -> {
                Slot slot = object.attributes().get(name);
                if (slot != null) {
                    yield slot.get();
                }
                Definition.ClassDef defined = machine.library.classOf(object.className());
                Definition.Def method = defined.methods().get(name);
                yield method != null ? new Bound(object, method) : constant(defined, name);
            }
            case Tuple tuple
            when tuple.fields().contains(name) ->
                tuple.items().get(tuple.fields().indexOf(name));
            default -> name.equals("value") ? owner : Aten.call(context, name, List.of(owner), Map.of());
        };
    }

    private Object constant(Definition.ClassDef defined, String name) {
        Expression value = defined.constants().get(name);
        if (value == null) {
            throw new OnwardException(defined.name() + " has no attribute " + name);
        }
        return machine.run(context.g().origin(), value, new Scope(context.heap()));
    }

    private Object call(Expression.Call call, Scope scope) {
        List<Expression> given = call.arguments();
        if (call.function() instanceof Expression.Attribute(Expression owner, String name) && name.equals("tolist")) {
            return Aten.call(context, name, List.of(evaluate(owner, scope)), Map.of());
        }
        Object function = evaluate(call.function(), scope);
        String name = function instanceof Path(String path) ? path : "";
        return switch (name) {
            case "annotate" -> converted(given.get(0).path(), evaluate(given.get(1), scope));
            case "unchecked_cast" -> evaluate(given.get(1), scope);
            case "uninitialized" -> Special.UNINITIALISED;
            case "isinstance" -> Expr.of(isInstance(evaluate(given.get(0), scope), given.get(1)));
            default -> {
                List<Object> arguments = all(given, scope);
                Map<String, Object> keywords = new LinkedHashMap<>();
                call.keywords().forEach((keyword, value) -> keywords.put(keyword, evaluate(value, scope)));
                if (function instanceof Bound(Instance self, Definition.Def method)) {
                    machine.forecast.call(call, method);
                    yield machine.call(method, Indices.inserted(arguments, 0, self), keywords);
                }
                yield call(Values.as(Path.class, function, "a function").name, arguments, keywords);
            }
        };
    }

    private Object call(String name, List<Object> arguments, Map<String, Object> keywords) {
        if (name.equals("getattr")) {
            return attribute(arguments.get(0), Values.as(String.class, arguments.get(1), "a name"));
        }
        if (name.equals("fork")) {
            return call(
                    Values.as(Path.class, arguments.getFirst(), "a function").name,
                    Indices.from(arguments, 1),
                    keywords);
        }
        if (name.endsWith(".__new__")) {
            return new Instance(context.heap(), name.substring(0, name.lastIndexOf('.')));
        }
        return switch (machine.library.find(name)) {
            case Definition.Def function -> machine.call(function, arguments, keywords);
            case Definition.ClassDef named ->
                new Tuple(arguments, List.copyOf(named.fields().keySet()));
            case null -> {
                machine.forecast.countOperator();
                yield Aten.call(context, Aten.unqualified(name), arguments, keywords);
            }
        };
    }

    /** An annotation is also how the implicit conversion of a tensor to a number is written. */
    private Object converted(String type, Object value) {
        if (!(value instanceof Handle)) {
            return value;
        }
        return switch (type) {
            case "int" -> Values.number(context, value).to(I64);
            case "float" -> Values.number(context, value).to(F64);
            case "number", "Scalar" -> Values.number(context, value);
            default -> value;
        };
    }

    private boolean isInstance(Object value, Expression type) {
        if (type instanceof Expression.TupleOf(var types)) {
            return types.stream().anyMatch(one -> isInstance(value, one));
        }
        String name = type.path();
        List<Expression> inner = type.typeArguments();
        if (name.equals("Optional") || name.equals("Union")) {
            return (name.equals("Optional") && Values.isNone(value))
                    || isInstance(value, new Expression.TupleOf(inner));
        }
        return name.equals("Any")
                || switch (value) {
                    case Handle _ -> name.equals("Tensor");
                    case Expr number ->
                        name.equals(
                                number.type() == Scalar.BOOL
                                        ? "bool"
                                        : number.type().isFloat() ? "float" : "int");
                    case String _, Text _ -> name.equals("str");
                    case Items list ->
                        name.equals("list")
                                || (name.equals("List")
                                        && (list.isKnown()
                                                ? list.items().stream()
                                                        .allMatch(item -> isInstance(item, inner.getFirst()))
                                                : inner.getFirst().path().equals("Tensor")));
                    case Tuple tuple ->
                        TUPLES.contains(name)
                                && (inner.isEmpty()
                                        || (inner.size() == tuple.items().size()
                                                && !Indices.zip(tuple.items(), inner, this::isInstance)
                                                        .contains(false)));
                    case Dict _ -> name.equals("Dict") || name.equals("dict");
                    case Instance object -> name.equals(object.className());
                    default -> Values.isNone(value) ? name.startsWith("None") : name.equals("Device");
                };
    }
}
