package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.ScalarFunction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * An innermost loop of a generated kernel, over whole vectors. It stores each result, or else reduces them.
 *
 * <p>The arguments are the length; the results; and for each parameter its address if it is a stream of floats, or else
 * the bits of its one value. A reduction returns the bits of its total.
 */
record Sweep(
        ScalarFunction function,
        List<Boolean> streams,
        @Nullable Prim reducer) implements MicroKernel.Description {
    static final int FIRST_PARAMETER = 2;

    @Override
    public Formula write(Code code, Variable[] arguments) {
        List<Formula> parameters = new ArrayList<>();
        for (int i = 0; i < streams.size(); i++) {
            Formula argument = arguments[FIRST_PARAMETER + i];
            parameters.add(
                    streams.get(i) ? code.pointer(argument) : code.let(code.splat(argument.fromBits(Scalar.F32))));
        }
        Function<Formula, Formula> resultAt = at -> {
            List<Formula> values = new ArrayList<>();
            for (int i = 0; i < streams.size(); i++) {
                values.add(streams.get(i) ? code.loadVector(parameters.get(i).add(at)) : parameters.get(i));
            }
            return code.apply(function, values);
        };
        int step = code.target().vectorBytes();
        Prim prim = reducer;
        if (prim == null) {
            Formula results = code.pointer(arguments[1]);
            code.sweep(arguments[0], step, at -> code.storeVector(results.add(at), resultAt.apply(at)));
            return Formula.of(0L);
        }
        float identity = prim == Prim.ADD ? -0f : prim == Prim.MAX ? Float.NEGATIVE_INFINITY : Float.POSITIVE_INFINITY;
        Variable totals = code.let(code.splat(Formula.of(identity)));
        code.sweep(arguments[0], step, at -> code.set(totals, resultAt.apply(at).with(prim, totals)));
        return joinLanes(totals, prim, 0, code.target().lanes()).toBits();
    }

    /** In a fixed order, which the Vector API's own reduction does not promise. */
    private static Formula joinLanes(Formula totals, Prim prim, int from, int count) {
        return count == 1
                ? new Formula.Lane(totals, from)
                : joinLanes(totals, prim, from, count / 2)
                        .with(prim, joinLanes(totals, prim, from + count / 2, count / 2));
    }

    @Override
    public long[] sample(long memory, Target target) {
        long[] arguments = new long[MicroKernel.ARGUMENTS];
        Arrays.fill(arguments, memory);
        arguments[0] = 8L * target.vectorBytes();
        return arguments;
    }
}
