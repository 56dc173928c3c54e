package dev.onward.passes;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Val;
import dev.onward.ops.Convolutions;
import dev.onward.ops.MatMuls;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Folds a constant scale and shift for each channel, such as a batch norm or a bias, into the weights before it. */
public final class ScaleFolding implements Pass {
    @Override
    public Stretch apply(Stretch stretch) {
        List<Node> nodes = new ArrayList<>();
        Map<Val, Pattern> foldable = new HashMap<>();
        for (Node node : stretch.nodes()) {
            List<Node> replacement = List.of(node);
            for (Val input : node.inputs()) {
                Pattern pattern = foldable.get(input);
                if (pattern != null && stretch.onlyUser(input) != null) {
                    replacement = fold(stretch, pattern, input, node);
                }
            }
            nodes.addAll(replacement);
            if (replacement.getLast().op() instanceof Op.Map map
                    && map.pattern() != null
                    && hasWeights(map.pattern())) {
                foldable.put(node.output(), map.pattern());
            }
        }
        return stretch.with(nodes);
    }

    private static boolean hasWeights(Pattern pattern) {
        return switch (pattern) {
            case Pattern.Conv conv -> conv.weights().isConstant() && isConstant(conv.bias());
            case Pattern.MatMul product -> product.isLayer();
            default -> false;
        };
    }

    private static boolean isConstant(@Nullable Val bias) {
        return bias == null || bias.isConstant();
    }

    private static List<Node> fold(Stretch stretch, Pattern pattern, Val result, Node user) {
        Op.Map map = PointwiseMaps.of(user, _ -> true);
        if (map == null || !user.output().type().equals(result.type())) {
            return List.of(user);
        }
        int axis = pattern.channelAxis(result.rank());
        ChannelAffine affine = ChannelAffine.of(map.body(), map, axis);
        // Scaled half-precision weights would be rounded a second time, and could overflow.
        if (!affine.inner().equals(result.at(map.axes().index()))
                || (result.element() != ElementType.FLOAT32 && affine.scales())) {
            return List.of(user);
        }
        Function<Dim, Rewriter> at =
                channel -> new Rewriter().bind(map.axes().symbols().get(axis), channel);
        return stretch.redefine(user, g -> switch (pattern) {
            case Pattern.Conv conv ->
                Convolutions.conv(
                        g,
                        conv.input(),
                        scaled(g, conv.weights(), 0, affine, at),
                        bias(g, conv.bias(), result, axis, affine, at),
                        conv.window(),
                        conv.groups());
            case Pattern.MatMul product ->
                MatMuls.product(
                        g,
                        product.left(),
                        scaled(g, product.right(), 1, affine, at),
                        bias(g, product.bias(), result, axis, affine, at));
            default -> throw new IllegalArgumentException(pattern + " has no weights");
        });
    }

    private static Val scaled(GraphBuilder g, Val weights, int axis, ChannelAffine affine, Function<Dim, Rewriter> at) {
        if (!affine.scales()) {
            return weights;
        }
        return g.map(
                weights.element(),
                weights.shape(),
                index -> weights.at(index).mul(at.apply(index.get(axis)).apply(affine.scale())));
    }

    private static Val bias(
            GraphBuilder g,
            @Nullable Val bias,
            Val result,
            int axis,
            ChannelAffine affine,
            Function<Dim, Rewriter> at) {
        return g.map(result.element(), List.of(result.dim(axis)), index -> {
            Rewriter channel = at.apply(index.getFirst());
            Expr shift = channel.apply(affine.shift());
            return bias == null
                    ? shift
                    : bias.at(index).mul(channel.apply(affine.scale())).add(shift);
        });
    }
}
