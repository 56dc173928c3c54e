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

    /** The weights are a least-squares fit to 1,181 fp16 tiles, each timed on an H100 inside ResNet-50 or ViT-B/16. */
    private double cycles(PortableTile.Split choice, Chip chip) {
        PortableTile tile = choice.tile();
        double elements = (double) tile.rows() * tile.columns();
        double finished = elements * (1 + others);
        double steps = (double) Math.ceilDiv(steps(tile), choice.splits());
        double blocks = (double) tiles(tile) * choice.splits() / chip.multiprocessors();
        double productBytesInACycle = format != Format.FP32 ? 2600 : triple ? 800 : 440;
        double math = elements * tile.rowBytes() / productBytesInACycle;
        double loaded = (double) (tile.rows() + tile.columns()) * tile.rowBytes();
        double merged = tile.depthWarps() == 1 ? 0 : tile.depthWarps() * elements;
        double waves = Math.ceil(Math.ceil(blocks) / tile.blocksTogether(chip));

        double throughput =
                Math.ceil(blocks) * (steps * (0.83 * math + 0.0036 * loaded) + 0.0023 * finished + 0.037 * merged);
        double traffic = 0.011 * blocks * steps * loaded;
        double latency = waves * (460 + 233 * steps + (117 * steps * math + 16 * finished) / tile.threads());
        double splitting = choice.splits() == 1 ? 0 : 3090 + 0.126 * choice.splits() * elements;
        return throughput + traffic + latency + splitting;
    }
}
