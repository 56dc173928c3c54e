package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;

/**
 * The softmax of some rows, in their place. The arguments are the first row, their pitch, their number and their length,
 * up to which they are filled with minus infinity.
 *
 * @param zeroForNaN whether a row whose softmax is undefined becomes 0
 */
record Softmax(boolean zeroForNaN) implements MicroKernel.Description {
    @Override
    public Formula write(Code code, Variable[] arguments) {
        int step = code.target().vectorBytes();
        code.repeat(arguments[2], () -> {
            Formula row = code.pointer(arguments[0]);
            Variable largest = code.let(code.splat(Formula.of(Float.NEGATIVE_INFINITY)));
            // This may miss a NaN, which reaches every result through the sum.
            code.sweep(arguments[3], step, at -> {
                Formula score = code.let(code.loadVector(row.add(at)));
                code.set(largest, score.le(largest).select(largest, score));
            });
            Formula shift = code.let(code.splat(code.joinLanes(largest, Prim.MAX)));
            Variable sums = code.let(code.splat(Formula.of(0f)));
            code.sweep(arguments[3], step, at -> {
                Formula power = code.let(new Polynomials(code)
                        .weight(code.loadVector(row.add(at)).sub(shift)));
                code.storeVector(row.add(at), power);
                code.set(sums, power.add(sums));
            });
            Formula scale = code.let(code.splat(Formula.of(1f).with(Prim.DIV, code.joinLanes(sums, Prim.ADD))));
            code.sweep(arguments[3], step, at -> {
                Formula weight = code.let(code.loadVector(row.add(at)).mul(scale));
                code.storeVector(row.add(at), zeroForNaN ? weight.eq(weight).select(weight, Formula.of(0f)) : weight);
            });
            code.advance(arguments[0], arguments[1]);
        });
        return Formula.of(0L);
    }

    @Override
    public long[] sample(long memory, Target target) {
        return new long[] {memory, 0, 2, 6L * target.vectorBytes()};
    }
}
