package dev.onward.cuda.matrix;

import dev.onward.ir.Dim;
import dev.onward.ir.Window;
import dev.onward.ops.Indices;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A product of fixed size as the Hopper template sees it: a 2-D convolution, of which a matrix product is one row.
 *
 * @param channels the input channels
 * @param columns the output channels, rounded up to the 8 that are stored together
 */
record HopperLayer(int batch, Span down, Span across, int channels, int columns, boolean plain) {
    /** The limits of a tensor map for a 2-D image. */
    private static final int LARGEST_CORNER = 127;

    private static final int LARGEST_STRIDE = 8;

    /** One spatial axis. */
    record Span(int input, int output, int size, int stride, int dilation, int padding) {
        /** How far the last window's first tap lies from the input's end. */
        int upperCorner() {
            return (output - 1) * stride - padding - input + 1;
        }

        int reach() {
            return (size - 1) * dilation;
        }

        boolean isMappable() {
            return padding >= 0
                    && stride <= LARGEST_STRIDE
                    && Math.max(Math.max(padding, reach()), Math.abs(upperCorner())) <= LARGEST_CORNER;
        }

        /** Whether the padding before one line can also serve as the padding after the line before it. */
        boolean sharesPadding() {
            return stride == 1 && output + reach() <= input + 2 * padding && output <= input + padding;
        }

        int rows(boolean halo) {
            return halo ? input + padding : output;
        }
    }

    static @Nullable HopperLayer of(Product product) {
        List<Dim> input = product.left().shape();
        List<Dim> output = product.output().shape();
        if (product.groups() != 1
                || product.window().size() > 2
                || product.left().count().is(0)
                || !Indices.join(input, output).stream().allMatch(Dim::isConstant)
                || !product.window().stream().allMatch(axis -> axis.before().isConstant())) {
            return null;
        }
        int columns = Math.ceilDiv(product.columns(), 8) * 8;
        if (product.isPointwise()) {
            int rows = (int)
                    Dim.product(Indices.without(output, product.channelAxis())).value();
            return new HopperLayer(
                    1, new Span(1, 1, 1, 1, 1, 0), new Span(rows, rows, 1, 1, 1, 0), product.channels(), columns, true);
        }
        Span down = span(product, 0);
        Span across = span(product, 1);
        return down.isMappable() && across.isMappable()
                ? new HopperLayer((int) input.getFirst().value(), down, across, product.channels(), columns, false)
                : null;
    }

    private static Span span(Product product, int axis) {
        Window.Axis window = product.window(2).get(axis);
        return new Span(
                (int) product.spatial(product.left().shape(), 2).get(axis).value(),
                (int) product.spatial(product.output().shape(), 2).get(axis).value(),
                window.size(),
                window.stride(),
                window.dilation(),
                Math.clamp(window.before().value(), -1, LARGEST_CORNER + 1));
    }

    int taps() {
        return down.size * across.size;
    }

    /** The channels of one step: the most that do not pad the input by much. */
    int blockDepth() {
        for (int depth = 64; depth > 16; depth /= 2) {
            if (Math.ceilDiv(channels, depth) * depth <= 1.2 * Math.ceilDiv(channels, 16) * 16) {
                return depth;
            }
        }
        return 16;
    }

    int channelBlocks() {
        return Math.ceilDiv(channels, blockDepth());
    }

    boolean allowsHalo() {
        return taps() > 1 && down.sharesPadding() && across.sharesPadding();
    }

    /** The rows of the implicit GEMM, which with a halo include padding. */
    long rows(boolean halo) {
        return ((batch - 1L) * down.rows(halo) + down.output - 1) * across.rows(halo) + across.output;
    }

    /** The input rows that a tile loads for each step. */
    long inputRows(int tileRows, boolean halo) {
        return tileRows + (halo ? (long) down.reach() * across.rows(true) + across.reach() : 0);
    }
}
