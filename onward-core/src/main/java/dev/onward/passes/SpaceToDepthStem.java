package dev.onward.passes;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * Turns a strided convolution of a few channels, such as a network's first, into one of stride 1 on blocks of pixels.
 * Tensor cores need 8 or 16 channels in a row, and three would waste most of them.
 *
 * @param applies the element types whose convolutions run on tensor cores
 */
public record SpaceToDepthStem(Predicate<ElementType> applies) implements Pass {
    private static final int ROW = 8;

    @Override
    public Stretch apply(Stretch stretch) {
        List<Node> nodes = new ArrayList<>();
        for (Node node : stretch.nodes()) {
            if (node.op() instanceof Op.Map map && map.pattern() instanceof Pattern.Conv conv && suits(conv)) {
                Blocks blocks =
                        new Blocks(conv, conv.window().axis(0), conv.window().axis(1));
                Val weights = blocks.weights(stretch.builder(node));
                if (weights.isConstant()) {
                    nodes.addAll(stretch.redefine(node, g -> blocks.convolve(g, weights, node.output())));
                    continue;
                }
            }
            nodes.add(node);
        }
        return stretch.with(nodes);
    }

    private boolean suits(Pattern.Conv conv) {
        return !conv.exact()
                && conv.input().element().isFloat()
                && applies.test(conv.input().element())
                && conv.groups() == 1
                && conv.weights().isConstant()
                && conv.weights().dim(1).value() < ROW
                && conv.window().rank() == 2
                && conv.window().axes().stream()
                        .allMatch(axis -> axis.stride() > 1
                                && axis.size() >= axis.stride()
                                && axis.dilation() == 1
                                && axis.before().isConstant()
                                && axis.before().value() >= 0);
    }

    /** A block's channels run over its lines, each padded to a whole row, then its pixels, then the old channels. */
    private record Blocks(Pattern.Conv conv, Window.Axis down, Window.Axis across) {
        private long channels() {
            return conv.weights().dim(1).value();
        }

        private long line() {
            return Math.ceilDiv(across.stride() * channels(), ROW) * ROW;
        }

        private static long blocksBefore(Window.Axis axis) {
            return Math.ceilDiv(axis.before().value(), axis.stride());
        }

        /** The zero taps put in front, so that the window starts on a block. */
        private static long shift(Window.Axis axis) {
            return blocksBefore(axis) * axis.stride() - axis.before().value();
        }

        private static int taps(Window.Axis axis) {
            return (int) Math.ceilDiv(axis.size() + shift(axis), axis.stride());
        }

        /** A tensor [N, C, H, W] in blocks, after moving it down and right. */
        private Val gather(GraphBuilder g, Val x, Dim height, Dim width, long top, long left) {
            List<Dim> shape = List.of(x.dim(0), Dim.of(down.stride() * line()), height, width);
            return g.map(x.element(), shape, index -> {
                Dim inLine = index.get(1).mod(line());
                List<Dim> source = List.of(
                        index.get(0),
                        inLine.mod(channels()),
                        index.get(2)
                                .times(down.stride())
                                .plus(index.get(1).floorDiv(line()))
                                .minus(top),
                        index.get(3)
                                .times(across.stride())
                                .plus(inLine.floorDiv(channels()))
                                .minus(left));
                Expr exists = inLine.lt(Dim.of(across.stride() * channels())).and(Indices.inside(source, x.shape()));
                return Expr.when(exists, () -> x.at(source), () -> Expr.of(x.scalar(), 0));
            });
        }

        Val weights(GraphBuilder g) {
            return gather(g, conv.weights(), Dim.of(taps(down)), Dim.of(taps(across)), shift(down), shift(across));
        }

        Val convolve(GraphBuilder g, Val weights, Val output) {
            Val x = conv.input();
            Val blocks = gather(g, x, x.dim(2).ceilDiv(down.stride()), x.dim(3).ceilDiv(across.stride()), 0, 0);
            Window window =
                    Window.of(axis(down, blocks.dim(2), output.dim(2)), axis(across, blocks.dim(3), output.dim(3)));
            return Convolutions.conv(g, blocks, weights, conv.bias(), window, 1);
        }

        private static Window.Axis axis(Window.Axis old, Dim input, Dim output) {
            Dim after = output.minus(input).plus(taps(old) - 1 - blocksBefore(old));
            return new Window.Axis(taps(old), 1, 1, Dim.of(blocksBefore(old)), after);
        }
    }
}
