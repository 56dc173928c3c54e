package dev.onward.ops;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import java.util.ArrayList;
import java.util.List;

/** What convolution and pooling share: sliding a window over an input [N, C, spatial...]. */
public final class Windows {
    private Windows() {}

    /** The output's shape, with a check that the padded input is no smaller than the window. */
    public static List<Dim> outputShape(GraphBuilder g, Val x, Dim channels, Window window) {
        if (x.rank() != window.rank() + 2) {
            throw new OnwardException("expected an input of rank " + (window.rank() + 2) + ", but found " + x);
        }
        List<Dim> shape = new ArrayList<>(List.of(x.dim(0), channels));
        Expr fits = Expr.TRUE;
        for (Window.Axis axis : window.axes()) {
            Dim size = axis.outputSize(x.dim(shape.size()));
            Dim padding = axis.before().max(0).plus(axis.after().max(0));
            Dim padded = x.dim(shape.size()).plus(padding);
            g.check(padded.le(Dim.of(Sizes.LIMIT)), "a padded size of %s is past the limit", padded);
            fits = fits.and(size.ge(Dim.ZERO));
            shape.add(size);
        }
        g.check(fits, "expected an input no smaller than the window %s, but found %s", window.sizes(), x.shape());
        return shape;
    }

    /** The input under one tap of the window at an output index, or {@code outside} in the padding. */
    public static Expr tap(Val x, Window window, List<Dim> index, Dim channel, List<Dim> tap, Expr outside) {
        List<Dim> source = window.source(Indices.from(index, 2), tap);
        return Expr.when(
                Indices.inside(source, Indices.from(x.shape(), 2)),
                () -> x.at(Indices.join(List.of(index.getFirst(), channel), source)),
                () -> outside);
    }

    /** The window that also covers what is left over at the end, unless that position would start in the padding. */
    public static Window roundingUp(Window window) {
        return new Window(window.axes().stream()
                .map(axis -> new Window.Axis(
                        axis.size(),
                        axis.stride(),
                        axis.dilation(),
                        axis.before(),
                        axis.after()
                                .plus(axis.stride() - 1)
                                .min(axis.span() - 1)
                                .max(axis.after())))
                .toList());
    }

    /** The padding of both ends together with which an input is only divided by the stride. */
    public static Dim paddingToKeepSize(Window.Axis axis, Dim input) {
        return Dim.of(axis.span() - 1).minus(input.minus(1).mod(axis.stride())).max(0);
    }

    public static Window.Axis padded(Window.Axis axis, Dim before, Dim after) {
        return new Window.Axis(axis.size(), axis.stride(), axis.dilation(), before, after);
    }
}
