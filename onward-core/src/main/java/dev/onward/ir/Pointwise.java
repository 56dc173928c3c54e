package dev.onward.ir;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A float function applied to each element of a pattern's result. Its parameters are that element, then the element at
 * the same index of each of {@code others}, then the channel's element of each of {@code perChannel}, and last, if
 * there are {@code rowSums}, the total of the row's first and of its second sums.
 *
 * @param others tensors of the result's shape
 * @param perChannel float32 constants with one element for each channel
 * @param rowSums the second output of another kernel: for each row of its result, pairs of floats that add up to the
 *     sum of the row and the sum of its squares
 */
public record Pointwise(
        List<Symbol> parameters,
        Expr result,
        List<Val> others,
        List<Val> perChannel,
        @Nullable Val rowSums) {
    /** A row has one pair of sums for this many columns. */
    public static final int SUMMED_COLUMNS = 32;

    public Pointwise(List<Symbol> parameters, Expr result, List<Val> others, List<Val> perChannel) {
        this(parameters, result, others, perChannel, null);
    }

    public static Pointwise identity() {
        Symbol element = Symbol.variable();
        return new Pointwise(List.of(element), Expr.variable(Scalar.F32, element), List.of(), List.of());
    }

    public boolean isIdentity() {
        return result.equals(Expr.variable(Scalar.F32, parameters.getFirst()));
    }
}
