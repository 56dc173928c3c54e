package dev.onward.ir;

import dev.onward.Tensor;

/** Computes constants. */
@FunctionalInterface
public interface Evaluator {
    /** One output of a compute node whose inputs are all constants. */
    Tensor evaluate(Node node, Val output);
}
