package dev.onward.passes;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.List;

/**
 * Joins the narrow groups of a convolution into wide ones, with zeros for the weights between them. A tile of a tensor
 * core is no faster for being mostly empty.
 */
public final class GroupWidening implements Pass {
    private static final int WIDTH = 32;

    @Override
    public Stretch apply(Stretch stretch) {
        List<Node> nodes = new ArrayList<>();
        for (Node node : stretch.nodes()) {
            if (node.pattern() instanceof Pattern.Conv conv && suits(conv) && joined(conv) > 1) {
                int joined = joined(conv);
                Val weights = weights(stretch.builder(node), conv, joined);
                nodes.addAll(stretch.redefine(
                        node,
                        g -> Convolutions.conv(
                                g, conv.input(), weights, conv.bias(), conv.window(), conv.groups() / joined)));
            } else {
                nodes.add(node);
            }
        }
        return stretch.with(nodes);
    }

    private static boolean suits(Pattern.Conv conv) {
        return conv.groups() > 1
                && !conv.exact()
                && conv.weights().isConstant()
                && conv.weights().element().isFloat()
                && conv.weights().dim(1).value() > 1;
    }

    /** How many groups to join: the fewest that make whole tiles, or else the fewest that fill most of one. */
    private static int joined(Pattern.Conv conv) {
        long channels = conv.weights().dim(1).value();
        long columns = conv.weights().dim(0).value() / conv.groups();
        int fallback = 1;
        for (int count = 1; count * Math.max(channels, columns) <= 2 * WIDTH; count++) {
            if (conv.groups() % count == 0) {
                if (count * channels % (WIDTH / 2) == 0 && count * columns % WIDTH == 0) {
                    return count;
                }
                fallback = fallback * columns < WIDTH / 2 ? count : fallback;
            }
        }
        return fallback;
    }

    private static Val weights(GraphBuilder g, Pattern.Conv conv, int joined) {
        Val old = conv.weights();
        Dim channels = old.dim(1);
        Dim columns = old.dim(0).floorDiv(conv.groups());
        return g.constantMap(old.element(), Indices.with(old.shape(), 1, channels.times(joined)), index -> {
            Expr own = index.get(1)
                    .floorDiv(channels)
                    .eq(index.getFirst().floorDiv(columns).mod(joined));
            Expr weight = old.at(Indices.with(index, 1, index.get(1).mod(channels)));
            return own.select(weight, weight.constant(0));
        });
    }
}
