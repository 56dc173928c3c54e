package dev.onward.formats.onnx;

import dev.onward.OnwardException;
import dev.onward.ir.Expr;
import dev.onward.ops.Activations;
import java.util.Iterator;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** The activations that recurrent and fused operators name. Each takes the next of the parameters that it has. */
record NamedActivations(Iterator<Float> alphas, Iterator<Float> betas) {
    /** The values of an attribute, or none. */
    static Iterator<Float> parameters(NodeContext n, String attribute) {
        float[] values = n.has(attribute) ? n.reals(attribute) : new float[0];
        return IntStream.range(0, values.length).mapToObj(i -> values[i]).iterator();
    }

    UnaryOperator<Expr> next(String name) {
        return switch (name.toLowerCase(Locale.ROOT)) {
            case "relu" -> Activations::relu;
            case "tanh" -> Expr::tanh;
            case "sigmoid" -> Activations::sigmoid;
            case "softsign" -> Activations::softsign;
            case "softplus" -> Activations::softplus;
            case "hardswish" -> Activations::hardSwish;
            case "leakyrelu" -> with(0.01f, (x, alpha) -> Activations.leakyRelu(x, x.constant(alpha)));
            case "thresholdedrelu" -> with(1, Activations::threshold);
            case "elu" -> with(1, Activations::elu);
            case "affine" -> with(1, 0, (x, alpha, beta) -> x.mul(alpha).add(beta));
            case "scaledtanh" ->
                with(1, 1, (x, alpha, beta) -> x.mul(beta).tanh().mul(alpha));
            case "hardsigmoid" -> with(0.2f, 0.5f, Activations::hardSigmoid);
            case "selu" ->
                with(
                        1.6732632f,
                        1.050701f,
                        (x, alpha, gamma) -> Activations.elu(x, alpha).mul(gamma));
            case "clip" ->
                with(
                        Float.NEGATIVE_INFINITY,
                        Float.POSITIVE_INFINITY,
                        (x, low, high) -> x.max(low).min(high));
            default -> throw new OnwardException("expected the name of an activation, but found '" + name + "'");
        };
    }

    private interface OfOne {
        Expr apply(Expr x, double alpha);
    }

    private interface OfTwo {
        Expr apply(Expr x, double alpha, double beta);
    }

    private UnaryOperator<Expr> with(float usual, OfOne function) {
        float alpha = alphas.hasNext() ? alphas.next() : usual;
        return x -> function.apply(x, alpha);
    }

    private UnaryOperator<Expr> with(float usualAlpha, float usualBeta, OfTwo function) {
        float alpha = alphas.hasNext() ? alphas.next() : usualAlpha;
        float beta = betas.hasNext() ? betas.next() : usualBeta;
        return x -> function.apply(x, alpha, beta);
    }
}
