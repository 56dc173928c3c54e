package dev.onward.cuda.matrix;

import dev.onward.ir.Dim;
import dev.onward.ir.Window;
import dev.onward.ops.Indices;
import org.jspecify.annotations.Nullable;

/**
 * A product as the Hopper template sees it: a 2-D convolution, of which a matrix product is one row.
 *
 * @param channels the input channels of each group
 * @param columns the output channels, rounded up to the 16 bytes that are stored together
 */
record HopperLayer(
        int batch, Span down, Span across, int channels, int columns, int groups, boolean plain, Format format) {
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

    /** Null for a product that the template cannot run. Free rows of a matrix count as one, and so do free images. */
    static @Nullable HopperLayer of(Product product, Format format) {
        int groups = product.groups();
        boolean fixed = !product.isConvolution()
                || (Indices.join(
                                        Indices.from(product.left().shape(), 1),
                                        Indices.from(product.output().shape(), 1))
                                .stream()
                                .allMatch(Dim::isConstant)
                        && product.window().stream()
                                .allMatch(axis -> axis.before().isConstant()));
        if ((groups > 1 && (product.channels() % 16 != 0 || product.columns() / groups % 32 != 0))
                || product.window().size() > 2
                || product.left().count().is(0)
                || !fixed) {
            return null;
        }
        int columns = Math.ceilDiv(product.columns(), format.width()) * format.width();
        if (product.isPointwise()) {
            Span one = new Span(1, 1, 1, 1, 1, 0);
            return new HopperLayer(1, one, one, product.channels(), columns, groups, true, format)
                    .withRows(count(product).isConstant() ? count(product).value() : 1);
        }
        Span down = span(product, 0);
        Span across = span(product, 1);
        return down.isMappable() && across.isMappable()
                ? new HopperLayer(
                        count(product).isConstant() ? (int) count(product).value() : 1,
                        down,
                        across,
                        product.channels(),
                        columns,
                        groups,
                        false,
                        format)
                : null;
    }

    /** The size that a launch takes as an argument: the rows of a plain matrix, or else the images. */
    static Dim count(Product product) {
        return product.isPointwise() ? product.rows() : product.output().dim(0);
    }

    HopperLayer withCount(long count) {
        return plain
                ? withRows(count)
                : new HopperLayer((int) count, down, across, channels, columns, groups, false, format);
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
                true,
                format);
    }

    HopperLayer withColumns(int count) {
        return new HopperLayer(batch, down, across, channels, count, groups, plain, format);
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
        int least = 2 * format.width();
        for (int depth = 4 * least; depth > least; depth /= 2) {
            if (Math.ceilDiv(channels, depth) * depth
                    <= (groups == 1 ? 1.2 : 1) * Math.ceilDiv(channels, least) * least) {
                return depth;
            }
        }
        return least;
    }

    /** The bytes of a step in each row. */
    int stepBytes() {
        return blockDepth() * elementBytes();
    }

    int elementBytes() {
        return format.storage().bytes();
    }

    /** Whether fp32 is multiplied as three products of tf32. */
    boolean isTriple() {
        return format == Format.FP32;
    }

    /** The parts that each weight is stored in. */
    int planes() {
        return isTriple() ? 2 : 1;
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

    /** Tuned tiles are saved under this name, which the two 16-bit formats share. */
    @Override
    public String toString() {
        return "HopperLayer[batch=" + batch + ", down=" + down + ", across=" + across + ", channels=" + channels
                + ", columns=" + columns + ", groups=" + groups + ", plain=" + plain
                + (format.isNarrow() ? "" : ", format=" + format) + "]";
    }
}
