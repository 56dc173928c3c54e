package dev.onward.cuda.matrix;

import dev.onward.cuda.driver.Chip;
import dev.onward.cuda.runtime.CudaStream;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/**
 * All that the choice of the portable template's tile depends on, and an estimate of each choice's time.
 *
 * @param triple whether fp32 is multiplied on tensor cores
 */
record PortableWork(
        Format format, boolean triple, long batch, long rows, long columns, long depth, int taps, int others) {
    private static final int[] SPLITS = {1, 2, 3, 4, 6, 8, 12, 16};
    private static final int FEWEST_STEPS_IN_A_SPLIT = 2;

    long tiles(PortableTile tile) {
        return batch * Math.ceilDiv(rows, tile.rows()) * Math.ceilDiv(columns, tile.columns());
    }

    long steps(PortableTile tile) {
        return Math.max(1, Math.ceilDiv(depth * format.storage().bytes(), tile.rowBytes()));
    }

    /** Best first. Few tiles would leave most of the GPU idle, so their depth may be shared out too. */
    List<PortableTile.Split> choices(Collection<PortableTile> tiles, Chip chip) {
        List<PortableTile.Split> choices = new ArrayList<>();
        for (PortableTile tile : tiles) {
            long steps = steps(tile);
            for (int splits : SPLITS) {
                long blocks = tiles(tile) * splits;
                if (splits == 1
                        || (steps >= (long) FEWEST_STEPS_IN_A_SPLIT * splits
                                && Math.ceilDiv(steps, Math.ceilDiv(steps, splits)) == splits
                                && blocks <= Math.min(2L * chip.multiprocessors(), CudaStream.COUNTERS)
                                && blocks * tile.rows() * tile.columns() * 4 <= CudaStream.SCRATCH_BYTES)) {
                    choices.add(new PortableTile.Split(tile, splits));
                }
            }
        }
        return Products.rank(choices, choice -> cycles(choice, chip));
    }

    private double cycles(PortableTile.Split choice, Chip chip) {
        PortableTile tile = choice.tile();
        double elements = (double) tile.rows() * tile.columns();
        double steps = (double) Math.ceilDiv(steps(tile), choice.splits());
        double inTurn = (double) Math.ceilDiv(tiles(tile) * choice.splits(), chip.multiprocessors());
        double productBytesInACycle = format != Format.FP32 ? 2600 : triple ? 800 : 440;
        double math = elements * tile.rowBytes() / productBytesInACycle;
        double loading = (tile.rows() + tile.columns()) * tile.rowBytes() / 45.0;
        double fragments =
                (tile.rows() * tile.columnWarps() + tile.columns() * tile.rowWarps()) * tile.rowBytes() / 128.0;
        double throughput = steps * (Math.max(math, Math.max(loading, fragments)) + 0.25 * (math + loading + fragments))
                + elements * (1 + others) / 24;
        double together = Math.clamp(chip.sharedBytes() / tile.sharedBytes(), 1, 4);
        double latency = Math.ceil(inTurn / together) * (900 + 60 * steps + 12 * elements / tile.threads());
        return inTurn * throughput + latency + (choice.splits() == 1 ? 0 : 2000 + choice.splits() * elements / 16);
    }
}
