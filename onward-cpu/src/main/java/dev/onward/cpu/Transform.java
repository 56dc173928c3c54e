package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Multiplies a small constant matrix into evenly spaced pixels, channel by channel, for each of several lines.
 *
 * <p>The arguments are the source, its distance between pixels and between lines; the same for the target; the number
 * of lines; and the length of a pixel.
 */
record Transform(List<List<Float>> matrix) implements MicroKernel.Description {
    @Override
    public Formula write(Code code, Variable[] arguments) {
        code.repeat(arguments[6], () -> {
            code.sweep(arguments[7], code.target().vectorBytes(), channel -> {
                List<Formula> pixels = new ArrayList<>();
                Variable source = code.let(arguments[0].add(channel));
                for (int i = 0; i < matrix.getFirst().size(); i++) {
                    code.set(source, code.pointer(source));
                    pixels.add(code.let(code.loadVector(source)));
                    code.advance(source, arguments[1]);
                }
                Variable target = code.let(arguments[3].add(channel));
                for (List<Float> row : matrix) {
                    code.set(target, code.pointer(target));
                    code.storeVector(target, combine(row, pixels));
                    code.advance(target, arguments[4]);
                }
            });
            code.advance(arguments[0], arguments[2]);
            code.advance(arguments[3], arguments[5]);
        });
        return Formula.of(0L);
    }

    /** Starts from a term that needs no multiplication, where there is one. */
    private static Formula combine(List<Float> factors, List<Formula> pixels) {
        int first = factors.lastIndexOf(1f);
        Formula sum = first < 0 ? null : pixels.get(first);
        for (int i = 0; i < factors.size(); i++) {
            float factor = factors.get(i);
            Formula pixel = pixels.get(i);
            if (i == first || factor == 0) {
                continue;
            }
            if (sum == null) {
                sum = pixel.mul(factor);
            } else {
                sum = factor == 1 ? sum.add(pixel) : factor == -1 ? sum.sub(pixel) : pixel.fma(Formula.of(factor), sum);
            }
        }
        return Objects.requireNonNull(sum);
    }

    @Override
    public long[] sample(long memory, Target target) {
        return new long[] {memory, 0, 0, memory, 0, 0, 2, 2L * target.vectorBytes()};
    }
}
