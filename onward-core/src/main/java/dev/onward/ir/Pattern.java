package dev.onward.ir;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A computation that a back end may have a tuned kernel for. The map that carries it is its definition. */
public sealed interface Pattern {
    /** The output axis that tuned kernels hold contiguous, and along which a bias runs. */
    default int channelAxis(int rank) {
        return this instanceof MatMul ? rank - 1 : 1;
    }

    /** Input [N, C, spatial...], weights [O, C / groups, window...], bias [O]. */
    record Conv(Val input, Val weights, @Nullable Val bias, Window window, int groups) implements Pattern {}

    /** Left [batch..., M, K] times right, which is [K, N] or [batch..., K, N] with the same batch; bias [N]. */
    record MatMul(Val left, Val right, @Nullable Val bias) implements Pattern {}

    /** Input [N, C, spatial...]. NaN wins, and a window wholly outside the input gives minus infinity. */
    record MaxPool(Val input, Window window) implements Pattern {}

    record Concat(List<Val> parts, int axis) implements Pattern {}
}
