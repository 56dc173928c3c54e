package dev.onward.cpu;

import dev.onward.ir.Dim;
import dev.onward.kernel.ScalarFunction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Multiplies by {@link ShallowTile}s, where all terms are in one level, and the weights are too few to need reading ahead. */
final class ShallowGemm implements Multiplier {
    private static final int MOST_TERMS = 64;
    private static final int MOST_WEIGHTS = 24 << 10;

    private final Target target;
    private final ShallowTile tile;
    private final MicroKernel kernel;

    /** @param adjacent whether the terms of every call will be */
    ShallowGemm(Target target, int columns, boolean adjacent, ScalarFunction finish) {
        this.target = target;
        int all = Math.ceilDiv(columns, target.lanes());
        int most = Gemm.width(target) / target.lanes();
        tile = new ShallowTile(Math.ceilDiv(all, Math.ceilDiv(all, most)), adjacent, finish);
        kernel = MicroKernel.of(tile, target);
    }

    static boolean suits(Target target, long terms, long columns) {
        return terms > 0 && terms <= MOST_TERMS && columns > target.lanes() && terms * columns <= MOST_WEIGHTS;
    }

    @Override
    public int panel() {
        return target.lanes();
    }

    @Override
    public int width() {
        return tile.vectors() * target.lanes();
    }

    @Override
    public long lead(int depth) {
        return 0;
    }

    @Override
    public List<MicroKernel> kernels(Dim columns) {
        return List.of(kernel);
    }

    @Override
    public boolean finishes() {
        return true;
    }

    @Override
    public void multiply(
            long a,
            long list,
            int rows,
            Terms terms,
            long notes,
            long b,
            int columns,
            long start,
            long c,
            @Nullable Ahead ahead) {
        int filled = Math.ceilDiv(rows, Gemm.ROWS) * Gemm.ROWS;
        kernel.body.run(
                a + terms.first(),
                RowList.entry(list, rows - filled),
                (long) filled * RowList.ENTRY,
                b,
                0,
                start,
                c,
                (long) target.padded(columns) * Float.BYTES,
                (long) terms.depth() * Float.BYTES,
                terms.table(),
                0,
                0);
    }
}
