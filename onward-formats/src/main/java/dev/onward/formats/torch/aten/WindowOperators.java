package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.I64;

import dev.onward.formats.torch.values.Special;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.AdaptivePools;
import dev.onward.ops.Columns;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Indices;
import dev.onward.ops.Pools;
import dev.onward.ops.Reshapes;
import dev.onward.ops.TransposedConvolutions;
import dev.onward.ops.Windows;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Convolution and pooling. An input may lack its batch axis. */
final class WindowOperators {
    private WindowOperators() {}

    static void register(Table t) {
        t.add(
                "conv1d conv2d conv3d _convolution_mode",
                "input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1",
                c -> conv(c, 6));
        t.add(
                "convolution _convolution",
                "input, weight, bias, stride, padding, dilation, transposed, output_padding, groups, *tuning",
                c -> c.flag(6) ? transposed(c, 5, 7, 8) : conv(c, 8));
        t.add(
                "conv_transpose1d conv_transpose2d conv_transpose3d",
                "input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1",
                c -> transposed(c, 7, 5, 6));
        for (int count = 1; count <= 3; count++) {
            int rank = count;
            String max = "self, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False";
            t.add("max_pool" + rank + "d", max, c -> batched(c, rank, x -> Pools.max(c.g(), x, maxWindow(c, rank))));
            t.add(
                    "max_pool" + rank + "d_with_indices",
                    max,
                    c -> Tuple.of(List.of(
                            batched(c, rank, x -> Pools.max(c.g(), x, maxWindow(c, rank))),
                            batched(
                                    c,
                                    rank,
                                    x -> Pools.argMax(
                                            c.g(),
                                            x,
                                            maxWindow(c, rank),
                                            at -> Axes.flatten(Indices.from(at, 2), Indices.from(x.shape(), 2)))))));
            t.add(
                    "avg_pool" + rank + "d",
                    "self, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True, divisor_override=None",
                    c -> {
                        c.refuseIf(c.has(6), "divisor_override");
                        return batched(
                                c,
                                rank,
                                x -> Pools.average(c.g(), x, poolWindow(c, rank, ones(rank)), c.flag(4), c.flag(5)));
                    });
            t.add(
                    "adaptive_avg_pool" + rank + "d _adaptive_avg_pool" + rank + "d",
                    "self, output_size",
                    c -> AdaptivePools.average(c.g(), c.self(), outputSizes(c, rank)));
            t.add(
                    "adaptive_max_pool" + rank + "d",
                    "self, output_size",
                    c -> Tuple.of(
                            List.of(AdaptivePools.max(c.g(), c.self(), outputSizes(c, rank)), Special.UNINITIALISED)));
        }
        t.add("im2col", "self, kernel_size, dilation, padding, stride", WindowOperators::toColumns);
        t.add(
                "col2im",
                "self, output_size, kernel_size, dilation, padding, stride",
                c -> Columns.toImage(
                        c.g(),
                        c.self(),
                        c.sizes(1),
                        window(c.perAxis(2, 2), c.perAxis(5, 2), c.perAxis(4, 2), c.perAxis(3, 2))));
    }

    private static int[] ones(int rank) {
        return IntStream.range(0, rank).map(_ -> 1).toArray();
    }

    private static List<Dim> outputSizes(Call c, int rank) {
        return c.sizes(1).size() == 1 ? Collections.nCopies(rank, c.sizes(1).getFirst()) : c.sizes(1);
    }

    private static Val batched(Call c, int rank, UnaryOperator<Val> function) {
        List<Integer> added = c.self().rank() == rank + 1 ? List.of(0) : List.of();
        return Reshapes.squeeze(c.g(), function.apply(Reshapes.unsqueeze(c.g(), c.self(), added)), added);
    }

    static Window window(int[] sizes, int[] strides, int[] padding, int[] dilations) {
        return new Window(IntStream.range(0, sizes.length)
                .mapToObj(i ->
                        new Window.Axis(sizes[i], strides[i], dilations[i], Dim.of(padding[i]), Dim.of(padding[i])))
                .toList());
    }

    static int[] filterSizes(Call c, Val weights) {
        return weights.shape().stream()
                .skip(2)
                .mapToInt(size -> Math.toIntExact(c.context().pin(size.to(I64))))
                .toArray();
    }

    private static Window poolWindow(Call c, int rank, int[] dilations) {
        return window(
                c.perAxis(1, rank), c.perAxis(c.numbers(2).isEmpty() ? 1 : 2, rank), c.perAxis(3, rank), dilations);
    }

    private static Window maxWindow(Call c, int rank) {
        Window window = poolWindow(c, rank, c.perAxis(4, rank));
        return c.flag(5) ? Windows.roundingUp(window) : window;
    }

    private static Window convWindow(Call c, int dilationAt) {
        int[] sizes = filterSizes(c, c.tensor(1));
        int rank = sizes.length;
        Window window = window(
                sizes,
                c.perAxis(3, rank),
                c.get(4) instanceof String ? new int[rank] : c.perAxis(4, rank),
                c.perAxis(dilationAt, rank));
        return !c.get(4).equals("same")
                ? window
                : new Window(window.axes().stream()
                        .map(axis -> padded(axis, Dim.of((axis.span() - 1) / 2), Dim.of(axis.span() / 2)))
                        .toList());
    }

    private static Window.Axis padded(Window.Axis axis, Dim before, Dim after) {
        return new Window.Axis(axis.size(), axis.stride(), axis.dilation(), before, after);
    }

    private static @Nullable Val bias(Call c) {
        return c.has(2) ? LinearOperators.like(c, 2) : null;
    }

    private static Val conv(Call c, int groupsAt) {
        Window window = convWindow(c, 5);
        return batched(
                c,
                window.rank(),
                x -> Convolutions.conv(c.g(), x, LinearOperators.like(c, 1), bias(c), window, c.small(groupsAt)));
    }

    private static Val transposed(Call c, int dilationAt, int extraAt, int groupsAt) {
        Window plain = convWindow(c, dilationAt);
        int[] extra = c.perAxis(extraAt, plain.rank());
        Window window = new Window(IntStream.range(0, plain.rank())
                .mapToObj(i -> padded(
                        plain.axis(i),
                        plain.axis(i).before(),
                        plain.axis(i).after().minus(extra[i])))
                .toList());
        return batched(
                c,
                window.rank(),
                x -> TransposedConvolutions.apply(
                        c.g(), x, LinearOperators.like(c, 1), bias(c), window, c.small(groupsAt)));
    }

    private static Val toColumns(Call c) {
        Window window = window(c.perAxis(1, 2), c.perAxis(4, 2), c.perAxis(3, 2), c.perAxis(2, 2));
        return batched(c, 2, x -> {
            List<Dim> rows = Indices.inserted(window.sizes(), 0, x.dim(1));
            List<Dim> places = Indices.from(Windows.outputShape(c.g(), x, x.dim(1), window), 2);
            return c.g().map(x.element(), List.of(x.dim(0), Dim.product(rows), Dim.product(places)), index -> {
                List<Dim> row = Axes.unflatten(index.get(1), rows);
                List<Dim> place = Indices.join(index.subList(0, 2), Axes.unflatten(index.get(2), places));
                return Windows.tap(x, window, place, row.getFirst(), Indices.from(row, 1), Expr.of(x.scalar(), 0));
            });
        });
    }
}
