package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Applies scalar functions to whole tensors. */
public final class Elementwise {
    private Elementwise() {}

    /** Applies a function to the elements of tensors that broadcast together. */
    public static Val apply(GraphBuilder g, ElementType type, List<Val> inputs, Function<List<Expr>, Expr> function) {
        List<Dim> shape = inputs.stream().map(Val::shape).reduce(List.of(), (a, b) -> Broadcast.shape(g, a, b));
        return g.map(
                type,
                shape,
                index -> function.apply(
                        inputs.stream().map(x -> Broadcast.at(x, index, shape)).toList()));
    }

    public static Val unary(GraphBuilder g, Val x, UnaryOperator<Expr> function) {
        return g.map(x.element(), x.shape(), index -> function.apply(x.at(index)));
    }

    public static Val binary(GraphBuilder g, Val a, Val b, BinaryOperator<Expr> function) {
        return apply(g, commonType(a, b), List.of(a, b), x -> function.apply(x.get(0), x.get(1)));
    }

    public static Val compare(GraphBuilder g, Val a, Val b, BinaryOperator<Expr> relation) {
        commonType(a, b);
        return apply(g, ElementType.BOOL, List.of(a, b), x -> relation.apply(x.get(0), x.get(1)));
    }

    public static Val where(GraphBuilder g, Val condition, Val then, Val otherwise) {
        return apply(
                g,
                commonType(then, otherwise),
                List.of(condition, then, otherwise),
                x -> x.get(0).select(x.get(1), x.get(2)));
    }

    /** The element type of two tensors that have to agree on it. */
    public static ElementType commonType(Val a, Val b) {
        if (a.element() != b.element()) {
            throw new OnwardException("expected inputs of one element type, but found " + a + " and " + b);
        }
        return a.element();
    }

    /** Converts between numeric types. The result is rounded even where it is fused into its consumer. */
    public static Val cast(GraphBuilder g, Val x, ElementType type) {
        if (type == x.element()) {
            return x;
        }
        if (type == ElementType.STRING || x.element() == ElementType.STRING) {
            throw new OnwardException("expected a cast between numeric types, but found " + x + " to " + type);
        }
        return g.map(type, x.shape(), index -> Casts.convert(x.at(index), type));
    }
}
