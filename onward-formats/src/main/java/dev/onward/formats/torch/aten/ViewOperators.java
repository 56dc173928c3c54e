package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.I64;

import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Strides;
import dev.onward.formats.torch.values.Values;
import dev.onward.formats.torch.values.View;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Sizes;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Extents;
import dev.onward.ops.Indices;
import dev.onward.ops.Overwrites;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;

/** The operators whose results share their argument's storage. */
final class ViewOperators {
    private ViewOperators() {}

    static void register(Table t) {
        t.add("view reshape _unsafe_view", "self, size:list", c -> request(c, c.sizes(1)));
        t.add(
                "view_as reshape_as",
                "self, other",
                c -> reshape(c, c.handle(1).type().shape()));
        t.add(
                "flatten",
                "self, start_dim=0, end_dim=-1",
                c -> shape(c).isEmpty()
                        ? reshape(c, Dim.list(1))
                        : reshape(
                                c,
                                spliced(
                                        shape(c),
                                        c.axis(1),
                                        c.axis(2) + 1,
                                        List.of(Dim.product(shape(c).subList(c.axis(1), c.axis(2) + 1))))));
        t.add("unflatten", "self, dim, sizes, names=None", c -> {
            Val axis = Val.of(new Type.Array(c.self().element(), List.of(shape(c).get(c.axis(1)))));
            return reshape(
                    c,
                    spliced(
                            shape(c),
                            c.axis(1),
                            c.axis(1) + 1,
                            Reshapes.toRequest(c.g(), axis, c.sizes(2), false).shape()));
        });
        t.add("unsqueeze", "self, dim", c -> {
            List<Integer> axes = List.of(Val.axis(c.fixed(1), shape(c).size() + 1));
            return view(
                    c,
                    (g, x) -> Reshapes.unsqueeze(g, x, axes),
                    (g, _, part) -> Reshapes.squeeze(g, part, axes),
                    Indices.inserted(strides(c), axes.getFirst(), Dim.ONE));
        });
        t.add("squeeze", "self, dim=None", ViewOperators::squeeze);
        t.add("permute", "self, dims", c -> permute(c, c.axes(1)));
        t.add("transpose swapaxes swapdims", "self, dim0, dim1", c -> swap(c, c.axis(1), c.axis(2)));
        t.add("t", "self", c -> shape(c).size() < 2 ? c.get(0) : swap(c, 0, 1));
        t.add("mT", "self", c -> swap(c, shape(c).size() - 2, shape(c).size() - 1));
        t.add("numpy_T", "self", c -> permute(c, allAxes(c).reversed()));
        t.add("movedim moveaxis", "self, source, destination", c -> {
            List<Integer> order = new ArrayList<>(Indices.without(allAxes(c), c.axes(1)));
            c.axes(2).stream()
                    .sorted()
                    .forEach(to -> order.add(to, c.axes(1).get(c.axes(2).indexOf(to))));
            return permute(c, order);
        });
        t.add("expand broadcast_to", "self, size, implicit=False", c -> expand(c, c.handle(0), c.sizes(1)));
        t.add(
                "expand_as",
                "self, other",
                c -> expand(c, c.handle(0), c.handle(1).type().shape()));
        t.add("broadcast_tensors", "tensors", c -> {
            List<Dim> shape =
                    c.tensors(0).stream().map(Val::shape).reduce(List.of(), (a, b) -> Broadcast.shape(c.g(), a, b));
            return c.items(0).stream()
                    .map(item -> expand(c, Values.handle(item), shape))
                    .toList();
        });
        t.add("select", "self:tensor, dim, index", c -> select(c, c.axis(1), c.size(2)));
        t.add("slice", "self:tensor, dim=0, start=None, end=None, step=1", ViewOperators::slice);
        t.add("narrow", "self, dim, start, length", c -> {
            Dim size = shape(c).get(c.axis(1));
            Dim start = fromStart(c, c.size(2), size);
            Dim length = Extents.size(c.g(), c.size(3));
            c.g().check(
                            start.ge(Dim.ZERO).and(start.plus(length).le(size)),
                            "cannot take %s from %s on an axis of %s",
                            length,
                            start,
                            size);
            return narrow(c, c.axis(1), start, length);
        });
        t.add(
                "unbind",
                "self, dim=0",
                c -> IntStream.range(0, count(c, shape(c).get(c.axis(1))))
                        .mapToObj(i -> select(c, c.axis(1), Dim.of(i)))
                        .toList());
        t.add(
                "split split_with_sizes unsafe_split_with_sizes",
                "self, split_sizes:list, dim=0",
                c -> split(c, c.sizes(1)));
        t.add("split unsafe_split", "self, split_size, dim=0", c -> equalParts(c, Extents.size(c.g(), c.size(1))));
        t.add("chunk unsafe_chunk", "self, chunks, dim=0", c -> {
            c.refuseIf(c.fixed(1) < 1, "no chunks");
            return equalParts(c, shape(c).get(c.axis(2)).ceilDiv(c.fixed(1)));
        });
        t.add("unfold", "self, dimension, size, step", ViewOperators::windows);
        t.add("diagonal", "self, offset=0, dim1=0, dim2=1", ViewOperators::diagonal);
        t.add(
                "diagonal_scatter",
                "self, src, offset=0, dim1=0, dim2=1",
                c -> written(c, copy -> c.invoke("diagonal", copy, c.get(2), c.get(3), c.get(4))));
        t.add(
                "select_scatter",
                "self, src, dim, index",
                c -> written(c, copy -> c.invoke("select", copy, c.get(2), c.get(3))));
        t.add(
                "slice_scatter",
                "self, src, dim=0, start=None, end=None, step=1",
                c -> written(c, copy -> c.invoke("slice", copy, c.get(2), c.get(3), c.get(4), c.get(5))));
    }

    private static Handle written(Call c, Function<Handle, Object> part) {
        Handle copy = c.context().tensor(c.self());
        c.invoke("copy_", part.apply(copy), c.get(1));
        return copy;
    }

    private static List<Dim> shape(Call c) {
        return c.handle(0).type().shape();
    }

    private static List<Dim> strides(Call c) {
        return c.handle(0).strides();
    }

    private static List<Integer> allAxes(Call c) {
        return Indices.range(0, shape(c).size());
    }

    private static List<Dim> spliced(List<Dim> shape, int from, int to, List<Dim> middle) {
        return Indices.join(Indices.join(shape.subList(0, from), middle), Indices.from(shape, to));
    }

    private static Handle view(
            Call c, BiFunction<GraphBuilder, Val, Val> reader, View.Writer writer, List<Dim> strides) {
        return c.handle(0).view(c.context(), View.of(reader, writer), _ -> strides);
    }

    private static Object request(Call c, List<Dim> request) {
        return reshape(c, Reshapes.toRequest(c.g(), c.self(), request, false).shape());
    }

    /** Only {@code view} never copies: where it would have to, PyTorch would not have got this far. */
    private static Object reshape(Call c, List<Dim> shape) {
        List<Dim> strides = Strides.reshaped(c.handle(0), shape);
        if (strides == null && !c.name().startsWith("view")) {
            return Shapes.reshape(c.g(), c.self(), shape);
        }
        return view(
                c,
                (g, x) -> Shapes.reshape(g, x, shape),
                (g, x, part) -> Shapes.reshape(g, part, x.shape()),
                strides == null ? Strides.dense(shape) : strides);
    }

    private static Handle squeeze(Call c) {
        List<Integer> axes = (c.has(1) ? c.axes(1) : allAxes(c))
                .stream()
                        .filter(axis -> c.context().decide(shape(c).get(axis).eq(Dim.ONE), c.has(1)))
                        .toList();
        return view(
                c,
                (g, x) -> Reshapes.squeeze(g, x, axes),
                (g, x, part) -> Shapes.reshape(g, part, x.shape()),
                Indices.without(strides(c), axes));
    }

    private static Handle permute(Call c, List<Integer> order) {
        List<Integer> inverse = allAxes(c).stream().map(order::indexOf).toList();
        return view(
                c,
                (g, x) -> Shapes.transpose(g, x, order),
                (g, _, part) -> Shapes.transpose(g, part, inverse),
                order.stream().map(strides(c)::get).toList());
    }

    private static Handle swap(Call c, int a, int b) {
        return shape(c).isEmpty() ? c.handle(0) : permute(c, Indices.with(Indices.with(allAxes(c), a, b), b, a));
    }

    private static Handle expand(Call c, Handle self, List<Dim> request) {
        List<Dim> own = self.type().shape();
        int added = request.size() - own.size();
        List<Dim> shape = IntStream.range(0, request.size())
                .mapToObj(axis ->
                        request.get(axis).is(-1) ? own.get(axis - added) : Extents.size(c.g(), request.get(axis)))
                .toList();
        if (shape.equals(own)) {
            return self;
        }
        Broadcast.require(c.g(), self.read(c.context()), shape);
        List<Dim> strides = IntStream.range(0, shape.size())
                .mapToObj(axis -> axis >= added && own.get(axis - added).equals(shape.get(axis))
                        ? self.strides().get(axis - added)
                        : Dim.ZERO)
                .toList();
        return self.view(
                c.context(),
                View.readOnly((g, x) -> g.map(x.element(), shape, index -> Broadcast.at(x, index, shape))),
                _ -> strides);
    }

    private static Dim fromStart(Call c, Dim position, Dim size) {
        Dim bounded = Extents.offset(c.g(), position);
        return Extents.choose(bounded.lt(Dim.ZERO), bounded.plus(size), bounded);
    }

    private static Handle select(Call c, int axis, Dim index) {
        Dim size = shape(c).get(axis);
        Dim position = fromStart(c, index, size);
        c.g().check(position.within(size), "the index %s is outside an axis of size %s", index, size);
        return view(
                c,
                (g, x) -> Slices.select(g, x, axis, position),
                (g, x, part) -> Overwrites.select(g, x, part, axis, position),
                Indices.without(strides(c), axis));
    }

    private static Handle slice(Call c) {
        int axis = c.axis(1);
        Dim size = shape(c).get(axis);
        Dim start = c.has(2) ? c.size(2) : Dim.ZERO;
        Dim end = c.has(3) ? c.size(3) : Dim.of(Long.MAX_VALUE);
        long step = Math.min(c.fixed(4), Sizes.LIMIT);
        c.refuseIf(step < 1, "a step below 1");
        View.Writer writer = (g, x, part) -> {
            Dim first = size.minus(
                    Slices.slice(g, x, axis, start, Dim.of(Long.MAX_VALUE), 1).dim(axis));
            return Overwrites.slice(g, x, part, axis, first, step);
        };
        return view(
                c,
                (g, x) -> Slices.slice(g, x, axis, start, end, step),
                writer,
                Indices.with(strides(c), axis, strides(c).get(axis).times(step)));
    }

    private static Handle narrow(Call c, int axis, Dim start, Dim length) {
        return view(
                c,
                (g, x) -> Shapes.narrow(g, x, axis, start, length),
                (g, x, part) -> Overwrites.slice(g, x, part, axis, start, 1),
                strides(c));
    }

    private static int count(Call c, Dim parts) {
        return Values.length(c.context().pin(parts.to(I64)));
    }

    private static List<Handle> equalParts(Call c, Dim each) {
        Dim size = shape(c).get(c.axis(2));
        int count = count(c, size.ceilDiv(each.max(1)).max(1));
        List<Dim> lengths = new ArrayList<>(Collections.nCopies(count - 1, each));
        lengths.add(size.minus(each.times(count - 1)));
        return split(c, lengths);
    }

    private static List<Handle> split(Call c, List<Dim> lengths) {
        int axis = c.axis(2);
        List<Handle> parts = new ArrayList<>();
        Dim start = Dim.ZERO;
        for (Val part : Slices.split(c.g(), c.self(), axis, lengths)) {
            parts.add(narrow(c, axis, start, part.dim(axis)));
            start = start.plus(part.dim(axis));
        }
        return parts;
    }

    private static Handle windows(Call c) {
        int axis = c.axis(1);
        Window.Axis window = Window.Axis.of(c.small(2), c.small(3), 0);
        Dim size = shape(c).get(axis);
        c.g().check(
                        size.ge(Dim.of(window.size())),
                        "expected an axis of at least %s, but found %s",
                        window.size(),
                        size);
        List<Dim> shape = Indices.join(Indices.with(shape(c), axis, window.outputSize(size)), Dim.list(window.size()));
        return c.handle(0)
                .view(
                        c.context(),
                        View.readOnly((g, x) -> g.map(
                                x.element(),
                                shape,
                                index -> x.at(Indices.with(
                                        index.subList(0, x.rank()),
                                        axis,
                                        window.source(index.get(axis), index.getLast()))))),
                        ViewOperators::scattered);
    }

    /** Strides that no reshape can keep. */
    private static List<Dim> scattered(List<Dim> shape) {
        return Collections.nCopies(shape.size(), Dim.of(-1));
    }

    private static Handle diagonal(Call c) {
        List<Integer> axes = Indices.axes(new long[] {c.fixed(2), c.fixed(3)}, shape(c).size());
        List<Dim> starts = Dim.list(Math.max(0, -c.small(1)), Math.max(0, c.small(1)));
        Dim length = shape(c).get(axes.get(0))
                .minus(starts.get(0))
                .min(shape(c).get(axes.get(1)).minus(starts.get(1)))
                .max(0);
        List<Dim> shape = Indices.join(Indices.without(shape(c), axes), List.of(length));
        return view(
                c,
                (g, x) -> g.map(x.element(), shape, index -> {
                    List<Dim> source = new ArrayList<>(index.subList(0, shape.size() - 1));
                    axes.stream()
                            .sorted()
                            .forEach(axis -> source.add(axis, index.getLast().plus(starts.get(axes.indexOf(axis)))));
                    return x.at(source);
                }),
                (g, x, part) -> g.map(x.element(), x.shape(), index -> {
                    Dim row = index.get(axes.get(0)).minus(starts.get(0));
                    return Expr.when(
                            row.within(length).and(row.eq(index.get(axes.get(1)).minus(starts.get(1)))),
                            () -> part.at(Indices.join(Indices.without(index, axes), List.of(row))),
                            () -> x.at(index));
                }),
                scattered(shape));
    }
}
