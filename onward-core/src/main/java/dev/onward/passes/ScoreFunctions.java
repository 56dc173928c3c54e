package dev.onward.passes;

import dev.onward.ElementType;
import dev.onward.ir.Axes;
import dev.onward.ir.Codecs;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Pointwise;
import dev.onward.ir.Prim;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes attention's scores as a function of a product's element and of masks. A mask is whatever does not depend on
 * the product. It is stored only along the axes on which it varies, and once for all the layers that have the same.
 */
final class ScoreFunctions {
    record Found(Pattern.MatMul product, Pointwise function) {}

    private static final int MOST_STEPS = 12;
    private static final int MOST_MASKS = 3;

    private final Stretch stretch;
    private final Map<List<Dim>, Axes> spaces = new HashMap<>();
    private final Map<List<Object>, Val> masks = new HashMap<>();

    ScoreFunctions(Stretch stretch) {
        this.stretch = stretch;
    }

    /** Adds any new masks to the builder. Returns null unless the scores are pointwise in one batched product. */
    @Nullable
    Found find(GraphBuilder g, Val scores) {
        Axes axes = spaces.computeIfAbsent(scores.shape(), Axes::over);
        Inliner inliner = new Inliner(axes);
        Expr score = inliner.apply(scores.at(axes.index()));
        Map<Expr, Symbol> parts = new LinkedHashMap<>();
        Expr function = inliner.product == null ? null : separate(score, inliner.element, parts, new HashMap<>());
        if (inliner.product == null || function == null || function.type() != Scalar.F32 || parts.size() > MOST_MASKS) {
            return null;
        }
        List<Symbol> parameters = new ArrayList<>(List.of(inliner.element));
        parameters.addAll(parts.values());
        List<Val> tensors = new ArrayList<>();
        for (Expr part : parts.keySet()) {
            tensors.add(masks.computeIfAbsent(List.of(part, axes), _ -> mask(g, part, axes)));
        }
        return new Found(inliner.product, new Pointwise(parameters, function, tensors, List.of()));
    }

    /** Inlines the maps that only the scores use, as far back as the product. */
    private final class Inliner extends Rewriter {
        final Symbol element = Symbol.variable();
        final Axes axes;
        Pattern.@Nullable MatMul product;
        int steps;
        boolean started;

        Inliner(Axes axes) {
            this.axes = axes;
        }

        @Override
        protected Expr load(Term.Load load) {
            Val tensor = load.tensor();
            Node node = stretch.producer(tensor);
            // The softmax reads the scores themselves three times.
            boolean isOwn = !stretch.isExported(tensor) && (!started || stretch.onlyUser(tensor) != null);
            started = true;
            if (node == null || !isOwn || !(node.op() instanceof Op.Map map)) {
                return super.load(load);
            }
            if (product == null
                    && map.pattern() instanceof Pattern.MatMul found
                    && AttentionFusion.isBatched(found)
                    && tensor.scalar() == Scalar.F32
                    && tensor.shape().equals(axes.extents())
                    && load.index().equals(axes.index())) {
                Scaled left = scaled(found.left());
                Scaled right = scaled(found.right());
                product = new Pattern.MatMul(left.tensor, right.tensor, null);
                return Expr.variable(Scalar.F32, element).mul(left.factor.mul(right.factor));
            }
            boolean plain = map.pattern() == null && !map.body().hasFold() && steps++ < MOST_STEPS;
            return plain ? apply(Codecs.unstored(tensor.element(), map.at(load.index()))) : super.load(load);
        }
    }

    private record Scaled(Val tensor, Expr factor) {}

    /** Takes a constant factor off an operand, since applying it to the scores needs no kernel. */
    private Scaled scaled(Val operand) {
        Node node = stretch.producer(operand);
        if (node != null
                && node.op() instanceof Op.Map map
                && map.body().term() instanceof Term.Apply(Prim prim, List<Expr> factors)
                && prim == Prim.MUL
                && factors.get(1).isLiteral()
                && PointwiseMaps.isAtOwnIndex(factors.get(0), map)
                && node.inputs().getFirst().element() == operand.element()) {
            return new Scaled(node.inputs().getFirst(), factors.get(1));
        }
        return new Scaled(operand, Expr.of(Scalar.F32, 1));
    }

    /** Replaces each largest part that is free of the product by a variable, or returns null where that cannot be. */
    private static @Nullable Expr separate(Expr expr, Symbol element, Map<Expr, Symbol> parts, Map<Expr, Expr> done) {
        if (expr.isLiteral() || expr.term() instanceof Term.Variable || done.containsKey(expr)) {
            return done.getOrDefault(expr, expr);
        }
        if (!expr.symbols().contains(element)) {
            boolean fitsFloat = expr.type() == Scalar.F32 || expr.type() == Scalar.BOOL;
            return fitsFloat
                    ? Expr.variable(Scalar.F32, parts.computeIfAbsent(expr, _ -> Symbol.variable()))
                            .to(expr.type())
                    : null;
        }
        if (!(expr.term() instanceof Term.Apply(Prim prim, List<Expr> operands))) {
            return null;
        }
        List<Expr> separated = new ArrayList<>();
        for (Expr operand : operands) {
            Expr one = separate(operand, element, parts, done);
            if (one == null) {
                return null;
            }
            separated.add(one);
        }
        done.put(expr, Expr.apply(prim, expr.type(), separated));
        return done.get(expr);
    }

    private static Val mask(GraphBuilder g, Expr part, Axes axes) {
        List<Integer> varying = IntStream.range(0, axes.rank())
                .filter(axis -> part.symbols().contains(axes.symbols().get(axis)))
                .boxed()
                .toList();
        Axes own = axes.select(varying);
        Val stored = g.map(
                ElementType.FLOAT32,
                own.extents(),
                index -> new Rewriter().bind(own, index).apply(part).to(Scalar.F32));
        int added = 4 - axes.rank();
        List<Dim> shape = Indices.toRank(axes.extents(), 4, Dim.ONE);
        return g.map(
                ElementType.FLOAT32,
                shape,
                index -> stored.at(
                        varying.stream().map(axis -> index.get(axis + added)).toList()));
    }
}
