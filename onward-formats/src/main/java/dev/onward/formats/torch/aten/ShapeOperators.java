package dev.onward.formats.torch.aten;

import dev.onward.OnwardException;
import dev.onward.formats.torch.values.Items;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Lists;
import dev.onward.ir.Val;
import dev.onward.ops.Casts;
import dev.onward.ops.Extents;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.Pads;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Operators that copy elements to other places. */
final class ShapeOperators {
    private ShapeOperators() {}

    static void register(Table t) {
        t.add("cat concat concatenate", "tensors, dim=0", c -> join(c, c.fixed(1), false));
        t.add("stack", "tensors, dim=0", c -> join(c, c.fixed(1), true));
        t.add("hstack", "tensors", c -> join(c, c.tensors(0).getFirst().rank() == 1 ? 0 : 1, false));
        t.add("vstack", "tensors", c -> join(c, 0, c.tensors(0).getFirst().rank() == 1));
        t.add("repeat tile", "self, repeats", c -> {
            int rank = Math.max(c.self().rank(), c.sizes(1).size());
            Val x = Reshapes.unsqueeze(
                    c.g(), c.self(), Indices.range(0, rank - c.self().rank()));
            return Slices.tile(
                    c.g(), x, Indices.join(Collections.nCopies(rank - c.sizes(1).size(), Dim.ONE), c.sizes(1)));
        });
        t.add("repeat_interleave", "self, repeats:int, dim=None, output_size=None", c -> {
            Val x = c.has(2) ? c.self() : flat(c);
            int axis = c.has(2) ? c.axis(2) : 0;
            Dim times = Extents.size(c.g(), c.size(1));
            return c.g().map(
                            x.element(),
                            Indices.with(x.shape(), axis, x.dim(axis).times(times)),
                            index -> x.at(
                                    Indices.with(index, axis, index.get(axis).floorDiv(times))));
        });
        t.add(
                "flip",
                "self, dims",
                c -> moved(
                        c,
                        c.self(),
                        c.axes(1),
                        (_, position, size) -> size.minus(position).minus(1)));
        t.add("roll", "self, shifts, dims=None", ShapeOperators::roll);
        t.add("tril", "self, diagonal=0", c -> Slices.triangle(c.g(), c.self(), c.number(1), false));
        t.add("triu", "self, diagonal=0", c -> Slices.triangle(c.g(), c.self(), c.number(1), true));
        t.add("meshgrid", "tensors, indexing=ij", ShapeOperators::grid);
        t.add("pixel_shuffle", "self, upscale_factor", c -> Reshapes.depthToSpace(c.g(), c.self(), c.small(1), true));
        t.add("pixel_unshuffle", "self, downscale_factor", c -> {
            Val channelsInner = Reshapes.spaceToDepth(c.g(), c.self(), c.small(1));
            return shuffle(c.g(), channelsInner, Dim.of(c.fixed(1) * c.fixed(1)));
        });
        t.add("channel_shuffle", "self, groups", c -> shuffle(c.g(), c.self(), Dim.of(c.fixed(1))));
        t.add("pad", "self, pad, mode=constant, value=None", c -> pad(c, c.text(2), 3));
        t.add("constant_pad_nd", "self, pad, value=0", c -> pad(c, "constant", 2));
        t.add("reflection_pad1d reflection_pad2d reflection_pad3d", "self, padding", c -> pad(c, "reflect", 2));
        t.add("replication_pad1d replication_pad2d replication_pad3d", "self, padding", c -> pad(c, "replicate", 2));
    }

    static Val flat(Call c) {
        return Shapes.reshape(c.g(), c.self(), List.of(c.self().count()));
    }

    private static Val join(Call c, long axis, boolean stack) {
        if (c.get(0) instanceof Items list && !list.isKnown()) {
            return Lists.join(c.g(), list.sequence(c.context()), axis, stack, null);
        }
        List<Val> parts = Promotion.unify(c.g(), c.tensors(0));
        if (parts.isEmpty()) {
            throw new OnwardException("expected tensors to join, but found an empty list");
        }
        int rank = parts.stream().mapToInt(Val::rank).max().orElseThrow();
        if (stack) {
            return Rearrangements.stack(c.g(), parts, Val.axis(axis, rank + 1));
        }
        // An empty vector may be joined to tensors of any rank.
        List<Val> kept = parts.stream()
                .filter(part -> rank == 1
                        || part.rank() != 1
                        || !c.context().decide(part.count().eq(Dim.ZERO), true))
                .toList();
        return Shapes.concat(c.g(), kept, Val.axis(axis, rank));
    }

    @FunctionalInterface
    private interface Move {
        Dim source(int which, Dim position, Dim size);
    }

    private static Val moved(Call c, Val x, List<Integer> axes, Move move) {
        return c.g().map(x.element(), x.shape(), index -> {
            List<Dim> source = new ArrayList<>(index);
            for (int i = 0; i < axes.size(); i++) {
                source.set(axes.get(i), move.source(i, index.get(axes.get(i)), x.dim(axes.get(i))));
            }
            return x.at(source);
        });
    }

    private static Val roll(Call c) {
        boolean whole = c.numbers(2).isEmpty();
        List<Dim> shifts =
                c.sizes(1).stream().map(shift -> Extents.offset(c.g(), shift)).toList();
        Val rolled = moved(
                c,
                whole ? flat(c) : c.self(),
                whole ? List.of(0) : c.axes(2),
                (which, position, size) ->
                        position.plus(shifts.get(which).times(-1).mod(size)).mod(size));
        return Shapes.reshape(c.g(), rolled, c.self().shape());
    }

    private static List<Val> grid(Call c) {
        List<Val> vectors = c.tensors(0);
        List<Integer> axes = new ArrayList<>(Indices.range(0, vectors.size()));
        if (c.text(1).equals("xy") && axes.size() > 1) {
            Collections.swap(axes, 0, 1);
        }
        List<Dim> shape = axes.stream().map(axis -> vectors.get(axis).count()).toList();
        return Indices.zip(
                vectors,
                axes,
                (vector, axis) -> c.g().map(vector.element(), shape, index -> vector.flat(index.get(axis))));
    }

    private static Val shuffle(GraphBuilder g, Val x, Dim groups) {
        Dim each = Operands.share(g, "the channels", x.dim(1), groups);
        return g.map(
                x.element(),
                x.shape(),
                index -> x.at(Indices.with(
                        index,
                        1,
                        index.get(1).mod(groups).times(each).plus(index.get(1).floorDiv(groups)))));
    }

    /** The amounts come in pairs, from the last axis backwards. */
    private static Val pad(Call c, String mode, int valueAt) {
        Val x = c.self();
        List<Dim> amounts = c.sizes(1);
        List<Dim> before = new ArrayList<>(Collections.nCopies(x.rank(), Dim.ZERO));
        List<Dim> after = new ArrayList<>(before);
        for (int i = 0; i < amounts.size(); i += 2) {
            before.set(x.rank() - 1 - i / 2, amounts.get(i));
            after.set(x.rank() - 1 - i / 2, amounts.get(i + 1));
        }
        return switch (mode) {
            case "constant" ->
                Pads.constant(
                        c.g(),
                        x,
                        before,
                        after,
                        Casts.convert(c.has(valueAt) ? c.number(valueAt) : Values.integer(0), x.element()));
            case "reflect" -> Pads.border(c.g(), x, before, after, Pads.Border.REFLECT);
            case "replicate" -> Pads.border(c.g(), x, before, after, Pads.Border.EDGE);
            case "circular" -> Pads.border(c.g(), x, before, after, Pads.Border.WRAP);
            default ->
                throw new OnwardException(
                        "expected constant, reflect, replicate or circular padding, but found " + mode);
        };
    }
}
