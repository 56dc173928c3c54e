package dev.onward.ops;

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
import org.jspecify.annotations.Nullable;

/**
 * Transposed convolution as an ordinary one with more output channels, whose results a cheap map then puts in place.
 * No product is wasted on the zeros between strided inputs.
 */
public final class TransposedConvolutions {
    private TransposedConvolutions() {}

    /**
     * How the work along one axis is divided. Where the stride divides the filter, each of its phases is a shorter
     * filter that yields every so-manyth output. Otherwise each tap is a phase, and the placing map adds them up.
     */
    private record Division(Window.Axis axis, boolean interleaves) {
        static Division of(Window.Axis axis) {
            return new Division(axis, axis.stride() == 1 || (axis.dilation() == 1 && axis.size() % axis.stride() == 0));
        }

        Dim phases() {
            return Dim.of(interleaves ? axis.stride() : axis.size());
        }

        Dim terms() {
            return Dim.of(interleaves ? 1 : axis.size());
        }

        Window.Axis filter() {
            int taps = axis.size() / (int) phases().value();
            Dim padding = Dim.of((taps - 1L) * axis.dilation());
            return new Window.Axis(taps, 1, taps == 1 ? 1 : axis.dilation(), padding, padding);
        }

        /** The tap of the whole filter that a tap of one phase stands for. */
        Dim tap(Dim phase, Dim tap) {
            return Dim.of(filter().size() - 1).minus(tap).times(phases()).plus(phase);
        }
    }

    /** The size that an input grows to. The window's padding is what is cut from either end. */
    public static Dim outputSize(Window.Axis axis, Dim input) {
        return input.minus(1)
                .times(axis.stride())
                .plus(axis.span())
                .minus(axis.before())
                .minus(axis.after());
    }

    /** Input [N, C, spatial...], weights [C, O / groups, window...], bias [O]. */
    public static Val apply(GraphBuilder g, Val x, Val weights, @Nullable Val bias, Window window, int groups) {
        Convolutions.requireWeights(g, x, weights, window, groups, weights.dim(0));
        Dim perGroup = weights.dim(1);
        MatMuls.requireBias(g, x, bias, perGroup.times(groups));
        List<Division> axes = window.axes().stream().map(Division::of).toList();
        List<Dim> channels = new ArrayList<>(List.of(Dim.of(groups), perGroup));
        channels.addAll(1, axes.stream().map(Division::phases).toList());
        Window filter = new Window(axes.stream().map(Division::filter).toList());
        Val parts = Convolutions.conv(g, x, phased(g, weights, axes, channels, filter), null, filter, groups);

        List<Dim> sizes = Indices.zip(window.axes(), Indices.from(x.shape(), 2), TransposedConvolutions::outputSize);
        List<Dim> shape = Indices.join(List.of(x.dim(0), perGroup.times(groups)), Extents.sizes(g, sizes));
        return g.map(x.element(), shape, index -> {
            Expr sum = axes.stream().allMatch(Division::interleaves)
                    ? term(parts, axes, channels, index, Collections.nCopies(axes.size(), Dim.ZERO))
                    : Fold.sum(
                            x.scalar(),
                            axes.stream().map(Division::terms).toList(),
                            term -> term(parts, axes, channels, index, term));
            return bias == null ? sum : sum.add(bias.at(index.get(1)));
        });
    }

    /** The ordinary convolution's weights, whose output channels run over {@code channels}: group, phases, output. */
    private static Val phased(GraphBuilder g, Val weights, List<Division> axes, List<Dim> channels, Window filter) {
        Dim depth = weights.dim(0).floorDiv(channels.getFirst());
        return g.map(weights.element(), Indices.join(List.of(Dim.product(channels), depth), filter.sizes()), index -> {
            List<Dim> channel = Axes.unflatten(index.getFirst(), channels);
            List<Dim> source =
                    new ArrayList<>(List.of(channel.getFirst().times(depth).plus(index.get(1)), channel.getLast()));
            for (int i = 0; i < axes.size(); i++) {
                source.add(axes.get(i).tap(channel.get(1 + i), index.get(2 + i)));
            }
            return weights.at(source);
        });
    }

    private static Expr term(Val parts, List<Division> axes, List<Dim> channels, List<Dim> index, List<Dim> term) {
        List<Dim> channel = new ArrayList<>(List.of(index.get(1).floorDiv(channels.getLast())));
        List<Dim> source = new ArrayList<>();
        Expr exists = Expr.TRUE;
        for (int i = 0; i < axes.size(); i++) {
            Window.Axis axis = axes.get(i).axis;
            Dim position =
                    index.get(2 + i).plus(axis.before()).minus(term.get(i).times(axis.dilation()));
            Dim phase = position.mod(axis.stride());
            channel.add(axes.get(i).interleaves ? phase : term.get(i));
            source.add(position.floorDiv(axis.stride()));
            exists = axes.get(i).interleaves ? exists : exists.and(phase.eq(Dim.ZERO));
        }
        channel.add(index.get(1).mod(channels.getLast()));
        return Expr.when(
                exists.and(Indices.inside(source, Indices.from(parts.shape(), 2))),
                () -> parts.at(Indices.join(List.of(index.getFirst(), Axes.flatten(channel, channels)), source)),
                () -> Expr.of(parts.scalar(), 0));
    }
}
