package dev.onward.passes;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import dev.onward.ir.Walker;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Recognises maps that compute a float from elements at their own index. */
final class PointwiseMaps {
    private PointwiseMaps() {}

    /** The node's map, if its body holds only operations, literals and loads that pass a test. */
    static Op.@Nullable Map of(Node node, Predicate<Expr> allowedLoad) {
        if (!(node.op() instanceof Op.Map map)
                || map.pattern() != null
                || map.body().type() != Scalar.F32) {
            return null;
        }
        boolean plain = Walker.parts(map.body()).stream().allMatch(part -> switch (part.term()) {
            case Term.Literal _, Term.Apply _ -> true;
            case Term.Load _ -> part.type() == Scalar.F32 && allowedLoad.test(part);
            default -> false;
        });
        return plain && node.output().element().bits() >= 16 ? map : null;
    }

    static boolean isAtOwnIndex(Expr load, Op.Map map) {
        return load.term() instanceof Term.Load(Val tensor, List<Dim> index)
                && tensor.element().bits() >= 16
                && tensor.shape().equals(map.axes().extents())
                && index.equals(map.axes().index());
    }

    /** The float32 constant of an expression that {@link #isPerChannel}. */
    static Val vector(GraphBuilder g, Expr expr, Op.Map map, int axis) {
        Symbol channel = map.axes().symbols().get(axis);
        return g.constantMap(
                ElementType.FLOAT32,
                List.of(map.axes().extents().get(axis)),
                index -> new Rewriter().bind(channel, index.getFirst()).apply(expr));
    }

    /** Whether an expression reads only constants, at positions that depend on nothing but one axis. */
    static boolean isPerChannel(Expr expr, Op.Map map, int axis) {
        return map.axes().extents().get(axis).isConstant()
                && List.of(map.axes().symbols().get(axis)).containsAll(expr.symbols())
                && Walker.loads(expr).stream().allMatch(load -> load.tensor().isConstant());
    }
}
