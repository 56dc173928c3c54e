package dev.onward.ops;

import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Losses of a classifier. */
public final class Losses {
    public enum Reduction {
        NONE,
        SUM,
        /** Weighted by the targets' weights. */
        MEAN
    }

    private Losses() {}

    /**
     * The negative log-likelihood of targets [N, rest...] under log-probabilities [N, classes, rest...].
     *
     * @param ignored a target that counts for nothing
     */
    public static Val likelihood(
            GraphBuilder g, Val logs, Val targets, @Nullable Val weights, @Nullable Long ignored, Reduction reduction) {
        Operands.requireRankAtLeast("scores", logs, 2);
        List<Dim> shape = Indices.without(logs.shape(), 1);
        Operands.requireShape(g, "targets", targets, shape);
        Operands.requireShape(g, "class weights", weights, logs.dim(1));
        Expr zero = Expr.of(logs.scalar(), 0);
        Function<Dim, Expr> weight = label -> weights == null ? zero.constant(1) : weights.at(label);
        BiFunction<List<Dim>, Function<Dim, Expr>, Expr> ofTarget = (index, term) -> Expr.when(
                ignored == null ? Expr.TRUE : targets.at(index).to(I64).ne(Expr.of(I64, ignored.longValue())),
                () -> Operands.lookUp(g, "a target", targets.at(index), logs.dim(1), term),
                () -> zero);
        Function<List<Dim>, Expr> loss = index -> ofTarget.apply(
                index, label -> logs.at(Indices.inserted(index, 1, label)).neg().mul(weight.apply(label)));
        if (reduction == Reduction.NONE) {
            return g.map(logs.element(), shape, loss);
        }
        return g.map(logs.element(), List.of(), _ -> {
            Expr sum = Fold.sum(zero.type(), shape, loss);
            return reduction == Reduction.SUM
                    ? sum
                    : sum.div(Fold.sum(zero.type(), shape, index -> ofTarget.apply(index, weight)));
        });
    }
}
