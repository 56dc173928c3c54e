package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Cell;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;

/**
 * Finds the zeros of some rows, and writes a bit for each term that is set if the term is 0. The writes run on for a vector.
 *
 * <p>The arguments are a; the first entry of a {@link RowList} and the length of its entries; the length of a row's bits,
 * in whole ints; and the place of the first row's bits, with the distance to the next.
 */
record Zeros() implements MicroKernel.Description {
    /** The terms that are read at a time, for which the margin of a buffer has room. */
    private static final int TERMS = Integer.SIZE;

    @Override
    public Formula write(Code code, Variable[] arguments) {
        Formula left = code.pointer(arguments[0]);
        Formula nothing = code.let(code.splat(Formula.of(0f)));
        Formula list = code.pointer(arguments[1]);
        code.sweep(arguments[2], RowList.ENTRY, entry -> {
            Formula row = code.let(left.add(RowList.left(list.add(entry), 0).mul(Float.BYTES)));
            Formula place = code.pointer(arguments[4]);
            code.advance(arguments[4], arguments[5]);
            code.sweep(code.let(Formula.of(0)), arguments[3], Integer.BYTES, Tile.DEPTH_MASK, at -> {
                Formula terms = code.let(row.add(at.mul(TERMS)));
                Formula bits = Formula.of(0L);
                for (int term = 0; term < TERMS; term += code.target().lanes()) {
                    Formula zero =
                            code.loadVector(terms.add(term * Float.BYTES)).eq(nothing);
                    bits = bits.with(Prim.OR, new Formula.Bits(zero).with(Prim.SHL, Formula.of((long) term)));
                }
                // C2 often leaves a scalar store as a call.
                code.store(Cell.I32, place.add(at), code.splat(bits.to(Scalar.I32)));
            });
        });
        return Formula.of(0L);
    }

    @Override
    public long[] sample(long memory, Target target) {
        return new long[] {memory, memory, 2 * RowList.ENTRY, 6 * Integer.BYTES, memory + Warmer.SAMPLE_BYTES / 2};
    }
}
