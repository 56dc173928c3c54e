package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.ScalarFunction;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Folds a rectangle of taps into each channel of a few pixels: a weighted sum, or else the maximum. Each input is loaded
 * once for all the pixels that read it.
 *
 * <p>The arguments are the first column of inputs and the distance to the next; a bit for each column that exists, and
 * the place that stands in for the others; the distance between rows; their number, below the taps of the whole
 * window in the high half; the weights, which for each vector of channels lie together; the initial values; the results, their distance and their number; and the length of a pixel.
 *
 * @param taps the columns that each pixel reads
 * @param stride the columns from one pixel to the next
 * @param first whether it starts from the initial values, rather than going on from the results
 * @param finish a function of each result
 */
record Stencil(
        int taps,
        int stride,
        boolean weighted,
        boolean first,
        @Nullable ScalarFunction finish) implements MicroKernel.Description {
    static final int MOST_TAPS = 7;

    /** Their sums, the weights of a row and the inputs in flight fit in sixteen registers. */
    int pixels() {
        return stride == 1 ? 7 : 4;
    }

    /** The columns from the first that is read to the last. */
    int columns() {
        return (pixels() - 1) * stride + taps;
    }

    @Override
    public Formula write(Code code, Variable[] arguments) {
        List<Formula> columns = code.places(arguments[0], arguments[1], columns(), arguments[2], arguments[3]);
        Formula last = code.let(arguments[9].mul(arguments[10].add(-1)));
        Formula[] results = new Formula[pixels()];
        Formula initial = code.pointer(arguments[7]);
        for (int pixel = 0; pixel < pixels(); pixel++) {
            // Spare pixels share the place of the last, which is stored after them.
            results[pixel] =
                    code.pointer(arguments[8].add(arguments[9].mul(pixel).with(Prim.MIN, last)));
        }
        Formula length = code.let(arguments[11].with(Prim.AND, Formula.of((long) Code.OFFSET_MASK)));
        Formula size = code.let(arguments[5].with(Prim.SHR, Formula.of((long) Integer.SIZE)));
        int line = taps * code.target().vectorBytes();
        Formula lines = code.let(arguments[5].to(Scalar.I32).mul(line));
        Formula down = code.let(arguments[4].to(Scalar.I32));
        code.sweep(length, code.target().vectorBytes(), channel -> {
            Formula start = first ? code.let(code.loadVector(initial.add(channel))) : null;
            Variable[] totals = new Variable[pixels()];
            Arrays.setAll(
                    totals, pixel -> code.let(start == null ? code.loadVector(results[pixel].add(channel)) : start));
            Variable row = code.let(channel.to(Scalar.I32));
            Formula weights = code.pointer(arguments[6].add(channel.mul(size)));
            code.sweep(lines, line, at -> {
                code.set(row, row.with(Prim.AND, Formula.of(Integer.MAX_VALUE)));
                fold(code, totals, columns, row.to(Scalar.I64), weights.add(at));
                code.advance(row, down);
            });
            for (int pixel = pixels() - 1; pixel >= 0; pixel--) {
                Formula total =
                        finish == null ? totals[pixel] : code.reusable(code.apply(finish, List.of(totals[pixel])));
                code.storeVector(results[pixel].add(channel), total);
            }
        });
        return Formula.of(0L);
    }

    private void fold(Code code, Variable[] totals, List<Formula> columns, Formula row, Formula weights) {
        Formula[] factors = new Formula[taps];
        for (int tap = 0; weighted && tap < taps; tap++) {
            factors[tap] =
                    code.let(code.loadVector(weights.add(tap * code.target().vectorBytes())));
        }
        Map<Integer, Formula> inputs = new HashMap<>();
        for (int pixel = 0; pixel < totals.length; pixel++) {
            for (int tap = 0; tap < taps; tap++) {
                Formula value = inputs.computeIfAbsent(pixel * stride + tap, column -> {
                    code.keepOrder();
                    return code.let(code.loadVector(columns.get(column).add(row)));
                });
                code.set(
                        totals[pixel],
                        weighted ? value.fma(factors[tap], totals[pixel]) : value.with(Prim.MAX, totals[pixel]));
            }
        }
    }

    @Override
    public long[] sample(long memory, Target target) {
        return new long[] {memory, 0, -1, memory, 0, 4, memory, memory, memory, 0, 2, 3L * target.vectorBytes()};
    }
}
