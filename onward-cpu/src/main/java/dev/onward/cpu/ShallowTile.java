package dev.onward.cpu;

import dev.onward.cpu.Formula.Variable;
import dev.onward.ir.Prim;
import dev.onward.ir.Scalar;
import dev.onward.kernel.ScalarFunction;
import java.util.Arrays;
import java.util.List;

/**
 * {@code c = start + a * b} for some rows and all their columns, a few vectors at a time, and then for the next rows.
 * Where there are few terms, this spares most of what a {@link Tile} spends on finding its rows.
 *
 * <p>The arguments are a; the first entry of a {@link RowList} and the length of its entries; b; 0; the one row of start; c and the length of its rows, in whole vectors; the length of a row of a; and the
 * table of some {@link Terms}.
 *
 * @param adjacent whether the terms need no table
 * @param finish a function of each result, without which C2 spills a sum
 */
record ShallowTile(int vectors, boolean adjacent, ScalarFunction finish) implements MicroKernel.Description {
    @Override
    public Formula write(Code code, Variable[] arguments) {
        int vector = code.target().vectorBytes();
        Formula left = code.pointer(arguments[0]);
        Formula list = code.pointer(arguments[1]);
        Formula start = code.pointer(arguments[5]);
        Formula results = code.pointer(arguments[6]);
        Formula last = code.let(arguments[7].to(Scalar.I32).add(-vector));
        Formula none = code.let(arguments[4].to(Scalar.I32));
        Formula right = code.pointer(arguments[3]);
        Formula depth = code.let(arguments[8].to(Scalar.I32).with(Prim.SHR, Formula.of(2)));
        code.sweep(arguments[2], Gemm.ROWS * RowList.ENTRY, tile -> {
            Formula entries = code.let(list.add(tile));
            Formula[] c = new Formula[Gemm.ROWS];
            Formula[] rows = new Formula[Gemm.ROWS];
            Arrays.setAll(
                    rows, row -> code.let(left.add(RowList.left(entries, row).mul(Float.BYTES))));
            Arrays.setAll(
                    c, row -> code.let(results.add(RowList.result(entries, row).mul(Float.BYTES))));
            Variable column = code.let(Formula.of(0));
            code.sweep(column, arguments[7], vectors * vector, Code.OFFSET_MASK, _ -> {
                // Pointers that outlived the inner loop would be copied in each of its passes.
                Formula[] a = new Formula[Gemm.ROWS];
                Formula moved = code.let(Code.offset(column.with(Prim.AND, none)));
                Arrays.setAll(a, row -> code.let(rows[row].add(moved)));
                Formula[] offsets = new Formula[vectors];
                Formula[] b = new Formula[vectors];
                Variable[][] sums = new Variable[Gemm.ROWS][vectors];
                for (int i = 0; i < vectors; i++) {
                    // Spare vectors repeat the last.
                    Formula offset =
                            code.let(i == 0 ? column : column.add(i * vector).with(Prim.MIN, last));
                    offsets[i] = code.let(Code.offset(offset));
                    b[i] = code.let(right.add(Code.offset(offset.mul(depth))));
                    Formula bias = code.let(code.loadVector(start.add(offsets[i])));
                    for (Variable[] row : sums) {
                        row[i] = code.let(bias);
                    }
                }
                Sums all = new Sums(code, a, sums);
                all.addTerms(b, arguments[8], adjacent ? null : code.pointer(arguments[9].add(moved)), _ -> {});
                for (int row = 0; row < Gemm.ROWS; row++) {
                    for (int i = 0; i < vectors; i++) {
                        Formula sum = code.reusable(code.apply(finish, List.of(sums[row][i])));
                        code.storeVector(c[row].add(offsets[i]), sum);
                    }
                }
            });
        });
        return Formula.of(0L);
    }

    @Override
    public int ballast() {
        return 30;
    }

    @Override
    public long[] sample(long memory, Target target) {
        long c = memory + Warmer.SAMPLE_BYTES * 3 / 4;
        long length = 2L * vectors * target.vectorBytes();
        return new long[] {
            memory, memory, 2 * Gemm.ROWS * RowList.ENTRY, memory, 0, memory, c, length, 16 * Float.BYTES, memory
        };
    }
}
