package dev.onward.ir;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A computation that a back end may have a tuned kernel for. The map that carries it is its definition. */
public sealed interface Pattern {
    /** The output axis that tuned kernels hold contiguous, and along which a bias runs. */
    default int channelAxis(int rank) {
        return this instanceof Conv || this instanceof MaxPool ? 1 : rank - 1;
    }

    /**
     * Whether the operands are whole numbers whose sums have to be exact, as they are in float32 in any order. That
     * rules out a reduced precision, and any transform that rounds.
     */
    default boolean exact() {
        return false;
    }

    /** This pattern, as one that is {@link #exact}. */
    default Pattern exactly() {
        return switch (this) {
            case Conv conv -> new Conv(conv.input, conv.weights, conv.bias, conv.window, conv.groups, true);
            case MatMul product -> new MatMul(product.left, product.right, product.bias, true);
            default -> this;
        };
    }

    /** Input [N, C, spatial...], weights [O, C / groups, window...], bias [O]. */
    record Conv(Val input, Val weights, @Nullable Val bias, Window window, int groups, boolean exact)
            implements Pattern {
        public Conv(Val input, Val weights, @Nullable Val bias, Window window, int groups) {
            this(input, weights, bias, window, groups, false);
        }
    }

    /** Left [batch..., M, K] times right, which is [K, N] or [batch..., K, N] with the same batch; bias [N]. */
    record MatMul(Val left, Val right, @Nullable Val bias, boolean exact) implements Pattern {
        public MatMul(Val left, Val right, @Nullable Val bias) {
            this(left, right, bias, false);
        }

        /** Whether the right operand is one constant matrix, and any bias is constant too. */
        public boolean isLayer() {
            return right.isConstant() && right.rank() == 2 && (bias == null || bias.isConstant());
        }
    }

    /** Input [N, C, spatial...]. NaN wins, and a window wholly outside the input gives minus infinity. */
    record MaxPool(Val input, Window window) implements Pattern {}

    /** A softmax along the last axis. */
    record Softmax(Val input) implements Pattern {}

    /**
     * The softmax of the products of queries [B, H, Q, D] and keys [B, H, K, D], times values [B, H, K, V]. The result
     * is [B, Q, H, V], the order in which networks go on to use it.
     *
     * @param scores applied to each product first; its other tensors are float32 [B, H, Q, K]
     * @param zeroForNaN whether a query whose softmax is undefined, as when every key is hidden, yields 0
     */
    record Attention(Val queries, Val keys, Val values, Pointwise scores, boolean zeroForNaN) implements Pattern {}

    /** A small map that is never inlined, since its readers would then walk their tensors in a worse order. */
    record Stored() implements Pattern {}

    record Concat(List<Val> parts, int axis) implements Pattern {}
}
