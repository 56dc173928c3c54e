package dev.onward.ir;

import dev.onward.Limits;
import dev.onward.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Bounds the work of building one graph, which a small file can otherwise make endless. Its regions share this. */
final class Effort {
    /** Computing a constant recurses through those that it is made from, and repeats the large ones that are shared. */
    private static final int LONGEST_RECIPE = 100;

    private final Limits limits;
    private final Map<Val, Integer> recipes = new HashMap<>();
    private long steps;
    private long operations;

    Effort(Limits limits) {
        this.limits = limits;
    }

    void countStep() {
        Limit.NODES.require(limits, ++steps, "the graph, with its calls and loops written out,");
    }

    void countOperation() {
        Limit.NODES.require(limits, ++operations, "the graph, with its calls and loops written out,", 1, "operations");
    }

    long operations() {
        return operations;
    }

    /** A constant that is computed from others when it is needed or, at the end of a long chain of those, now. */
    Val constant(Type.Array type, List<Val> inputs, Supplier<Tensor> compute) {
        int length = 1
                + inputs.stream()
                        .mapToInt(input -> recipes.getOrDefault(input, 0))
                        .sum();
        if (length > LONGEST_RECIPE) {
            return Val.constant(compute.get());
        }
        Val deferred = Val.deferred(type, compute);
        recipes.put(deferred, length);
        return deferred;
    }
}
