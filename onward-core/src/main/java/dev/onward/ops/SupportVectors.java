package dev.onward.ops;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT32;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.I32;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.Supplier;

/** Support vector machines, in LIBSVM's terms. */
public final class SupportVectors {
    private static final int MOST_ROUNDS = 100;
    private static final double TOLERANCE = 0.005;
    private static final double LEAST_CHANCE = 1e-7;

    public enum Kind {
        LINEAR,
        POLY,
        RBF,
        SIGMOID
    }

    /** A measure of likeness between two rows. */
    public record Kernel(Kind kind, double gamma, double offset, double degree) {
        /** [rows, vectors] from [rows, features] and [vectors, features]. */
        public Val between(GraphBuilder g, Val x, Val vectors) {
            if (kind == Kind.RBF) {
                Operands.requireShape(g, "features", x, x.dim(0), vectors.dim(1));
                return g.map(
                        x.element(),
                        List.of(x.dim(0), vectors.dim(0)),
                        i -> Fold.sum(x.scalar(), List.of(x.dim(1)), k -> {
                                    Expr difference =
                                            x.at(i.get(0), k.getFirst()).sub(vectors.at(i.get(1), k.getFirst()));
                                    return difference.mul(difference);
                                })
                                .mul(-gamma)
                                .exp());
            }
            Val dots = Recurrences.project(g, x, vectors, null);
            return kind == Kind.LINEAR
                    ? dots
                    : Elementwise.unary(g, dots, dot -> {
                        Expr moved = dot.mul(gamma).add(offset);
                        return kind == Kind.POLY ? moved.pow(moved.constant(degree)) : moved.tanh();
                    });
        }
    }

    private SupportVectors() {}

    /** The place of the contest between two classes, in the order (0, 1), (0, 2), ..., (1, 2), ... */
    private static Dim contest(Dim a, Dim b, int classes) {
        Expr low = a.min(b).to(I32);
        Expr earlier = low.mul(low.neg().add(2 * classes - 3)).shr(1);
        return Dim.clamped(earlier.add(a.max(b).to(I32)).sub(1), Dim.of(classes * (classes - 1L) / 2));
    }

    /** How many contests each class wins, [rows, classes]. A positive decision [rows, contests] favours the first. */
    public static Val votes(GraphBuilder g, Val decisions, int classes) {
        return g.map(
                INT32,
                List.of(decisions.dim(0), Dim.of(classes)),
                i -> Fold.sum(I32, Dim.list(classes), other -> {
                    Dim own = i.get(1);
                    Dim rival = other.getFirst();
                    Expr firstWins =
                            decisions.at(i.get(0), contest(own, rival, classes)).gt(0);
                    return firstWins.select(own.lt(rival), rival.lt(own)).to(I32);
                }));
    }

    /** Class probabilities from decisions, by Platt's sigmoid for each contest and Wu, Lin and Weng's coupling. */
    public static Val probabilities(GraphBuilder g, Val decisions, Val slopes, Val offsets, int classes) {
        Operands.requireShape(g, "sigmoid slopes", slopes, decisions.dim(1));
        Operands.requireShape(g, "sigmoid offsets", offsets, decisions.dim(1));
        Dim count = Dim.of(classes);
        List<Dim> square = List.of(decisions.dim(0), count, count);
        Val beats = g.map(FLOAT32, square, i -> {
            Dim contest = contest(i.get(1), i.get(2), classes);
            Expr odds = decisions.at(i.get(0), contest).mul(slopes.at(contest)).add(offsets.at(contest));
            Expr first = Activations.sigmoid(odds.neg()).max(LEAST_CHANCE).min(1 - LEAST_CHANCE);
            return i.get(1)
                    .eq(i.get(2))
                    .select(
                            first.constant(0),
                            i.get(1).lt(i.get(2)).select(first, first.neg().add(1)));
        });
        Val form = g.map(
                FLOAT32,
                square,
                i -> Expr.when(
                        i.get(1).eq(i.get(2)),
                        () -> Fold.sum(F32, List.of(count), j -> {
                            Expr loses = beats.at(i.get(0), j.getFirst(), i.get(1));
                            return loses.mul(loses);
                        }),
                        () -> beats.at(i)
                                .mul(beats.at(i.get(0), i.get(2), i.get(1)))
                                .neg()));
        return minimise(g, form, classes);
    }

    /** The distribution p that minimises p'Qp for each matrix Q, by LIBSVM's coordinate descent and stopping rule. */
    private static Val minimise(GraphBuilder g, Val form, int classes) {
        List<Dim> shape = form.shape().subList(0, 2);
        Dim count = shape.get(1);
        Expr zero = Expr.of(F32, 0);
        return g.routine(shape.subList(0, 1), (r, task) -> {
                    Dim row = task.getFirst();
                    var p = r.output(FLOAT32, shape, _ -> zero.constant(1.0 / classes));
                    var qp = r.output(FLOAT32, shape);
                    var total = r.variable(zero);
                    var round = r.variable(Expr.of(I32, 0));
                    Supplier<Expr> unsettled = () -> {
                        total.set(zero);
                        r.forEach(count, i -> {
                            var sum = r.variable(zero);
                            r.forEach(
                                    count,
                                    j -> sum.set(
                                            sum.get().add(form.at(row, i, j).mul(p.get(row, j)))));
                            qp.set(List.of(row, i), sum.get());
                            total.set(total.get().add(p.get(row, i).mul(sum.get())));
                        });
                        var error = r.variable(zero);
                        r.forEach(
                                count,
                                i -> error.set(error.get()
                                        .max(qp.get(row, i).sub(total.get()).abs())));
                        return round.get().lt(MOST_ROUNDS).and(error.get().ge(TOLERANCE / classes));
                    };
                    r.whileTrue(unsettled, () -> {
                        round.set(round.get().add(1));
                        r.forEach(count, i -> {
                            Expr own = qp.get(row, i);
                            Expr step = total.get().sub(own).div(form.at(row, i, i));
                            Expr grown = step.add(1);
                            p.set(List.of(row, i), p.get(row, i).add(step));
                            total.set(total.get()
                                    .add(step.mul(step.mul(form.at(row, i, i)).add(own.mul(2))))
                                    .div(grown)
                                    .div(grown));
                            r.forEach(count, j -> {
                                qp.set(
                                        List.of(row, j),
                                        qp.get(row, j)
                                                .add(step.mul(form.at(row, i, j)))
                                                .div(grown));
                                p.set(List.of(row, j), p.get(row, j).div(grown));
                            });
                        });
                    });
                })
                .getFirst();
    }
}
