package dev.onward.cuda.matrix;

import dev.onward.ir.Dim;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Indices;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A convolution or a matrix product, in the terms that both templates use.
 *
 * @param window the axes of a convolution, and none for a matrix product
 */
record Product(Val left, Val right, @Nullable Val bias, List<Window.Axis> window, int groups, Val output) {
    /** The product that a pattern is, if the templates can run it. */
    static @Nullable Product of(Pattern pattern, Val output) {
        Product product = switch (pattern) {
            case Pattern.MatMul(Val left, Val right, Val bias, var _) ->
                new Product(left, right, bias, List.of(), 1, output);
            case Pattern.Conv(Val input, Val weights, Val bias, Window window, int groups, var _)
            when weights.isConstant() && window.rank() >= 1 && window.rank() <= 3 ->
                new Product(input, weights, bias, window.axes(), groups, output);
            default -> null;
        };
        boolean runnable = product != null
                && (product.bias == null || product.bias.isConstant())
                && !product.right.count().is(0);
        return runnable ? product : null;
    }

    boolean isConvolution() {
        return !window.isEmpty();
    }

    /** Whether the right operand is one constant matrix, which is packed once. */
    boolean hasWeights() {
        return right.isConstant() && (isConvolution() || right.rank() == 2);
    }

    /** Whether the weights are finite even as tf32 numbers. */
    boolean hasFiniteWeights() {
        for (float weight : right.tensor().toFloatArray()) {
            if (!Float.isFinite(Weights.toTf32(weight))) {
                return false;
            }
        }
        return true;
    }

    int channelAxis() {
        return isConvolution() ? 1 : output.rank() - 1;
    }

    /** Whether each output pixel reads just the input pixel in its own place. */
    boolean isPointwise() {
        return window.stream()
                .allMatch(axis -> axis.size() == 1
                        && axis.stride() == 1
                        && axis.before().is(0)
                        && axis.after().is(0));
    }

    /** The window, after axes of length 1 that bring it to a rank. */
    List<Window.Axis> window(int rank) {
        return Indices.toRank(window, rank, Window.Axis.of(1, 1, 0));
    }

    /** The spatial sizes of an image's shape, after sizes of 1 that bring them to a rank. */
    List<Dim> spatial(List<Dim> shape, int rank) {
        return Indices.toRank(Indices.from(shape, shape.size() - window.size()), rank, Dim.ONE);
    }

    /** The output's pixels, or the rows of all its matrices. */
    Dim rows() {
        return Dim.product(Indices.without(output.shape(), channelAxis()));
    }

    /** Empty if there is no bias. */
    float[] biasValues() {
        return bias == null ? new float[0] : bias.tensor().toFloatArray();
    }

    int taps() {
        return window.stream().mapToInt(Window.Axis::size).reduce(1, Math::multiplyExact);
    }

    /** The input channels that each column of constant weights reads. */
    int channels() {
        return (int) right.dim(isConvolution() ? 1 : 0).value();
    }

    /** The columns of constant weights, in all groups together. */
    int columns() {
        return (int) right.dim(isConvolution() ? 0 : 1).value();
    }
}
