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
import dev.onward.ir.Walker;
import dev.onward.ops.Indices;
import dev.onward.ops.MatMuls;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Computes only one position along an axis where nothing reads the others. A classifier on a transformer's first token
 * so spares the last layer's products for all the other tokens.
 */
public final class RowPruning implements Pass {
    @Override
    public Stretch apply(Stretch stretch) {
        Map<Val, Map<Integer, Dim>> needs = needs(stretch);
        Map<Val, Val> pruned = new HashMap<>();
        Rewriter redirect = new Rewriter() {
            @Override
            protected Expr load(Term.Load load) {
                Val part = pruned.get(load.tensor());
                return part == null
                        ? super.load(load)
                        : part.at(Indices.zip(
                                applyDims(load.index()), part.shape(), (at, size) -> size.is(1) ? Dim.ZERO : at));
            }
        };
        List<Node> nodes = new ArrayList<>();
        for (Node node : stretch.nodes()) {
            Map<Integer, Dim> need = needs.getOrDefault(node.output(), Map.of());
            if (!need.isEmpty()) {
                GraphBuilder g = stretch.builder(node);
                pruned.put(node.output(), part(g, node, need, redirect, pruned));
                nodes.addAll(g.finish(List.of(), List.of()).nodes().stream()
                        .filter(step -> !(step.op() instanceof Op.Check))
                        .toList());
            } else if (node.op() instanceof Op.Map map && node.inputs().stream().anyMatch(pruned::containsKey)) {
                nodes.add(Node.of(new Op.Map(map.axes(), redirect.apply(map.body())), node.output(), node.origin()));
            } else {
                nodes.add(node);
            }
        }
        return stretch.with(nodes);
    }

    /** For each value that can be pruned, the one position that is read along some of its axes. */
    private static Map<Val, Map<Integer, Dim>> needs(Stretch stretch) {
        Map<Val, Map<Integer, Dim>> reads = new HashMap<>();
        Map<Val, Map<Integer, Dim>> needs = new HashMap<>();
        for (Node node : stretch.nodes().reversed()) {
            Map<Integer, Dim> need = new HashMap<>(reads.getOrDefault(node.output(), Map.of()));
            boolean plain = node.op() instanceof Op.Map map && map.pattern() == null;
            if (stretch.isExported(node.output()) || (!plain && product(node) == null)) {
                need.clear();
            } else if (!plain) {
                need.remove(node.output().rank() - 1);
            }
            needs.put(node.output(), need);
            if (!plain && need.isEmpty()) {
                node.inputs().forEach(input -> reads.put(input, new HashMap<>()));
                continue;
            }
            Op.Map map = (Op.Map) node.op();
            for (Term.Load load : Walker.loads(
                    need.isEmpty() ? map.body() : map.at(at(map.axes().index(), need)))) {
                Map<Integer, Dim> fixed = fixedPositions(load);
                reads.computeIfAbsent(load.tensor(), _ -> fixed).entrySet().retainAll(fixed.entrySet());
            }
        }
        return needs;
    }

    /** A position that may lie outside is left out, since the load could be guarded. */
    private static Map<Integer, Dim> fixedPositions(Term.Load load) {
        Map<Integer, Dim> fixed = new HashMap<>();
        for (int axis = 0; axis < load.index().size(); axis++) {
            Dim position = load.index().get(axis);
            Dim size = load.tensor().dim(axis);
            if (position.isConstant() && !size.is(1) && position.within(size).isTrue()) {
                fixed.put(axis, position);
            }
        }
        return fixed;
    }

    private static Pattern.@Nullable MatMul product(Node node) {
        return node.pattern() instanceof Pattern.MatMul product && !product.exact() && product.isLayer()
                ? product
                : null;
    }

    private static Val part(
            GraphBuilder g, Node node, Map<Integer, Dim> need, Rewriter redirect, Map<Val, Val> pruned) {
        Pattern.MatMul product = product(node);
        if (product == null) {
            Op.Map map = (Op.Map) node.op();
            List<Dim> shape = shape(node.output(), need);
            return g.map(node.output().element(), shape, index -> {
                List<Dim> whole = at(index, need);
                // A residual that is read in step with the result can still join a product's epilogue.
                Rewriter inStep = new Rewriter() {
                    @Override
                    protected Expr load(Term.Load load) {
                        Val other = load.tensor();
                        return node.inputs().size() > 1
                                        && !pruned.containsKey(other)
                                        && !other.isConstant()
                                        && other.shape().equals(node.output().shape())
                                        && load.index().equals(whole)
                                ? g.map(other.element(), shape, own -> other.at(at(own, need)))
                                        .at(index)
                                : super.load(load);
                    }
                };
                return redirect.apply(inStep.apply(map.at(whole)));
            });
        }
        Val left = product.left();
        Val known = pruned.get(left);
        Val rows = known != null && known.shape().equals(shape(left, need))
                ? known
                : g.map(left.element(), shape(left, need), index -> redirect.apply(left.at(at(index, need))));
        return MatMuls.product(g, rows, product.right(), product.bias());
    }

    private static List<Dim> at(List<Dim> index, Map<Integer, Dim> need) {
        return IntStream.range(0, index.size())
                .mapToObj(axis -> need.getOrDefault(axis, index.get(axis)))
                .toList();
    }

    private static List<Dim> shape(Val value, Map<Integer, Dim> need) {
        return IntStream.range(0, value.rank())
                .mapToObj(axis -> need.containsKey(axis) ? Dim.ONE : value.dim(axis))
                .toList();
    }
}
