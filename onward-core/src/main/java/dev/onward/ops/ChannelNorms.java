package dev.onward.ops;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.Function;

/**
 * Instance and group norm of [N, C, spatial...], from the moments of each channel. Every pass over the tensor then
 * treats all channels alike, so it can follow the tensor's layout, whichever that is.
 */
final class ChannelNorms {
    private ChannelNorms() {}

    /** Gives each group of {@code size} adjacent channels mean 0 and variance 1. */
    static Val standardise(GraphBuilder g, Val x, long size, double epsilon) {
        Reduction over = Pools.global(g, x);
        Val means = stored(g, Normalisations.average(over, x, x::at), 1);
        Val variances = Normalisations.average(
                over, x, index -> Normalisations.square(x.at(index).sub(over.at(means, index))));
        Val mean = ofGroups(g, means, size, means::at);
        // A group's variance is that within its channels, and that between them.
        Val variance = size == 1
                ? variances
                : ofGroups(
                        g,
                        means,
                        size,
                        index -> variances
                                .at(index)
                                .add(Normalisations.square(means.at(index).sub(mean.at(inGroup(index, size))))));
        Val centre = size == 1 ? means : stored(g, mean, size);
        Val factor = stored(g, Elementwise.unary(g, variance, v -> Normalisations.inverseRoot(v, epsilon)), size);
        return g.map(
                x.element(),
                x.shape(),
                index -> x.at(index).sub(over.at(centre, index)).mul(over.at(factor, index)));
    }

    private static List<Dim> inGroup(List<Dim> index, long size) {
        return Indices.with(index, 1, index.get(1).floorDiv(size));
    }

    private static Val ofGroups(GraphBuilder g, Val channels, long size, Function<List<Dim>, Expr> element) {
        return g.map(
                channels.element(),
                inGroup(channels.shape(), size),
                index -> Fold.sum(
                                channels.scalar(),
                                Dim.list(size),
                                step -> element.apply(Indices.with(
                                        index, 1, index.get(1).times(size).plus(step.getFirst()))))
                        .div((double) size));
    }

    /** A value of each group, kept in memory for each of its channels. */
    private static Val stored(GraphBuilder g, Val groups, long size) {
        return g.map(
                groups.element(),
                Indices.with(groups.shape(), 1, groups.dim(1).times(size)),
                index -> groups.at(inGroup(index, size)),
                new Pattern.Stored());
    }
}
