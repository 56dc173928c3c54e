package dev.onward.formats.onnx;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Extents;
import dev.onward.ops.TransposedConvolutions;
import dev.onward.ops.Windows;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;

/** Reads the attributes that convolutions and pools share. */
final class WindowAttributes {
    private WindowAttributes() {}

    /** The window of a convolution, whose size may be left to the weights. */
    static Window ofFilter(NodeContext n, Val x, Val weights) {
        return window(n, x, filterSize(n, weights), Windows::paddingToKeepSize);
    }

    /** The window of a pool, without any rounding up. */
    static Window ofPool(NodeContext n, Val x) {
        return window(n, x, n.integers("kernel_shape"), Windows::paddingToKeepSize);
    }

    /** Automatic padding fixes the output's size, so rounding applies only without it. */
    static boolean roundsUp(NodeContext n) {
        return n.flag("ceil_mode", false) && autoPad(n).equals("NOTSET");
    }

    /** The window of a transposed convolution, whose padding is what is cut from the ends of the output. */
    static Window ofTransposedFilter(NodeContext n, Val x, Val weights) {
        long[] sizes = filterSize(n, weights);
        long[] extra = n.integers("output_padding", sizes.length, 0);
        long[] shape = n.has("output_shape") ? n.integers("output_shape") : new long[0];
        // Some exporters put the batch and the channels in front.
        int leading = shape.length - sizes.length;
        if (shape.length > 0 && leading != 0 && leading != 2) {
            throw new OnwardException(
                    "expected " + sizes.length + " sizes in 'output_shape', but found " + shape.length);
        }
        List<Window.Axis> axes = new ArrayList<>();
        for (Window.Axis axis : window(n, x, sizes, (_, _) -> Dim.ZERO).axes()) {
            int i = axes.size();
            Dim more = Extents.size(n.g(), Dim.of(extra[i]));
            Window.Axis cut = axis;
            if (shape.length > 0 || autoPad(n).startsWith("SAME")) {
                Dim input = x.dim(2 + i);
                Dim wanted = shape.length > 0 ? Dim.of(shape[leading + i]) : input.times(axis.stride());
                Dim full = TransposedConvolutions.outputSize(Windows.padded(axis, Dim.ZERO, Dim.ZERO), input)
                        .plus(more);
                Dim total = Extents.offset(n.g(), full.minus(wanted));
                Dim before = leadingPart(n, total.max(0));
                cut = Windows.padded(axis, before, total.minus(before));
            }
            axes.add(Windows.padded(cut, cut.before(), cut.after().minus(more)));
        }
        return new Window(axes);
    }

    private static long[] filterSize(NodeContext n, Val weights) {
        if (n.has("kernel_shape")) {
            return n.integers("kernel_shape");
        }
        List<Expr> sizes = weights.shape().stream()
                .skip(2)
                .map(size -> size.to(Scalar.I64))
                .toList();
        return n.g().fixed(sizes).stream().mapToLong(Expr::bits).toArray();
    }

    private static String autoPad(NodeContext n) {
        return n.string("auto_pad", "").isEmpty()
                ? "NOTSET"
                : n.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
    }

    private static Window window(NodeContext n, Val x, long[] sizes, BiFunction<Window.Axis, Dim, Dim> automatic) {
        int rank = sizes.length;
        if (rank == 0 || x.rank() != rank + 2) {
            throw new OnwardException("a window of " + Arrays.toString(sizes) + " does not suit an input " + x);
        }
        long[] strides = n.integers("strides", rank, 1);
        long[] dilations = n.integers("dilations", rank, 1);
        long[] pads = autoPad(n).equals("NOTSET") ? n.integers("pads", 2 * rank, 0) : new long[2 * rank];
        List<Window.Axis> axes = new ArrayList<>();
        for (int i = 0; i < rank; i++) {
            Window.Axis axis = new Window.Axis(
                    Math.toIntExact(sizes[i]),
                    Math.toIntExact(strides[i]),
                    Math.toIntExact(dilations[i]),
                    Extents.size(n.g(), Dim.of(pads[i])),
                    Extents.size(n.g(), Dim.of(pads[rank + i])));
            if (autoPad(n).startsWith("SAME")) {
                Dim total = automatic.apply(axis, x.dim(2 + i));
                axis = Windows.padded(axis, leadingPart(n, total), total.minus(leadingPart(n, total)));
            }
            axes.add(axis);
        }
        return new Window(axes);
    }

    private static Dim leadingPart(NodeContext n, Dim total) {
        return autoPad(n).equals("SAME_UPPER") ? total.floorDiv(2) : total.ceilDiv(2);
    }
}
