package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The registers of a tile: for some entries of a {@link RowList}, a pointer to each left row and its vectors of sums. */
final class Sums {
    private final Code code;
    private final Formula[] left;
    private final Variable[][] sums;

    Sums(Code code, Formula[] left, Variable[][] sums) {
        this.code = code;
        this.left = left;
        this.sums = sums;
    }

    /** Loads the sums from the start, at those bits of each result's offset that a mask has. */
    Sums(Code code, Formula entries, int rows, int vectors, Formula a, Formula starts, Formula mask) {
        this(code, new Formula[rows], new Variable[rows][vectors]);
        for (int row = 0; row < rows; row++) {
            left[row] = code.let(a.add(RowList.left(entries, row).mul(Float.BYTES)));
            Formula offset = RowList.result(entries, row).with(Prim.AND, mask);
            Formula start = code.let(starts.add(offset.mul(Float.BYTES)));
            Arrays.setAll(
                    sums[row],
                    i -> code.let(code.loadVector(start.add(i * code.target().vectorBytes()))));
        }
    }

    /** The term of a left row at an offset, in every lane. */
    Formula factor(int row, Formula offset) {
        return code.loadSplat(left[row].add(offset));
    }

    void add(int row, int vector, Formula factor, Formula weights) {
        code.set(sums[row][vector], factor.fma(weights, sums[row][vector]));
    }

    /**
     * Writes the loop over the terms.
     *
     * @param b a panel for each vector
     * @param table that of some {@link Terms}, or null if they are adjacent
     * @param each writes more for each pass, given the offset of its term in an adjacent row
     */
    void addTerms(Formula[] b, Formula length, @Nullable Formula table, Consumer<Formula> each) {
        // With each offset loaded a pass early, C2 does not hoist the broadcasts that depend on it.
        Variable next = code.let(Formula.of(0));
        code.sweep(code.let(Formula.of(0)), length, Float.BYTES, Tile.DEPTH_MASK, at -> {
            each.accept(at);
            Formula term = table == null ? at : code.let(Code.offset(next));
            Formula[] right = new Formula[b.length];
            Arrays.setAll(
                    right,
                    i -> code.let(code.loadVector(b[i].add(at.mul(code.target().lanes())))));
            for (int row = 0; row < left.length; row++) {
                if (b.length > 1) {
                    code.keepOrder();
                }
                Formula factor = code.let(factor(row, term));
                for (int i = 0; i < b.length; i++) {
                    add(row, i, factor, right[i]);
                }
            }
            if (table != null) {
                code.set(next, new Formula.Peek(table.add(at)));
            }
        });
    }

    void store(Formula entries, Formula results) {
        for (int row = 0; row < sums.length; row++) {
            Formula c = code.let(results.add(RowList.result(entries, row).mul(Float.BYTES)));
            for (int i = 0; i < sums[row].length; i++) {
                code.storeVector(c.add(i * code.target().vectorBytes()), sums[row][i]);
            }
        }
    }
}
