package dev.onward.ops;

import static dev.onward.ir.Scalar.F64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;

/** What classical classifiers do to their scores [rows, classes]. */
public final class Scores {
    private static final int NEWTON_STEPS = 3;

    private Scores() {}

    /** From the score [rows, 1] of the second of two classes, those of both, which add up to {@code total}. */
    public static Val ofBothClasses(GraphBuilder g, Val scores, double total) {
        return g.map(scores.element(), List.of(scores.dim(0), Dim.of(2)), index -> {
            Expr second = scores.at(index.getFirst(), Dim.ZERO);
            return Tuples.pick(index.get(1), List.of(second.neg().add(total), second));
        });
    }

    /** A softmax in which scores of zero stay zero, unless all are. */
    public static Val softmaxOfNonZero(GraphBuilder g, Val scores) {
        return Normalisations.softmax(
                g, Elementwise.unary(g, scores, x -> x.eq(0).select(x.constant(-Float.MAX_VALUE), x)), List.of(1));
    }

    /** The quantile of the standard normal distribution: Winitzki's inverse of erf, refined by Newton's method. */
    public static Expr probit(Expr chance) {
        double a = 0.147;
        Expr y = chance.to(F64).mul(2).sub(1);
        Expr log = y.mul(y).neg().log1p();
        Expr middle = log.mul(0.5).add(2 / (Math.PI * a));
        Expr size = middle.mul(middle).sub(log.div(a)).sqrt().sub(middle).max(0).sqrt();
        Expr x = size;
        for (int step = 0; step < NEWTON_STEPS; step++) {
            x = x.sub(x.erf().sub(y.abs()).mul(x.mul(x).exp()).mul(Math.sqrt(Math.PI) / 2));
        }
        Expr root = y.abs().lt(1).select(x, size).mul(Math.sqrt(2));
        return y.lt(0).select(root.neg(), root).to(chance.type());
    }
}
