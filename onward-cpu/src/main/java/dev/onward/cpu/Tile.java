package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The heart of every product: {@code c = start + a * b} for some rows by two vectors, all held in registers.
 *
 * <p>The arguments are a and its pitch; one panel of b; the depth; start and its pitch; c and its pitch; and the offset
 * of the second vector in a row of start and c. Where that is 0, the first vector overwrites the second, which makes a
 * tile of half the width.
 */
record Tile(int rows) implements MicroKernel.Description {
    static final int VECTORS = 2;

    private static final int TIMED_DEPTH = 120;
    private static final int TIMINGS = 20;

    /** The most time for each row, as a multiple of a short tile's. */
    private static final double SLOWEST = 1.25;

    @Override
    public Formula write(Code code, Variable[] arguments) {
        int vector = code.target().vectorBytes();
        Formula second = arguments[8].with(Prim.AND, Formula.of((long) vector));
        Variable[] a = new Variable[rows];
        Variable[][] sums = new Variable[rows][];
        for (int row = 0; row < rows; row++) {
            a[row] = code.pointer(arguments[0]);
            code.advance(arguments[0], arguments[1]);
            Formula start = code.pointer(arguments[4]);
            code.advance(arguments[4], arguments[5]);
            sums[row] = new Variable[] {code.let(code.loadVector(start)), code.let(code.loadVector(start.add(second)))};
        }
        Formula b = code.pointer(arguments[2]);
        code.sweep(arguments[3], Float.BYTES, k -> {
            Formula line = code.let(b.add(k.mul(VECTORS * code.target().lanes())));
            Formula[] right = {code.let(code.loadVector(line)), code.let(code.loadVector(line.add(vector)))};
            for (int row = 0; row < rows; row++) {
                if (row > 0 && row % 2 == 0) {
                    code.fence(k.to(Scalar.I32).eq(Formula.of(row - 1)));
                }
                Formula left = code.let(code.loadSplat(a[row].add(k)));
                for (int i = 0; i < VECTORS; i++) {
                    code.set(sums[row][i], left.fma(right[i], sums[row][i]));
                }
            }
        });
        for (Variable[] row : sums) {
            Formula c = code.pointer(arguments[6]);
            code.advance(arguments[6], arguments[7]);
            code.storeVector(c.add(second), row[1]);
            code.storeVector(c, row[0]);
        }
        return Formula.of(0L);
    }

    /** C2 has one register to spare in a tall tile. Now and then it spills a sum, which halves the speed. */
    @Override
    public boolean isSlow(MicroKernel kernel, MicroKernel shorter, long memory) {

        long[] arguments = Arrays.copyOf(sample(memory, kernel.target), MicroKernel.ARGUMENTS);
        arguments[3] = TIMED_DEPTH * Float.BYTES;
        arguments[6] = memory + Warmer.SAMPLE_BYTES - (long) VECTORS * kernel.target.vectorBytes();
        long own = Long.MAX_VALUE;
        long other = Long.MAX_VALUE;
        for (int i = 0; i < TIMINGS; i++) {
            own = Math.min(own, nanos(kernel, arguments));
            other = Math.min(other, nanos(shorter, arguments));
        }
        return (double) own / rows > SLOWEST * other / Gemm.FEWEST_ROWS;
    }

    private static long nanos(MicroKernel kernel, long[] arguments) {
        long start = System.nanoTime();
        kernel.call(arguments, 4);
        return System.nanoTime() - start;
    }

    @Override
    public MicroKernel.@Nullable Description yardstick() {
        return rows > Gemm.FEWEST_ROWS ? new Tile(Gemm.FEWEST_ROWS) : null;
    }

    @Override
    public long[] sample(long memory, Target target) {
        return new long[] {memory, 0, memory, 16 * Float.BYTES, memory, 0, memory, 0, target.vectorBytes()};
    }
}
