package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Cell;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.ScalarFunction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * An innermost loop of a generated kernel, over at least one vector. It stores each result, or else reduces them. Where
 * the elements do not make whole vectors, the last one overlaps those before it.
 *
 * <p>The arguments are the number of elements; the results; and for each parameter its address if it is a stream, or
 * else the bits of its one value. A reduction returns the bits of its total.
 *
 * @param streams the cells of the parameters that are streams, by position
 */
record Sweep(
        ScalarFunction function,
        Map<Integer, Cell> streams,
        Cell results,
        @Nullable Prim reducer) implements MicroKernel.Description {
    static final int FIRST_PARAMETER = 2;

    @Override
    public Formula write(Code code, Variable[] arguments) {
        List<Formula> parameters = new ArrayList<>();
        for (int i = 0; i < function.parameters().size(); i++) {
            Formula argument = arguments[FIRST_PARAMETER + i];
            Scalar type = function.parameters().get(i).type();
            parameters.add(
                    streams.containsKey(i) ? code.pointer(argument) : code.let(everywhere(code, argument, type)));
        }
        Function<Formula, Formula> resultAt = at -> {
            List<Formula> values = new ArrayList<>();
            for (int i = 0; i < parameters.size(); i++) {
                Cell cell = streams.get(i);
                values.add(
                        cell == null
                                ? parameters.get(i)
                                : new Formula.Load(cell, true, parameters.get(i).add(at.mul(cell.bytes()))));
            }
            return code.apply(function, values);
        };
        int lanes = code.target().lanes();
        Variable count = code.let(Formula.of(0));
        Prim prim = reducer;
        if (prim == null) {
            Formula target = code.pointer(arguments[1]);
            Formula last =
                    code.let(arguments[0].to(Scalar.I32).add(-lanes).with(Prim.AND, Formula.of(Code.COUNT_MASK)));
            code.sweep(count, arguments[0], lanes, Code.COUNT_MASK, _ -> {
                Formula at = code.let(count.with(Prim.MIN, last).to(Scalar.I64));
                code.store(results, target.add(at.mul(results.bytes())), code.splat(resultAt.apply(at)));
            });
            return Formula.of(0L);
        }
        float identity = prim == Prim.ADD ? -0f : prim == Prim.MAX ? Float.NEGATIVE_INFINITY : Float.POSITIVE_INFINITY;
        Variable totals = code.let(code.splat(Formula.of(identity)));
        code.sweep(
                count,
                arguments[0],
                lanes,
                Code.COUNT_MASK,
                at -> code.set(totals, resultAt.apply(at).with(prim, totals)));
        return code.joinLanes(totals, prim).toBits();
    }

    /** A mask comes from a comparison, which has no branch that warming could miss. */
    private static Formula everywhere(Code code, Formula bits, Scalar type) {
        return type == Scalar.BOOL
                ? Formula.of(0).lt(code.splat(bits.to(Scalar.I32)))
                : code.splat(bits.fromBits(type));
    }

    @Override
    public long[] sample(long memory, Target target) {
        long[] arguments = new long[MicroKernel.ARGUMENTS];
        Arrays.fill(arguments, memory);
        arguments[0] = 8L * target.lanes() + 1;
        return arguments;
    }
}
