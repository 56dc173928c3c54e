package dev.onward.ir;

import java.util.List;

/**
 * A float function applied to each element of a pattern's result. Its parameters are that element, then the element at
 * the same index of each of {@code others}, then the channel's element of each of {@code perChannel}.
 *
 * @param others tensors of the result's shape
 * @param perChannel float32 constants with one element for each channel
 */
public record Pointwise(List<Symbol> parameters, Expr result, List<Val> others, List<Val> perChannel) {
    public static Pointwise identity() {
        Symbol element = Symbol.variable();
        return new Pointwise(List.of(element), Expr.variable(Scalar.F32, element), List.of(), List.of());
    }

    public boolean isIdentity() {
        return result.equals(Expr.variable(Scalar.F32, parameters.getFirst()));
    }
}
