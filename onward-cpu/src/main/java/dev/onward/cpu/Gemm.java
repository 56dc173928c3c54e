package dev.onward.cpu;

import dev.onward.ir.Dim;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Multiplies by {@link Tile}s. A panel holds one vector of columns for each term. */
final class Gemm implements Multiplier {
    /** The most rows of a tile. With two vectors each, its sums and operands fill AVX2's registers. */
    static final int ROWS = 6;

    /** With fewer rows there are too few sums to hide the latency of an FMA. */
    static final int FEWEST_ROWS = 4;

    /** The vectors of the tile for one row, which goes as fast as its weights arrive. */
    static final int SINGLE_VECTORS = 4;

    private final Target target;
    private final int widest;
    private final int readAhead;
    private final MicroKernel tall;
    private final MicroKernel low;
    private final MicroKernel single;

    /** By the number of vectors, which is a power of two. */
    private final MicroKernel[] plain;

    private final List<MicroKernel> kernels = new ArrayList<>();

    Gemm(Target target) {
        this.target = target;
        widest = width(target) / target.lanes();
        low = MicroKernel.of(shortTile(target), target);
        Tile tallTile = new Tile(ROWS, widest, true);
        tall = MicroKernel.of(tallTile, target);
        readAhead = tallTile.readAhead(target);
        single = MicroKernel.of(new Tile(1, SINGLE_VECTORS, false), target);
        kernels.addAll(List.of(low, tall, single));
        plain = new MicroKernel[widest + 1];
        for (int vectors = widest; vectors > 0; vectors /= 2) {
            plain[vectors] = MicroKernel.of(new Tile(ROWS, vectors, false), target);
            kernels.add(plain[vectors]);
        }
    }

    static Tile shortTile(Target target) {
        return new Tile(FEWEST_ROWS, width(target) / target.lanes(), true);
    }

    /** The columns of the widest tile. AVX-512 has twice the registers. */
    static int width(Target target) {
        return (target.lanes() == 16 ? 4 : 2) * target.lanes();
    }

    @Override
    public int panel() {
        return target.lanes();
    }

    @Override
    public int width() {
        return width(target);
    }

    @Override
    public long lead(int depth) {
        return (long) width() * depth * Float.BYTES;
    }

    /** The short tile is always among them, as their yardstick. */
    @Override
    public List<MicroKernel> kernels(Dim columns) {
        if (!columns.isConstant()) {
            return kernels;
        }
        long vectors = Math.ceilDiv(columns.value(), target.lanes());
        return kernels.stream()
                .filter(kernel -> {
                    int own = ((Tile) kernel.description).vectors();
                    return kernel.equals(low) || (own >= widest ? vectors >= own : (vectors & own) != 0);
                })
                .toList();
    }

    /** The first row of one of some blocks that hold whole tiles, apart from the last. */
    static int blockStart(int rows, int block, int blocks) {
        return block == blocks ? rows : (int) ((long) (rows / ROWS) * block / blocks) * ROWS;
    }

    /** The most rows in one of those blocks. */
    static int tallest(int rows, int blocks) {
        return Math.ceilDiv(rows / ROWS, blocks) * ROWS + rows % ROWS;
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
        multiply(a, list, rows, terms, b, columns, start, c, ahead);
    }

    /** Tiles need no notes. */
    void multiply(
            long a, long list, int rows, Terms terms, long b, int columns, long start, long c, @Nullable Ahead ahead) {
        long length = (long) terms.depth() * Float.BYTES;
        long pitch = length * target.lanes();
        long mask = start == ONWARD ? -1 : 0;
        long first = start == ONWARD ? c : start;
        int vectors = Math.ceilDiv(columns, target.lanes());
        int at = 0;
        for (; rows == 1 && at + SINGLE_VECTORS <= vectors; at += SINGLE_VECTORS) {
            run(single, a, list, 1, 1, terms, b + at * pitch, first, mask, c, at);
        }
        if (vectors - at >= widest && terms.isAdjacent()) {
            // Tall tiles, and then up to two short ones.
            int filled = Math.max(FEWEST_ROWS, rows + rows % 2);
            int lows = filled % ROWS == 0 ? 0 : filled % ROWS == FEWEST_ROWS ? 1 : 2;
            int talls = (filled - lows * FEWEST_ROWS) / ROWS;
            long tallEntries = (long) talls * ROWS * RowList.ENTRY;
            long lowEntries = (long) lows * FEWEST_ROWS * RowList.ENTRY;
            long entries = RowList.entry(list, rows - filled);
            long left = a + terms.first();
            long reach = length * readAhead;
            int parts = talls + 2 * lows;
            long share = ahead == null ? 0 : ahead.share(vectors / widest);
            long stride = Math.min(reach, share / parts) & -Integer.BYTES;
            for (; at + widest <= vectors; at += widest) {
                long panel = b + at * pitch;
                long offset = (long) at * target.vectorBytes();
                long from = ahead == null ? 0 : ahead.take(share, (parts - 1) * stride + 2 * reach);
                long read = from == 0 ? panel : from;
                long step = from == 0 ? 0 : stride;
                if (talls > 0) {
                    tall.body.run(
                            left,
                            entries,
                            tallEntries,
                            panel,
                            pitch,
                            first + offset,
                            mask,
                            c + offset,
                            length,
                            read,
                            step,
                            0);
                }
                if (lows > 0) {
                    low.body.run(
                            left,
                            entries + tallEntries,
                            lowEntries,
                            panel,
                            pitch,
                            first + offset,
                            mask,
                            c + offset,
                            length,
                            read + talls * step,
                            2 * step,
                            0);
                }
            }
        }
        int filled = Math.ceilDiv(rows, ROWS) * ROWS;
        for (int width; at < vectors; at += width) {
            width = Math.min(widest, Integer.highestOneBit(vectors - at));
            run(plain[width], a, list, rows, filled, terms, b + at * pitch, first, mask, c, at);
        }
    }

    /** Calls a tile that does not read ahead, for the columns from a vector on. */
    private void run(
            MicroKernel tile,
            long a,
            long list,
            int rows,
            int filled,
            Terms terms,
            long b,
            long start,
            long mask,
            long c,
            int vector) {
        long offset = (long) vector * target.vectorBytes();
        tile.body.run(
                a + terms.first(),
                RowList.entry(list, rows - filled),
                (long) filled * RowList.ENTRY,
                b,
                (long) terms.depth() * target.vectorBytes(),
                start + offset,
                mask,
                c + offset,
                (long) terms.depth() * Float.BYTES,
                terms.table(),
                0,
                0);
    }
}
