package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Multiplies a small constant matrix into evenly spaced pixels, channel by channel, for each of several lines.
 *
 * <p>The arguments are the source, its distance between pixels and between lines; the same for the target; the number
 * of lines; the length of a pixel; a bit for each pixel of the image's side that exists; and the place that stands in
 * for the others.
 *
 * @param fromImage whether the source is the image's side, rather than the target
 */
record Transform(List<List<Float>> matrix, boolean fromImage) implements MicroKernel.Description {
    @Override
    public Formula write(Code code, Variable[] arguments) {
        int width = matrix.getFirst().size();
        List<Formula> sources =
                code.places(arguments[0], arguments[1], width, fromImage ? arguments[8] : null, arguments[9]);
        List<Formula> targets =
                code.places(arguments[3], arguments[4], matrix.size(), fromImage ? null : arguments[8], arguments[9]);
        Variable line = code.let(Formula.of(0));
        Variable apart = code.let(Formula.of(0));
        code.repeat(arguments[6], () -> {
            code.sweep(
                    code.let(line),
                    line.add(arguments[7].to(Scalar.I32)),
                    code.target().vectorBytes(),
                    Code.OFFSET_MASK,
                    at -> {
                        List<Formula> pixels = new ArrayList<>();
                        sources.forEach(source -> pixels.add(code.let(code.loadVector(source.add(at)))));
                        Formula to = code.let(at.to(Scalar.I32)
                                .add(apart)
                                .with(Prim.AND, Formula.of(Code.OFFSET_MASK))
                                .to(Scalar.I64));
                        for (int row = 0; row < matrix.size(); row++) {
                            code.storeVector(targets.get(row).add(to), combine(matrix.get(row), pixels));
                        }
                    });
            code.advance(line, arguments[2].to(Scalar.I32));
            code.advance(apart, arguments[5].sub(arguments[2]).to(Scalar.I32));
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
        return new long[] {memory, 0, 0, memory, 0, 0, 2, 6L * target.vectorBytes(), -1, memory};
    }
}
