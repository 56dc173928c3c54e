package dev.onward.formats.onnx;

import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Recurrences;
import dev.onward.ops.Scores;
import dev.onward.ops.SupportVectors;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/** The linear models and support vector machines of ai.onnx.ml. */
final class LinearOperators {
    private LinearOperators() {}

    static void register(Operators ml) {
        ml.add("LinearRegressor", 1, n -> Tables.Transform.of(n).apply(n.g(), affine(n, n.positive("targets", 1))));
        ml.addMany("LinearClassifier", 1, LinearOperators::classify);
        ml.add("SVMRegressor", 1, LinearOperators::regressByVectors);
        ml.addMany("SVMClassifier", 1, LinearOperators::classifyByVectors);
    }

    private static Val affine(NodeContext n, int outputs) {
        Val intercepts = n.has("intercepts") ? n.g().constant(Tables.first(n, "intercepts")) : null;
        return Recurrences.project(n.g(), Tables.features(n), Tables.matrix(n, "coefficients", outputs), intercepts);
    }

    private static Tensor labels(NodeContext n) {
        return Tables.first(n, "classlabels_strings", "classlabels_ints");
    }

    private static List<Val> classify(NodeContext n) {
        return decide(
                n,
                affine(
                        n,
                        n.has("intercepts")
                                ? n.reals("intercepts").length
                                : labels(n).count()));
    }

    private static List<Val> decide(NodeContext n, Val raw) {
        Val scores = raw.dim(1).is(1) && labels(n).count() == 2 ? Scores.ofBothClasses(n.g(), raw, 0) : raw;
        return List.of(
                Tables.best(n.g(), scores, labels(n)), Tables.Transform.of(n).apply(n.g(), scores));
    }

    private static Val likeness(NodeContext n, String vectors, int count) {
        float[] given = Arrays.copyOf(n.has("kernel_params") ? n.reals("kernel_params") : new float[0], 3);
        return new SupportVectors.Kernel(
                        Choices.of(n, "kernel_type", SupportVectors.Kind.LINEAR), given[0], given[1], given[2])
                .between(n.g(), Tables.features(n), Tables.matrix(n, vectors, count));
    }

    /** A machine without support vectors has one row of coefficients for each output. */
    private static Val withoutVectors(NodeContext n, int outputs) {
        Val products = Recurrences.project(n.g(), Tables.features(n), Tables.matrix(n, "coefficients", outputs), null);
        return Elementwise.binary(n.g(), products, rho(n), Expr::add);
    }

    private static Val rho(NodeContext n) {
        return n.g().constant(Tables.first(n, "rho"));
    }

    private static Val regressByVectors(NodeContext n) {
        GraphBuilder g = n.g();
        Val raw = n.integer("n_supports", 0) == 0
                ? withoutVectors(n, 1)
                : Recurrences.project(
                        g,
                        likeness(n, "support_vectors", n.positive("n_supports")),
                        Tables.matrix(n, "coefficients", 1),
                        rho(n));
        return n.flag("one_class", false)
                ? Elementwise.unary(g, raw, x -> x.gt(0).select(x.constant(1), x.constant(-1)))
                : Tables.Transform.of(n).apply(g, raw);
    }

    private static List<Val> classifyByVectors(NodeContext n) {
        GraphBuilder g = n.g();
        int classes = labels(n).count();
        long[] counts = n.integers("vectors_per_class", classes, 0);
        int vectors = Sizes.count(new long[] {LongStream.of(counts).sum()});
        if (vectors == 0) {
            return decide(n, withoutVectors(n, classes));
        }
        Val decisions = Recurrences.project(
                g, likeness(n, "support_vectors", vectors), g.constant(contests(n, counts, vectors)), rho(n));
        Val scores;
        if (n.has("prob_a") && n.reals("prob_a").length > 0) {
            scores = SupportVectors.probabilities(
                    g,
                    decisions,
                    g.constant(Tables.first(n, "prob_a")),
                    g.constant(Tables.first(n, "prob_b")),
                    classes);
        } else {
            scores = classes == 2 ? Scores.ofBothClasses(g, decisions, 0) : decisions;
        }
        return List.of(
                Tables.best(g, SupportVectors.votes(g, decisions, classes), labels(n)),
                Tables.Transform.of(n).apply(g, scores));
    }

    /** The weight of each vector in each contest. The file has a row for each rival of the vector's own class. */
    private static Tensor contests(NodeContext n, long[] counts, int vectors) {
        int classes = counts.length;
        float[] given = n.reals("coefficients");
        long contests = classes * (classes - 1L) / 2;
        if (given.length != (classes - 1L) * vectors
                || n.reals("rho").length != contests
                || LongStream.of(counts).anyMatch(count -> count < 0)) {
            throw new OnwardException(
                    "expected coefficients and offsets for " + classes + " classes with " + Arrays.toString(counts)
                            + " vectors, but found " + given.length + " and " + n.reals("rho").length);
        }
        long[] ends = counts.clone();
        Arrays.parallelPrefix(ends, Long::sum);
        float[] weights = new float[Sizes.count(new long[] {contests, vectors})];
        int row = 0;
        for (int first = 0; first < classes; first++) {
            for (int second = first + 1; second < classes; second++, row += vectors) {
                for (int own : new int[] {first, second}) {
                    int start = (int) (ends[own] - counts[own]);
                    int rival = own == first ? second - 1 : first;
                    System.arraycopy(given, rival * vectors + start, weights, row + start, (int) counts[own]);
                }
            }
        }
        return Tensor.of(weights, contests, vectors);
    }
}
