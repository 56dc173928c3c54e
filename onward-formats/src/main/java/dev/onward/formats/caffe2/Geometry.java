package dev.onward.formats.caffe2;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.Windows;
import java.util.Arrays;
import java.util.stream.Stream;

/** Reads a window from any of its three spellings, such as {@code kernel}, {@code kernel_h} and {@code kernels}. */
final class Geometry {
    private static final int EXPLICIT = 0;
    private static final int VALID = 1;
    private static final int SAME = 2;
    private static final int CAFFE = 3;

    private Geometry() {}

    static long[] perAxis(Call n, String name, int rank, long absent) {
        if (n.has(name + "_h") && !n.has(name)) {
            return new long[] {n.integer(name + "_h"), n.integer(name + "_w")};
        }
        return n.integers(n.has(name) ? name : name + "s", rank, absent);
    }

    /** Those before each axis, and then those after. */
    static long[] pads(Call n, int rank) {
        if (n.has("pad_t") && !n.has("pad")) {
            return Stream.of("t", "l", "b", "r")
                    .mapToLong(side -> n.integer("pad_" + side))
                    .toArray();
        }
        return n.integers(n.has("pad") ? "pad" : "pads", 2 * rank, 0);
    }

    /** The window of a layer whose input [N, C, spatial...] is {@code x}. */
    static Window window(Call n, Val x) {
        Operands.requireRankAtLeast("an input", x, 3);
        int rank = x.rank() - 2;
        long[] pads = pads(n, rank);
        Window given = n.window(
                perAxis(n, "kernel", rank, 0),
                perAxis(n, "stride", rank, 1),
                perAxis(n, "dilation", rank, 1),
                Arrays.copyOf(pads, rank),
                Arrays.copyOfRange(pads, rank, pads.length));
        int rule = n.integer("legacy_pad", EXPLICIT);
        return switch (rule) {
            case EXPLICIT, VALID -> given;
            case SAME -> new Window(Indices.zip(given.axes(), Indices.from(x.shape(), 2), Geometry::keepingSize));
            case CAFFE ->
                Windows.roundingUp(new Window(given.axes().stream()
                        .map(axis -> Windows.padded(axis, axis.before(), axis.before()))
                        .toList()));
            default -> throw new OnwardException("expected a legacy_pad from 0 to 3, but found " + rule);
        };
    }

    private static Window.Axis keepingSize(Window.Axis axis, Dim input) {
        Dim total = Windows.paddingToKeepSize(axis, input);
        return Windows.padded(axis, total.floorDiv(2), total.ceilDiv(2));
    }

    /** The window of a transposed convolution, whose padding is what is cut from the ends of the output. */
    static Window transposed(Call n, Val x) {
        n.refuse("legacy_pad");
        Window window = window(n, x);
        return new Window(Indices.zip(
                window.axes(),
                Dim.list(perAxis(n, "adj", window.rank(), 0)),
                (axis, extra) ->
                        Windows.padded(axis, axis.before(), axis.after().minus(extra))));
    }
}
