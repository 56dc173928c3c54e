package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;
import java.util.List;
import java.util.function.Consumer;

/**
 * {@code c = start + a * b} over one chunk of a {@link SparseGemm}, for one row by some vectors and then for the next.
 *
 * <p>The arguments are a; the first entry of a {@link RowList} and the length of its entries; b; start and a mask for the
 * offsets of its rows, which are those of c; c; the {@link Zeros} of the first tile, and the distance to the next's; a bit
 * for each term that exists; and an address to read ahead, with its step from tile to tile.
 */
record SparseTile(int vectors) implements MicroKernel.Description {
    /** The bytes that a tile reads ahead. */
    static final int REACH = 8 * SparseGemm.CHUNK;

    @Override
    public Formula write(Code code, Variable[] arguments) {
        int vector = code.target().vectorBytes();
        Variable seen = code.let(Formula.of(0));
        Formula left = code.pointer(arguments[0]);
        Formula list = code.pointer(arguments[1]);
        Formula right = code.pointer(arguments[3]);
        Formula starts = code.pointer(arguments[4]);
        Formula mask = code.let(arguments[5].with(Prim.AND, Formula.of(0xffffffffL)));
        Formula results = code.pointer(arguments[6]);
        code.sweep(arguments[2], RowList.ENTRY, tile -> {
            Formula terms = terms(code, code.pointer(arguments[7]), arguments[9]);
            code.advance(arguments[7], arguments[8]);
            Formula entries = code.let(list.add(tile));
            Sums sums = new Sums(code, entries, 1, vectors, left, starts, mask);
            Formula ahead = code.pointer(arguments[10]);
            code.advance(arguments[10], arguments[11]);
            Consumer<Formula> step = term -> {
                Formula factor = code.let(sums.factor(0, term.mul(Float.BYTES)));
                Formula b = code.let(right.add(term.mul(vectors * vector)));
                for (int i = 0; i < vectors; i++) {
                    sums.add(0, i, factor, code.loadVector(b.add(i * vector)));
                }
            };
            Consumer<Formula> read = term ->
                    code.set(seen, seen.with(Prim.OR, new Formula.Peek(ahead.add(term.mul(REACH / SparseGemm.CHUNK)))));
            code.forEachBit(terms, List.of(read.andThen(step), step));
            sums.store(entries, results);
        });
        return seen.toBits();
    }

    /** A row of zeros takes its first term, which spares the loop a branch. */
    private static Formula terms(Code code, Formula notes, Formula existing) {
        Formula high = Formula.offsetAt(notes.add(Integer.BYTES)).with(Prim.SHL, Formula.of(32L));
        Formula zeros = high.with(Prim.OR, Formula.offsetAt(notes));
        Formula terms = code.let(zeros.with(Prim.XOR, Formula.of(-1L)).with(Prim.AND, existing));
        Formula some = terms.with(Prim.OR, terms.unary(Prim.NEG)).with(Prim.SHR, Formula.of(63L));
        return code.let(terms.with(Prim.OR, some.add(1)));
    }

    @Override
    public long[] sample(long memory, Target target) {
        long c = memory + Warmer.SAMPLE_BYTES * 3 / 4;
        long terms = (1 << 12) - 1;
        long zeros = memory + Warmer.SAMPLE_BYTES / 2;
        // Rows with different numbers of terms take each way out of the loop.
        for (int row = 0; row < 2; row++) {
            Native.storeInt(zeros + (long) row * Long.BYTES, (1 << row) - 1);
        }
        return new long[] {memory, memory, 2 * RowList.ENTRY, memory, memory, 0, c, zeros, Long.BYTES, terms, memory, 0
        };
    }
}
