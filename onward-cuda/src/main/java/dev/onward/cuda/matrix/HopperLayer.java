package dev.onward.cuda.matrix;

import dev.onward.ir.Dim;
import dev.onward.ir.Window;
import dev.onward.ops.Indices;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A product as the Hopper template sees it: a 2-D convolution, of which a matrix product is one row.
 *
 * @param channels the input channels of each group
 * @param columns the output channels, rounded up to the 8 that are stored together
 */
record HopperLayer(int batch, Span down, Span across, int channels, int columns, int groups, boolean plain) {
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

    /** Null for a product that the template cannot run. Free rows of a matrix count as one. */
    static @Nullable HopperLayer of(Product product) {
        List<Dim> input = product.left().shape();
        int groups = product.groups();
        boolean fixed = Indices.join(input, product.output().shape()).stream().allMatch(Dim::isConstant)
                && product.window().stream().allMatch(axis -> axis.before().isConstant());
        if ((groups > 1 && (product.channels() % 16 != 0 || product.columns() / groups % 32 != 0))
                || product.window().size() > 2
                || product.left().count().is(0)
                || (!fixed && product.isConvolution())) {
            return null;
        }
        int columns = Math.ceilDiv(product.columns(), 8) * 8;
        if (product.isPointwise()) {
            Span one = new Span(1, 1, 1, 1, 1, 0);
            return new HopperLayer(1, one, one, product.channels(), columns, groups, true)
                    .withRows(product.rows().isConstant() ? product.rows().value() : 1);
        }
        Span down = span(product, 0);
        Span across = span(product, 1);
        return down.isMappable() && across.isMappable()
                ? new HopperLayer(
                        (int) input.getFirst().value(), down, across, product.channels(), columns, groups, false)
                : null;
    }

    /** This as a plain matrix of so many rows. */
    HopperLayer withRows(long rows) {
        return new HopperLayer(
                1,
                new Span(1, 1, 1, 1, 1, 0),
                new Span((int) rows, (int) rows, 1, 1, 1, 0),
                channels,
                columns,
                groups,
                true);
    }

    HopperLayer withColumns(int count) {
        return new HopperLayer(batch, down, across, channels, count, groups, plain);
    }

    /** Whether each output reads one pixel of the input, with any stride. */
    boolean isUnpaddedPoint() {
        return taps() == 1 && down.padding == 0 && across.padding == 0;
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

    /** The channels of one step: the most that do not pad the input by much, nor reach into another group. */
    int blockDepth() {
        for (int depth = 64; depth > 16; depth /= 2) {
            if (Math.ceilDiv(channels, depth) * depth <= (groups == 1 ? 1.2 : 1) * Math.ceilDiv(channels, 16) * 16) {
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
