package dev.onward.passes;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Term;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ir.Walker;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds attention however a model spells it: a product, any pointwise scaling and masking, a softmax, and a product.
 *
 * @param suits whether the back end will claim it
 */
public record AttentionFusion(Predicate<Pattern.Attention> suits) implements Pass {
    @Override
    public Stretch apply(Stretch stretch) {
        List<Node> nodes = new ArrayList<>();
        ScoreFunctions functions = new ScoreFunctions(stretch);
        for (Node node : stretch.nodes()) {
            nodes.addAll(
                    pattern(node) instanceof Pattern.MatMul weighing
                            ? fuse(stretch, functions, node, weighing)
                            : List.of(node));
        }
        return stretch.with(nodes);
    }

    private static @Nullable Pattern pattern(@Nullable Node node) {
        return node == null ? null : node.pattern();
    }

    /** Whether a product is of one or two batch axes, with nothing else to it. */
    static boolean isBatched(Pattern.MatMul product) {
        return product.bias() == null
                && !product.exact()
                && (product.right().rank() == 3 || product.right().rank() == 4);
    }

    private List<Node> fuse(Stretch stretch, ScoreFunctions functions, Node node, Pattern.MatMul weighing) {
        Val guarded = isBatched(weighing) ? withoutNaNGuard(stretch, weighing.left()) : null;
        Val weights = guarded != null ? guarded : weighing.left();
        if (!isBatched(weighing) || !(pattern(stretch.producer(weights)) instanceof Pattern.Softmax(Val scores))) {
            return List.of(node);
        }
        GraphBuilder g = stretch.builder(node);
        ScoreFunctions.Found found = functions.find(g, scores);
        if (found == null || found.product().left().element() != weights.element()) {
            return List.of(node);
        }
        Pattern.Attention attention = new Pattern.Attention(
                inHeads(g, found.product().left(), false),
                inHeads(g, found.product().right(), true),
                inHeads(g, weighing.right(), false),
                found.function(),
                guarded != null);
        List<Node> nodes = new ArrayList<>(g.finish(List.of(), List.of()).nodes());
        // Masks that were built here may serve later layers, so they stay whether or not this one is fused.
        nodes.addAll(suits.test(attention) ? define(stretch, node, attention) : List.of(node));
        return nodes;
    }

    /** A view of rank 4, with its last two axes swapped if asked. */
    private static Val inHeads(GraphBuilder g, Val x, boolean swap) {
        List<Dim> shape = Indices.toRank(x.shape(), 4, Dim.ONE);
        return g.map(
                x.element(),
                swap ? swapped(shape, 2) : shape,
                index -> x.at(Indices.from(swap ? swapped(index, 2) : index, 4 - x.rank())));
    }

    private static List<Dim> swapped(List<Dim> items, int first) {
        return Indices.with(Indices.with(items, first, items.get(first + 1)), first + 1, items.get(first));
    }

    /** The fused node keeps the last product's body as its definition, and a view restores that product's order. */
    private static List<Node> define(Stretch stretch, Node node, Pattern.Attention attention) {
        Val old = node.output();
        int added = 4 - old.rank();
        Axes axes = Axes.over(swapped(Indices.toRank(old.shape(), 4, Dim.ONE), 1));
        Expr body = ((Op.Map) node.op()).at(Indices.from(swapped(axes.index(), 1), added));
        Val result = Val.of(new Type.Array(old.element(), axes.extents()));
        List<Val> inputs = new ArrayList<>(node.inputs());
        inputs.addAll(List.of(attention.queries(), attention.keys(), attention.values()));
        inputs.addAll(attention.scores().others());
        List<Node> nodes = new ArrayList<>(
                List.of(new Node(new Op.Map(axes, body, attention), inputs, List.of(result), node.origin())));
        nodes.addAll(stretch.redefine(
                node,
                g -> g.map(
                        old.element(),
                        old.shape(),
                        index -> result.at(swapped(Indices.toRank(index, 4, Dim.ZERO), 1)))));
        return nodes;
    }

    /** The tensor of which these weights are a copy with 0 for NaN, as PyTorch exports them, or null. */
    private static @Nullable Val withoutNaNGuard(Stretch stretch, Val weights) {
        Node node = stretch.producer(weights);
        if (node == null
                || !(node.op() instanceof Op.Map map)
                || map.pattern() != null
                || map.body().hasFold()) {
            return null;
        }
        Expr body = new Rewriter() {
            @Override
            protected Expr load(Term.Load load) {
                Node test = load.tensor().element().isFloat() ? null : stretch.producer(load.tensor());
                return test != null && test.op() instanceof Op.Map is ? is.at(load.index()) : super.load(load);
            }
        }.apply(map.body());
        for (Term.Load load : Walker.loads(body)) {
            Expr x = load.tensor().at(load.index());
            if (load.tensor().type().equals(weights.type())
                    && load.index().equals(map.axes().index())
                    && body.equals(x.isNaN().select(x.constant(0), x))) {
                return load.tensor();
            }
        }
        return null;
    }
}
