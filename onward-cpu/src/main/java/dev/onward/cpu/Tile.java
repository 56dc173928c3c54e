package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The heart of every product: {@code c = start + a * b} for some rows by some vectors, all held in registers, and then
 * for the next rows.
 *
 * <p>The arguments are a; the first entry of a {@link RowList} and the length of its entries; b and the distance
 * between its panels; start and a mask for the offsets of its rows, which are those of c; and c. Two or three more
 * follow, and the last of all is 0.
 *
 * @param streams whether it reads ahead for weights that are not in the cache. Its last arguments are then the length
 *     of a row of a, the address to read, and that address's step from tile to tile. Otherwise they are the address and
 *     the length of the runs of some {@link Terms}.
 */
record Tile(int rows, int vectors, boolean streams) implements MicroKernel.Description {
    /** Small enough for an offset into a panel to fit in an int, which lets C2 fold it into the load. */
    private static final int DEPTH_MASK = (1 << 22) - 1;

    private static final int SAMPLE_DEPTH = 24;
    private static final int TIMED_DEPTH = 48;
    private static final int TIMINGS = 30;

    /** The most time that a tile may take, as a multiple of what another's time suggests. */
    private static final double SLOWEST = 1.5;

    /**
     * The bytes that this reads ahead for each byte of a row of a. A tall tile keeps below the speed of memory, so that
     * it does not wait. Short ones, of which there are at most two to a panel, make up for a product of few rows.
     */
    int readAhead(Target target) {
        return rows == Gemm.ROWS ? Math.ceilDiv(target.lanes(), 2) : 2 * Math.ceilDiv(target.lanes(), 2);
    }

    @Override
    public Formula write(Code code, Variable[] arguments) {
        int vector = code.target().vectorBytes();
        Variable seen = code.let(Formula.of(0));
        Formula left = code.pointer(arguments[0].add(streams ? 0 : -Terms.LEAD));
        Formula list = code.pointer(arguments[1]);
        Formula starts = code.pointer(arguments[5]);
        Formula mask = code.let(arguments[6].with(Prim.AND, Formula.of(0xffffffffL)));
        Formula results = code.pointer(arguments[7]);
        code.sweep(arguments[2], rows * RowList.ENTRY, tile -> {
            Formula entries = code.let(list.add(tile));
            Variable[] a = new Variable[rows];
            Variable[][] sums = new Variable[rows][vectors];
            for (int row = 0; row < rows; row++) {
                a[row] = code.let(left.add(RowList.left(entries, row).mul(Float.BYTES)));
                Formula offset = RowList.result(entries, row).with(Prim.AND, mask);
                Formula start = code.let(starts.add(offset.mul(Float.BYTES)));
                Arrays.setAll(sums[row], i -> code.let(code.loadVector(start.add(i * vector))));
            }
            // Pointers that never changed would be copied in each pass of the inner loop.
            code.advance(arguments[3], arguments[11]);
            Formula[] b = new Formula[vectors];
            Arrays.setAll(b, i -> code.pointer(arguments[3].add(arguments[4].mul(i))));
            Variable k = code.let(Formula.of(0));
            if (streams) {
                Formula ahead = code.pointer(arguments[9]);
                code.sweep(k, arguments[8], Float.BYTES, DEPTH_MASK, at -> {
                    // Java has no prefetch. The result of these loads is returned, so that they are not dropped.
                    code.set(seen, seen.with(Prim.OR, new Formula.Peek(ahead.add(at.mul(readAhead(code.target()))))));
                    step(code, a, b, sums, at);
                });
                code.advance(arguments[9], arguments[10]);
            } else {
                Formula runs = code.pointer(arguments[8]);
                code.sweep(arguments[9], Terms.RUN, run -> {
                    Formula shift = code.let(Terms.shift(runs.add(run)).mul(Float.BYTES));
                    Formula[] shifted = new Formula[rows];
                    Arrays.setAll(shifted, row -> code.let(a[row].add(shift)));
                    code.sweep(
                            k,
                            Terms.end(runs.add(run)),
                            Float.BYTES,
                            DEPTH_MASK,
                            at -> step(code, shifted, b, sums, at));
                });
            }
            for (int row = 0; row < rows; row++) {
                Formula c = code.let(results.add(RowList.result(entries, row).mul(Float.BYTES)));
                for (int i = 0; i < vectors; i++) {
                    code.storeVector(c.add(i * vector), sums[row][i]);
                }
            }
        });
        return seen.toBits();
    }

    private void step(Code code, Formula[] a, Formula[] b, Variable[][] sums, Formula k) {
        Formula[] right = new Formula[vectors];
        Arrays.setAll(
                right,
                i -> code.let(code.loadVector(b[i].add(k.mul(code.target().lanes())))));
        for (int row = 0; row < rows; row++) {
            if (vectors > 1) {
                code.keepOrder();
            }
            Formula left = code.let(code.loadSplat(a[row].add(k)));
            for (int i = 0; i < vectors; i++) {
                code.set(sums[row][i], left.fma(right[i], sums[row][i]));
            }
        }
    }

    @Override
    public int ballast() {
        return rows > 1 ? 30 : 0;
    }

    /** A spilled sum or a load that stayed a call at least halves the speed. */
    @Override
    public boolean isSlow(MicroKernel kernel, MicroKernel compared, long memory) {
        Tile other = (Tile) compared.description;
        long own = Long.MAX_VALUE;
        long others = Long.MAX_VALUE;
        for (int i = 0; i < TIMINGS; i++) {
            own = Math.min(own, nanos(kernel, memory));
            others = Math.min(others, other.nanos(compared, memory));
        }
        return (double) own / cycles() > SLOWEST * others / other.cycles();
    }

    /** For each term, at two FMAs in a cycle and a latency of four. */
    private int cycles() {
        return Math.max(4, rows * vectors / 2);
    }

    private long nanos(MicroKernel kernel, long memory) {
        long[] arguments = Arrays.copyOf(arguments(memory, TIMED_DEPTH, 8), MicroKernel.ARGUMENTS);
        long start = System.nanoTime();
        kernel.call(arguments, 2);
        return System.nanoTime() - start;
    }

    @Override
    public MicroKernel.@Nullable Description yardstick(Target target) {
        return rows == Gemm.ROWS ? Gemm.shortTile(target) : null;
    }

    @Override
    public long[] sample(long memory, Target target) {
        return arguments(memory, SAMPLE_DEPTH, 2);
    }

    private long[] arguments(long memory, int depth, int tiles) {
        long length = (long) depth * Float.BYTES;
        long runs = memory + Warmer.SAMPLE_BYTES - 2 * Terms.RUN;
        long c = memory + Warmer.SAMPLE_BYTES * 3 / 4;
        Terms.write(runs, length / 2, 0);
        Terms.write(runs + Terms.RUN, length, 0);
        long entries = (long) tiles * rows * RowList.ENTRY;
        return streams
                ? new long[] {memory, memory, entries, memory, 0, memory, 0, c, length, memory, 0}
                : new long[] {memory, memory, entries, memory, 0, memory, 0, c, runs, 2 * Terms.RUN};
    }
}
