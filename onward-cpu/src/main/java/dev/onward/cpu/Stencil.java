package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;
import java.util.Arrays;

/**
 * Folds a rectangle of taps into each channel of some pixels: a weighted sum, or else the maximum.
 *
 * <p>The arguments are the first tap of the first pixel and the distance to the next pixel's; the rows of taps and
 * their distance; the columns of taps and their distance; the first tap's weights and the distance to the next row's;
 * the initial values; the results and their distance; and the length of a pixel, which is also that of a tap's weights.
 */
record Stencil(int pixels, boolean weighted) implements MicroKernel.Description {
    @Override
    public Formula write(Code code, Variable[] arguments) {
        Formula length = arguments[11];
        code.sweep(length, code.target().vectorBytes(), channel -> {
            Variable[] totals = new Variable[pixels];
            Formula initial =
                    code.let(code.loadVector(code.pointer(arguments[8]).add(channel)));
            Arrays.setAll(totals, _ -> code.let(initial));
            Variable row = code.let(arguments[0].add(channel));
            Variable rowWeights = code.let(arguments[6].add(channel));
            code.repeat(arguments[2], () -> {
                Variable tap = code.let(row);
                Variable weights = code.let(rowWeights);
                code.repeat(arguments[4], () -> {
                    fold(code, totals, tap, arguments[1], weights);
                    code.advance(tap, arguments[5]);
                    code.advance(weights, length);
                });
                code.advance(row, arguments[3]);
                code.advance(rowWeights, arguments[7]);
            });
            Variable result = code.let(arguments[9].add(channel));
            for (Variable total : totals) {
                code.storeVector(code.pointer(result), total);
                code.advance(result, arguments[10]);
            }
        });
        return Formula.of(0L);
    }

    private void fold(Code code, Variable[] totals, Formula tap, Formula step, Formula weights) {
        Formula weight = weighted ? code.let(code.loadVector(code.pointer(weights))) : null;
        Formula first = code.pointer(tap);
        for (int pixel = 0; pixel < pixels; pixel++) {
            Formula value = code.loadVector(first.add(code.pointer(step.mul(pixel))));
            code.set(
                    totals[pixel],
                    weight == null ? value.with(Prim.MAX, totals[pixel]) : value.fma(weight, totals[pixel]));
        }
    }

    @Override
    public long[] sample(long memory, Target target) {
        return new long[] {memory, 0, 2, 0, 2, 0, memory, 0, memory, memory, 0, 2L * target.vectorBytes()};
    }
}
