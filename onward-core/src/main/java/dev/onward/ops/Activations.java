package dev.onward.ops;

import dev.onward.ir.Expr;

/** The scalar functions that networks apply between layers. */
public final class Activations {
    private Activations() {}

    public static Expr relu(Expr x) {
        return x.max(0);
    }

    public static Expr leakyRelu(Expr x, Expr slope) {
        return x.lt(0).select(x.mul(slope), x);
    }

    public static Expr sigmoid(Expr x) {
        return x.constant(1).div(x.neg().exp().add(1));
    }

    public static Expr swish(Expr x, double alpha) {
        return x.mul(sigmoid(x.mul(alpha)));
    }

    public static Expr hardSigmoid(Expr x, double slope, double offset) {
        return x.mul(slope).add(offset).max(0).min(1);
    }

    public static Expr hardSwish(Expr x) {
        return x.mul(hardSigmoid(x, 1.0 / 6, 0.5));
    }

    public static Expr elu(Expr x, double alpha) {
        return x.lt(0).select(x.expm1().mul(alpha), x);
    }

    public static Expr celu(Expr x, double alpha) {
        return x.lt(0).select(x.div(alpha).expm1().mul(alpha), x);
    }

    public static Expr gelu(Expr x) {
        return x.mul(0.5).mul(x.mul(Math.sqrt(0.5)).erf().add(1));
    }

    public static Expr geluTanh(Expr x) {
        Expr inner = x.mul(x).mul(x).mul(0.044715).add(x).mul(Math.sqrt(2 / Math.PI));
        return x.mul(0.5).mul(inner.tanh().add(1));
    }

    /** {@code log(1 + exp(x))}, without overflow. */
    public static Expr softplus(Expr x) {
        return x.max(0).add(x.abs().neg().exp().log1p());
    }

    public static Expr softsign(Expr x) {
        return x.div(x.abs().add(1));
    }

    public static Expr mish(Expr x) {
        return x.mul(softplus(x).tanh());
    }

    /** Zero unless {@code x} is above the threshold. */
    public static Expr threshold(Expr x, double threshold) {
        return x.gt(threshold).select(x, x.constant(0));
    }

    /** Zero within {@code limit} of zero; anything else moves towards it by {@code bias}. */
    public static Expr shrink(Expr x, double limit, double bias) {
        return x.lt(-limit).select(x.add(bias), x.gt(limit).select(x.sub(bias), x.constant(0)));
    }

    public static Expr selu(Expr x) {
        return elu(x, 1.6732632423543772).mul(1.0507009873554805);
    }
}
