package dev.onward.cpu;

import dev.onward.ir.Dim;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Multiplies rows of which about half is zero, as after a ReLU, and skips those terms. A row meets a chunk of a wide
 * panel that lies in the first-level cache. Each FMA then needs a load, so this pays below about three quarters of the
 * terms. The sums are those of {@link Gemm} as long as the weights are finite, apart from the sign of a zero.
 */
final class SparseGemm implements Multiplier {
    /** The terms of a chunk, each with a bit in a long. */
    static final int CHUNK = Long.SIZE;

    /** With fewer sums, a row waits for the latency of its FMAs. */
    private static final int FEWEST_VECTORS = 6;

    private static final int BEST_VECTORS = 8;

    /** The most that a chunk of a panel may take of the first-level cache. */
    private static final int CHUNK_BYTES = 24 << 10;

    private static final int FEWEST_TERMS = 48;

    private final Target target;
    private final int vectors;
    private final MicroKernel marks;
    private final MicroKernel whole;
    private final MicroKernel last;

    SparseGemm(Target target, int columns) {
        this.target = target;
        int all = Math.ceilDiv(columns, target.lanes());
        int most = Math.max(BEST_VECTORS, CHUNK_BYTES / CHUNK / target.vectorBytes());
        // An even number keeps panels on whole cache lines.
        vectors = all % BEST_VECTORS == 0 && all % most != 0
                ? BEST_VECTORS
                : Math.min(all, 2 * Math.ceilDiv(all, 2 * Math.ceilDiv(all, most)));
        marks = MicroKernel.of(new Zeros(), target);
        whole = MicroKernel.of(new SparseTile(vectors), target);
        last = MicroKernel.of(new SparseTile((all - 1) % vectors + 1), target);
    }

    /** Narrower vectors have too little work in a term to make up for finding it. */
    static boolean suits(Target target, Dim depth, Dim columns) {
        return target.lanes() >= 8
                && Dim.of(FEWEST_TERMS).isAtMost(depth)
                && Dim.of((long) FEWEST_VECTORS * target.lanes()).isAtMost(columns);
    }

    @Override
    public int panel() {
        return vectors * target.lanes();
    }

    @Override
    public int width() {
        return panel();
    }

    @Override
    public long lead(int depth) {
        return (long) panel() * Math.min(depth, CHUNK) * Float.BYTES;
    }

    @Override
    public List<MicroKernel> kernels(Dim columns) {
        return List.of(marks, whole, last);
    }

    @Override
    public long notesBytes(int rows, int depth) {
        return (long) rows * Math.ceilDiv(depth, CHUNK) * Long.BYTES;
    }

    @Override
    public void survey(long a, long list, int rows, Terms terms, long notes) {
        marks.body.run(
                a + terms.first(),
                RowList.entry(list, 0),
                (long) rows * RowList.ENTRY,
                (long) Math.ceilDiv(terms.depth(), Integer.SIZE) * Integer.BYTES,
                notes,
                notesBytes(1, terms.depth()),
                0,
                0,
                0,
                0,
                0,
                0);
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
        int depth = terms.depth();
        long entries = (long) rows * RowList.ENTRY;
        long share = ahead == null ? 0 : ahead.share(target.padded(columns) / target.lanes() * depth);
        long weights = b;
        for (int column = 0; column < columns; column += panel()) {
            int own = Math.min(vectors, Math.ceilDiv(columns - column, target.lanes()));
            long offset = (long) column * Float.BYTES;
            for (int term = 0; term < depth; term += CHUNK) {
                int count = Math.min(CHUNK, depth - term);
                boolean goesOn = term > 0 || start == ONWARD;
                long step = Math.min(share * own * count / rows, SparseTile.REACH) & -Integer.BYTES;
                long from = ahead == null ? 0 : ahead.take(share * own * count, step * rows + SparseTile.REACH);
                (own == vectors ? whole : last)
                        .body.run(
                                a + terms.first() + (long) term * Float.BYTES,
                                RowList.entry(list, 0),
                                entries,
                                weights,
                                (goesOn ? c : start) + offset,
                                goesOn ? -1 : 0,
                                c + offset,
                                notes + term / Byte.SIZE,
                                notesBytes(1, depth),
                                -1L >>> (CHUNK - count),
                                from == 0 ? weights : from,
                                from == 0 ? 0 : step);
                weights += (long) count * own * target.vectorBytes();
            }
        }
    }
}
