package dev.onward.ops;

import dev.onward.OnwardException;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Operators that lay the taps of a sliding window out as channels, or back. */
public final class Columns {
    /**
     * How far each tap moves, in groups of input channels.
     *
     * @param offsets [N, groups * taps * axes, output...]
     * @param mask a factor for each sample, [N, groups * taps, output...]
     */
    public record Deformation(Val offsets, @Nullable Val mask, int groups) {}

    private Columns() {}

    /** A convolution whose taps are moved and read by linear interpolation. */
    public static Val deformedConv(
            GraphBuilder g, Val x, Val weights, @Nullable Val bias, Window window, int groups, Deformation by) {
        Operands.requireRank("weights", weights, window.rank() + 2);
        Elementwise.commonType(x, by.offsets);
        Dim taps = Dim.product(window.sizes());
        List<Dim> shape = Windows.outputShape(g, x, x.dim(1).times(taps), window);
        Dim perGroup = Operands.share(g, "the channels", x.dim(1), Dim.of(by.groups));
        Operands.requireShape(
                g, "weights", weights, Indices.join(weights.shape().subList(0, 2), window.sizes()));
        Operands.requireShape(
                g,
                "offsets",
                by.offsets,
                Indices.with(shape, 1, taps.times(by.groups).times(window.rank())));
        Operands.requireShape(g, "a mask", by.mask, Indices.with(shape, 1, taps.times(by.groups)));
        Val columns = g.map(x.element(), shape, index -> {
            Dim channel = index.get(1).floorDiv(taps);
            Dim tap = index.get(1).mod(taps);
            Dim moved = channel.floorDiv(perGroup).times(taps).plus(tap);
            List<Expr> point = new ArrayList<>();
            for (Dim source : window.source(Indices.from(index, 2), Axes.unflatten(tap, window.sizes()))) {
                Expr offset = by.offsets.at(
                        Indices.with(index, 1, moved.times(window.rank()).plus(point.size())));
                point.add(source.to(x.scalar()).add(offset));
            }
            Expr value = Sampler.BILINEAR.at(x, List.of(index.getFirst(), channel), point);
            return by.mask == null ? value : value.mul(by.mask.at(Indices.with(index, 1, moved)));
        });
        Window single = new Window(Collections.nCopies(window.rank(), Window.Axis.of(1, 1, 0)));
        Val flat = Shapes.reshape(
                g, weights, Indices.join(List.of(weights.dim(0), weights.dim(1).times(taps)), single.sizes()));
        return Convolutions.conv(g, columns, flat, bias, single, groups);
    }

    /** Sums columns [N, C * taps, positions] into the image [N, C, image...] that a window would cut them from. */
    public static Val toImage(GraphBuilder g, Val columns, List<Dim> image, Window window) {
        Operands.requireRank("columns", columns, 3);
        if (image.size() != window.rank()) {
            throw new OnwardException("expected an image of " + window.rank() + " axes, but found " + image);
        }
        Dim taps = Dim.product(window.sizes());
        Dim channels = Operands.share(g, "the channels", columns.dim(1), taps);
        List<Dim> positions = IntStream.range(0, window.rank())
                .mapToObj(axis -> window.axis(axis).outputSize(image.get(axis)).max(0))
                .toList();
        Operands.requireShape(g, "columns", columns, columns.dim(0), columns.dim(1), Dim.product(positions));
        Expr zero = Expr.of(columns.scalar(), 0);
        return g.map(
                columns.element(),
                Indices.join(List.of(columns.dim(0), channels), image),
                index -> Fold.sum(zero.type(), window.sizes(), tap -> {
                    Expr covered = Expr.TRUE;
                    List<Dim> position = new ArrayList<>();
                    for (int axis = 0; axis < window.rank(); axis++) {
                        Window.Axis along = window.axis(axis);
                        Dim distance = index.get(axis + 2).minus(along.source(Dim.ZERO, tap.get(axis)));
                        position.add(distance.floorDiv(along.stride()));
                        covered = covered.and(distance.mod(along.stride()).eq(Dim.ZERO));
                    }
                    Dim row = index.get(1).times(taps).plus(Axes.flatten(tap, window.sizes()));
                    return Expr.when(
                            covered.and(Indices.inside(position, positions)),
                            () -> columns.at(index.getFirst(), row, Axes.flatten(position, positions)),
                            () -> zero);
                }));
    }
}
