package dev.onward.passes;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Term;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Shapes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Joins products of one input with constant weights, such as a query, key and value projection, into one launch. */
public final class SiblingProducts implements Pass {
    /** Parts of this width stay aligned for any kernel that reads them. */
    private static final int ALIGNMENT = 8;

    @Override
    public Stretch apply(Stretch stretch) {
        IdentityHashMap<Node, List<Node>> replacements = new IdentityHashMap<>();
        Map<Val, List<Node>> families = new HashMap<>();
        for (Node node : stretch.nodes()) {
            if (isJoinable(stretch, node)) {
                families.computeIfAbsent(product(node).left(), _ -> new ArrayList<>())
                        .add(node);
            }
        }
        for (List<Node> family : families.values()) {
            if (family.size() > 1) {
                family.forEach(node -> replacements.put(node, List.of()));
                replacements.put(family.getFirst(), join(stretch, family));
            }
        }
        return stretch.with(stretch.nodes().stream()
                .flatMap(node -> replacements.getOrDefault(node, List.of(node)).stream())
                .toList());
    }

    /** A product that arithmetic follows is better left apart, where that can fuse into it. */
    private static boolean isJoinable(Stretch stretch, Node node) {
        return node.pattern() instanceof Pattern.MatMul product
                && !product.exact()
                && product.isLayer()
                && product.right().dim(1).isMultipleOf(ALIGNMENT)
                && !stretch.isExported(node.output())
                && stretch.users(node.output()).stream()
                        .allMatch(user ->
                                user.op() instanceof Op.Map view && view.body().term() instanceof Term.Load);
    }

    private static Pattern.MatMul product(Node node) {
        return (Pattern.MatMul) Objects.requireNonNull(node.pattern());
    }

    private static List<Node> join(Stretch stretch, List<Node> family) {
        Node first = family.getFirst();
        GraphBuilder constants = stretch.builder(first);
        List<Pattern.MatMul> products =
                family.stream().map(SiblingProducts::product).toList();
        Val weights = Shapes.concat(
                constants, products.stream().map(Pattern.MatMul::right).toList(), 1);
        Val bias = Shapes.concat(
                constants,
                products.stream().map(product -> bias(constants, product)).toList(),
                0);
        if (!weights.isConstant() || !bias.isConstant()) {
            return family;
        }
        int last = first.output().rank() - 1;
        Val whole = Val.of(
                new Type.Array(weights.element(), Indices.with(first.output().shape(), last, weights.dim(1))));
        Node joined = new Node(first.op(), first.inputs(), List.of(whole), first.origin());
        List<Node> nodes = new ArrayList<>(
                stretch.redefine(joined, g -> MatMuls.product(g, product(first).left(), weights, bias)));
        Dim start = Dim.ZERO;
        for (Node node : family) {
            Dim from = start;
            nodes.addAll(stretch.redefine(
                    node, g -> Shapes.narrow(g, whole, last, from, node.output().dim(last))));
            start = start.plus(node.output().dim(last));
        }
        return nodes;
    }

    private static Val bias(GraphBuilder g, Pattern.MatMul product) {
        Val weights = product.right();
        return product.bias() != null
                ? product.bias()
                : g.map(weights.element(), List.of(weights.dim(1)), _ -> Expr.of(weights.scalar(), 0));
    }
}
