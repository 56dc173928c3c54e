package dev.onward.formats.onnx;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT32;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Losses;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Operands;
import dev.onward.ops.Optimisers;
import dev.onward.ops.Randoms;
import java.util.List;
import java.util.stream.IntStream;

/** Losses, optimisers and random numbers. */
final class TrainingOperators {
    private TrainingOperators() {}

    static void register(Operators ops) {
        ops.add("NegativeLogLikelihoodLoss", 12, n -> loss(n, n.input(0)));
        ops.addMany("SoftmaxCrossEntropyLoss", 12, TrainingOperators::crossEntropy);

        ops.add("RandomUniform", 1, n -> uniform(n, FLOAT32, Dim.list(n.integers("shape"))));
        ops.add(
                "RandomUniformLike",
                1,
                n -> uniform(n, n.input(0).element(), n.input(0).shape()));
        ops.add("RandomNormal", 1, n -> normal(n, FLOAT32, Dim.list(n.integers("shape"))));
        ops.add(
                "RandomNormalLike",
                1,
                n -> normal(n, n.input(0).element(), n.input(0).shape()));
        ops.add(
                "Bernoulli",
                15,
                n -> Randoms.bernoulli(n.g(), n.type("dtype", n.input(0).element()), n.input(0), seed(n)));
        ops.add(
                "Multinomial",
                7,
                n -> Randoms.multinomial(
                        n.g(), n.type("dtype", INT32), n.input(0), Dim.of(n.positive("sample_size", 1)), seed(n)));

        Operators training = ops.in("ai.onnx.preview.training");
        training.addMany(
                "Adagrad",
                1,
                n -> optimise(n, 1, Optimisers.adagrad(n.real("decay_factor", 0), n.real("epsilon", 1e-6f))));
        training.addMany(
                "Adam",
                1,
                n -> optimise(
                        n,
                        2,
                        Optimisers.adam(
                                n.real("alpha", 0.9f),
                                n.real("beta", 0.999f),
                                n.real("epsilon", 1e-6f),
                                n.real("norm_coefficient_post", 0))));
        training.addMany(
                "Momentum",
                1,
                n -> optimise(
                        n,
                        1,
                        Optimisers.momentum(
                                n.real("alpha"),
                                n.real("beta"),
                                n.choice("mode", "standard", "nesterov").equals("nesterov"))));
    }

    private static Val loss(NodeContext n, Val logs) {
        Long ignored = n.has("ignore_index") ? n.integer("ignore_index") : null;
        return Losses.likelihood(
                n.g(), logs, n.input(1), n.optional(2), ignored, Choices.of(n, "reduction", Losses.Reduction.MEAN));
    }

    private static List<Val> crossEntropy(NodeContext n) {
        Val logs =
                Normalisations.logSoftmax(n.g(), n.input(0), List.of(n.input(0).axis(1)));
        return List.of(loss(n, logs), logs);
    }

    /** A node without a seed takes one from its description, so that it differs from the others. */
    private static long seed(NodeContext n) {
        return n.has("seed")
                ? Float.floatToIntBits(n.real("seed"))
                : n.g().origin().hashCode();
    }

    private static Val uniform(NodeContext n, ElementType type, List<Dim> shape) {
        return Randoms.uniform(n.g(), n.type("dtype", type), shape, seed(n), n.real("low", 0), n.real("high", 1));
    }

    private static Val normal(NodeContext n, ElementType type, List<Dim> shape) {
        return Randoms.normal(n.g(), n.type("dtype", type), shape, seed(n), n.real("mean", 0), n.real("scale", 1));
    }

    /** After the rate and the count come all weights, all gradients, and then each kind of memory. */
    private static List<Val> optimise(NodeContext n, int memories, Optimisers.Rule rule) {
        GraphBuilder g = n.g();
        Expr rate = Operands.only(g, "the learning rate", n.input(0));
        Expr count = Operands.only(g, "the update count", n.input(1));
        int tensors = (int) Operands.share(g, "the inputs", Dim.of(n.inputCount() - 2L), Dim.of(2L + memories))
                .value();
        return IntStream.range(0, tensors * (1 + memories))
                .mapToObj(output -> {
                    List<Val> inputs = IntStream.range(0, 2 + memories)
                            .mapToObj(kind -> n.input(2 + kind * tensors + output % tensors))
                            .toList();
                    return Elementwise.apply(g, inputs.getFirst().element(), inputs, x -> {
                        Expr weight = x.getFirst();
                        Expr gradient =
                                weight.mul(n.real("norm_coefficient", 0)).add(x.get(1));
                        return rule.step(
                                        rate.to(weight.type()),
                                        count.to(weight.type()),
                                        weight,
                                        gradient,
                                        Indices.from(x, 2))
                                .get(output / tensors);
                    });
                })
                .toList();
    }
}
