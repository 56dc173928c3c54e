package dev.onward.formats.torch.syntax;

import dev.onward.ops.Indices;
import java.util.List;
import java.util.Map;

/** An expression, or a type, which is written as one. Saved code spells every operator as a call. */
public sealed interface Expression {
    record Name(String name) implements Expression {}

    /** A string, a number, a boolean, or anything else that a pickle can hold. */
    record Constant(Object value) implements Expression {}

    record Attribute(Expression owner, String name) implements Expression {}

    record Subscript(Expression owner, List<Expression> indices) implements Expression {}

    record Call(Expression function, List<Expression> arguments, Map<String, Expression> keywords)
            implements Expression {}

    record TupleOf(List<Expression> items) implements Expression {}

    record ListOf(List<Expression> items) implements Expression {}

    record DictOf(List<Expression> keys, List<Expression> values) implements Expression {}

    /** A call of {@code torch.operator}. */
    static Call call(String operator, List<Expression> arguments) {
        return new Call(new Attribute(new Name("torch"), operator), arguments, Map.of());
    }

    /** The expressions that this is made of. */
    default List<Expression> parts() {
        return switch (this) {
            case Name _, Constant _ -> List.of();
            case Attribute attribute -> List.of(attribute.owner);
            case Subscript(Expression owner, var indices) -> Indices.inserted(indices, 0, owner);
            case TupleOf(var items) -> items;
            case ListOf(var items) -> items;
            case DictOf(var keys, var values) -> Indices.join(keys, values);
            case Call(Expression function, var arguments, var keywords) ->
                Indices.join(Indices.inserted(arguments, 0, function), List.copyOf(keywords.values()));
        };
    }

    /** The dotted name of this, such as {@code List} for {@code List[int]}, or else an empty string. */
    default String path() {
        return switch (this) {
            case Name(String name) -> name;
            case Attribute(Expression owner, String name) -> owner.path() + "." + name;
            case Subscript subscript -> subscript.owner.path();
            default -> "";
        };
    }

    /** The arguments of a type, such as {@code int} for {@code List[int]}. */
    default List<Expression> typeArguments() {
        return this instanceof Subscript subscript && !subscript.indices.equals(List.of(new TupleOf(List.of())))
                ? subscript.indices
                : List.of();
    }
}
