package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Convolution in any number of spatial axes. */
public final class Convolutions {
    private Convolutions() {}

    /** Input [N, C, spatial...], weights [O, C / groups, window...], bias [O]. */
    public static Val conv(GraphBuilder g, Val x, Val weights, @Nullable Val bias, Window window, int groups) {
        ElementType type = Elementwise.commonType(x, weights);
        if (groups < 1 || weights.rank() != window.rank() + 2) {
            throw new OnwardException("expected weights of rank " + (window.rank() + 2)
                    + " and at least one group, but found " + weights + " and " + groups);
        }
        Dim outputs = weights.dim(0);
        Dim depth = weights.dim(1);
        List<Dim> shape = Windows.outputShape(g, x, outputs, window);
        requireWeights(g, x, weights, window, groups, depth.times(groups));
        MatMuls.requireBias(g, x, bias, outputs);
        Expr zero = Expr.of(x.scalar(), 0);
        // A depthwise layer is computed for adjacent channels at once, so their weights should be adjacent too.
        Val filters = Shapes.transpose(g, weights, Indices.join(Indices.range(1, weights.rank()), List.of(0)));
        return g.map(
                type,
                shape,
                index -> {
                    Dim output = index.get(1);
                    Dim first = output.floorDiv(outputs.floorDiv(groups)).times(depth);
                    Expr sum = Fold.sum(x.scalar(), Indices.join(window.sizes(), List.of(depth)), step -> {
                        List<Dim> tap = step.subList(0, window.rank());
                        Dim channel = step.getLast();
                        return Windows.tap(x, window, index, first.plus(channel), tap, zero)
                                .mul(filters.at(Indices.join(Indices.inserted(tap, 0, channel), List.of(output))));
                    });
                    return bias == null ? sum : sum.add(bias.at(output));
                },
                new Pattern.Conv(x, weights, bias, window, groups));
    }

    /** Requires weights whose first axis divides into the groups, and an input with the channels that they take. */
    static void requireWeights(GraphBuilder g, Val x, Val weights, Window window, int groups, Dim channels) {
        g.check(
                x.dim(1)
                        .eq(channels)
                        .and(weights.dim(0).mod(groups).eq(Dim.ZERO))
                        .and(Indices.same(Indices.from(weights.shape(), 2), window.sizes())),
                "the weights %s do not suit an input %s with %s groups and a window of %s",
                weights.shape(),
                x.shape(),
                groups,
                window.sizes());
    }
}
