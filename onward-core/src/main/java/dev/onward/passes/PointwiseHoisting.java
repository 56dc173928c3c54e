package dev.onward.passes;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;

/** Moves a function of one tensor ahead of the reshapes and transposes that part it from a pattern, so it can fuse. */
public final class PointwiseHoisting implements Pass {
    @Override
    public Stretch apply(Stretch stretch) {
        List<Node> nodes = new ArrayList<>();
        for (Node node : stretch.nodes()) {
            nodes.addAll(hoist(stretch, node));
        }
        return stretch.with(nodes);
    }

    private static List<Node> hoist(Stretch stretch, Node node) {
        if (node.inputs().size() != 1
                || !(node.op() instanceof Op.Map map)
                || PointwiseMaps.of(node, load -> PointwiseMaps.isAtOwnIndex(load, map)) == null) {
            return List.of(node);
        }
        List<Op.Map> views = new ArrayList<>();
        Val source = node.inputs().getFirst();
        Node producer = stretch.producer(source);
        while (producer != null && stretch.onlyUser(source) != null && producer.op() instanceof Op.Map step) {
            if ((step.pattern() instanceof Pattern.Conv || step.pattern() instanceof Pattern.MatMul)
                    && !views.isEmpty()) {
                Val start = source;
                return stretch.redefine(node, g -> rebuild(g, node, map, start, views));
            }
            if (!(step.body().term() instanceof Term.Load load)
                    || producer.inputs().size() != 1
                    || load.tensor().element() != source.element()
                    || !load.tensor().count().equals(source.count())) {
                break;
            }
            views.add(step);
            source = load.tensor();
            producer = stretch.producer(source);
        }
        return List.of(node);
    }

    private static Val rebuild(GraphBuilder g, Node node, Op.Map function, Val source, List<Op.Map> views) {
        Val applied = g.map(
                node.output().element(),
                source.shape(),
                index -> new Rewriter() {
                    @Override
                    protected Expr load(Term.Load load) {
                        return source.at(index);
                    }
                }.apply(function.body()));
        return g.map(applied.element(), node.output().shape(), index -> {
            List<Dim> moved = index;
            for (Op.Map view : views) {
                moved = new Rewriter()
                        .bind(view.axes(), moved)
                        .applyDims(((Term.Load) view.body().term()).index());
            }
            return applied.at(moved);
        });
    }
}
