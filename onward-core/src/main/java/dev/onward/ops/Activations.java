package dev.onward.ops;

import dev.onward.ir.Expr;

/** The scalar functions that networks apply between layers. */
public final class Activations {
    private Activations() {}

    public static Expr relu(Expr x) {
        return x.max(0);
    }

    public static Expr sigmoid(Expr x) {
        return x.constant(1).div(x.neg().exp().add(1));
    }
}
