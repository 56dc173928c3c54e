package dev.onward.ops;

import dev.onward.ir.Expr;
import java.util.List;

/** One step of gradient descent for one element. */
public final class Optimisers {
    /** Gives the new weight, and then the new value of each thing that the optimiser remembers. */
    @FunctionalInterface
    public interface Rule {
        List<Expr> step(Expr rate, Expr count, Expr weight, Expr gradient, List<Expr> memory);
    }

    private Optimisers() {}

    /** Remembers the sum of squared gradients. */
    public static Rule adagrad(double decay, double epsilon) {
        return (rate, count, weight, gradient, memory) -> {
            Expr squares = memory.getFirst().add(gradient.mul(gradient));
            Expr slowed = rate.div(count.mul(decay).add(1));
            return List.of(weight.sub(slowed.mul(gradient).div(squares.sqrt().add(epsilon))), squares);
        };
    }

    /** Remembers the running means of the gradient and of its square. The new weight shrinks by {@code shrink}. */
    public static Rule adam(double alpha, double beta, double epsilon, double shrink) {
        return (rate, count, weight, gradient, memory) -> {
            Expr mean = memory.get(0).mul(alpha).add(gradient.mul(1 - alpha));
            Expr squares = memory.get(1).mul(beta).add(gradient.mul(gradient).mul(1 - beta));
            Expr one = count.constant(1);
            Expr unbiased = one.sub(count.constant(beta).pow(count))
                    .sqrt()
                    .div(one.sub(count.constant(alpha).pow(count)));
            Expr step = rate.mul(count.gt(0).select(unbiased, one))
                    .mul(mean.div(squares.sqrt().add(epsilon)));
            return List.of(weight.sub(step).mul(1 - shrink), mean, squares);
        };
    }

    /** Remembers a velocity, which keeps {@code alpha} of itself and after the first step takes {@code beta} of the gradient. */
    public static Rule momentum(double alpha, double beta, boolean nesterov) {
        return (rate, count, weight, gradient, memory) -> {
            Expr velocity = memory.getFirst().mul(alpha).add(count.gt(0).select(gradient.mul(beta), gradient));
            return List.of(weight.sub(rate.mul(nesterov ? gradient.add(velocity.mul(alpha)) : velocity)), velocity);
        };
    }
}
