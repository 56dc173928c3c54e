package dev.onward.passes;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.ops.MatMuls;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Moves products with constant weights across the reshapes and transposes that only rearrange rows. A product that
 * arithmetic follows takes the order of that arithmetic, which can then fuse into it. Any other takes the order in which
 * its input was made, which saves a copy.
 */
public final class RowOrder implements Pass {
    @Override
    public Stretch apply(Stretch stretch) {
        Map<Val, List<Node>> replacements = new HashMap<>();
        for (Node node : stretch.nodes()) {
            if (node.pattern() instanceof Pattern.MatMul product && !product.exact() && product.isLayer()) {
                reorder(stretch, node, product, replacements);
            }
        }
        return stretch.with(stretch.nodes().stream()
                .flatMap(node -> replacements.getOrDefault(node.output(), List.of(node)).stream())
                .toList());
    }

    private static void reorder(Stretch stretch, Node node, Pattern.MatMul product, Map<Val, List<Node>> replacements) {
        Node last = node;
        for (Node next = stretch.onlyUser(node.output());
                next != null && isRowView(next);
                next = stretch.onlyUser(next.output())) {
            last = next;
        }
        if (feedsArithmetic(stretch, last.output())) {
            if (!last.equals(node)) {
                Val output = last.output();
                replacements.put(
                        output, stretch.redefine(last, g -> inOrderOf(stretch, g, output, node.output(), product)));
            }
            return;
        }
        Axes axes = Axes.over(product.left().shape());
        Term.Load source = origin(stretch, new Term.Load(product.left(), axes.index()), replacements.keySet());
        if (!source.tensor().equals(product.left()) && isStrided(source, axes)) {
            replacements.put(node.output(), stretch.redefine(node, g -> {
                Val whole = MatMuls.product(g, source.tensor(), product.right(), product.bias());
                return g.map(whole.element(), node.output().shape(), index -> {
                    List<Dim> row = new Rewriter().bind(axes, index).applyDims(source.index());
                    return whole.at(withColumn(row, index.getLast()));
                });
            }));
        }
    }

    /** The product, with its rows as they are in {@code view}, a view of its {@code result}. */
    private static Val inOrderOf(Stretch stretch, GraphBuilder g, Val view, Val result, Pattern.MatMul product) {
        Axes axes = Axes.over(withColumn(view.shape(), product.left().dim(-1)));
        Term.Load row = origin(stretch, new Term.Load(view, withColumn(axes.index(), Dim.ZERO)), List.of(result));
        Term.Load element = new Term.Load(
                product.left(), withColumn(row.index(), axes.index().getLast()));
        Term.Load source = origin(stretch, element, List.of());
        Val left =
                source.index().equals(axes.index()) && source.tensor().shape().equals(axes.extents())
                        ? source.tensor()
                        : g.map(
                                product.left().element(),
                                axes.extents(),
                                index -> element.tensor()
                                        .at(new Rewriter().bind(axes, index).applyDims(element.index())));
        return MatMuls.product(g, left, product.right(), product.bias());
    }

    private static List<Dim> withColumn(List<Dim> index, Dim column) {
        return Indices.with(index, index.size() - 1, column);
    }

    /** Follows a load back through views of rows, but not past any of the {@code ends}. */
    private static Term.Load origin(Stretch stretch, Term.Load load, Collection<Val> ends) {
        Term.Load found = load;
        for (Node view = stretch.producer(load.tensor());
                view != null && !ends.contains(view.output()) && isRowView(view);
                view = stretch.producer(found.tensor())) {
            Op.Map map = (Op.Map) view.op();
            Term.Load step = (Term.Load) map.body().term();
            found = new Term.Load(
                    step.tensor(),
                    new Rewriter().bind(map.axes(), found.index()).applyDims(step.index()));
        }
        return found;
    }

    private static boolean isRowView(Node node) {
        if (node.inputs().size() != 1
                || !(node.op() instanceof Op.Map map)
                || !(map.body().term() instanceof Term.Load(Val source, List<Dim> index))
                || Math.min(source.rank(), map.axes().rank()) < 2) {
            return false;
        }
        Symbol column = map.axes().symbols().getLast();
        return source.element() == node.output().element()
                && source.count().equals(node.output().count())
                && source.dim(-1).equals(node.output().dim(-1))
                && index.getLast().equals(column.dim())
                && withColumn(index, Dim.ZERO).stream()
                        .noneMatch(position -> position.symbols().contains(column));
    }

    private static boolean feedsArithmetic(Stretch stretch, Val value) {
        return stretch.users(value).stream()
                .map(user -> PointwiseMaps.of(user, _ -> true))
                .anyMatch(map -> map != null && map.body().term() instanceof Term.Apply);
    }

    /** Whether a load is a plain reshape or transpose, which later readers can take in their stride. */
    private static boolean isStrided(Term.Load load, Axes axes) {
        List<Dim> plain = new ArrayList<>(axes.index());
        plain.add(Dim.ZERO);
        Dim flat = Axes.flatten(axes.index(), axes.extents());
        return plain.containsAll(load.index())
                || load.index().equals(Axes.unflatten(flat, load.tensor().shape()))
                || Axes.flatten(load.index(), load.tensor().shape()).equals(flat);
    }
}
