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
 * between its panels; start and a mask for the offsets of its rows, which are those of c; c; and the length of a
 * row of a. Two more follow, and the last of all is 0.
 *
 * @param streams whether its terms are adjacent, and it reads ahead for what is not in the cache. The two arguments are
 *     then the address to read and its step from tile to tile. Otherwise the first is the table of some {@link Terms}.
 */
record Tile(int rows, int vectors, boolean streams) implements MicroKernel.Description {
    /** Small enough for an offset into a panel to fit in an int, which lets C2 fold it into the load. */
    static final int DEPTH_MASK = (1 << 22) - 1;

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
        Variable seen = code.let(Formula.of(0));
        Formula left = code.pointer(arguments[0]);
        Formula list = code.pointer(arguments[1]);
        Formula starts = code.pointer(arguments[5]);
        Formula mask = code.let(arguments[6].with(Prim.AND, Formula.of(0xffffffffL)));
        Formula results = code.pointer(arguments[7]);
        code.sweep(arguments[2], rows * RowList.ENTRY, tile -> {
            Formula entries = code.let(list.add(tile));
            Sums sums = new Sums(code, entries, rows, vectors, left, starts, mask);
            // Pointers that never changed would be copied in each pass of the inner loop.
            code.advance(arguments[3], arguments[11]);
            Formula[] b = new Formula[vectors];
            Arrays.setAll(b, i -> code.pointer(arguments[3].add(arguments[4].mul(i))));
            Formula place = code.pointer(arguments[9]);
            if (streams) {
                // Java has no prefetch. The result of these loads is returned, so that they are not dropped.
                sums.addTerms(
                        b,
                        arguments[8],
                        null,
                        at -> code.set(
                                seen,
                                seen.with(Prim.OR, new Formula.Peek(place.add(at.mul(readAhead(code.target())))))));
                code.advance(arguments[9], arguments[10]);
            } else {
                sums.addTerms(b, arguments[8], place, _ -> {});
            }
            sums.store(entries, results);
        });
        return seen.toBits();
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
        long c = memory + Warmer.SAMPLE_BYTES * 3 / 4;
        long entries = (long) tiles * rows * RowList.ENTRY;
        return new long[] {memory, memory, entries, memory, 0, memory, 0, c, length, memory, 0};
    }
}
