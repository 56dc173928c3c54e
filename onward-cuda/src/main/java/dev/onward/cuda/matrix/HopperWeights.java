package dev.onward.cuda.matrix;

import dev.onward.backend.Claim;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Packs constants for the Hopper template, in an order that suits every tile. See its header. */
final class HopperWeights {
    /** The last tile may read this many columns past the end. */
    private static final int SLACK = 256;

    private HopperWeights() {}

    private static int packedColumns(HopperWork work) {
        return Math.ceilDiv(work.layer().columns(), 32) * 32;
    }

    static MemorySegment main(HopperGroup<HopperClaim> group, HopperWork work) {
        int depth = work.layer().blockDepth();
        int columns = packedColumns(work);
        Weights weights = new Weights(
                group.first().format(), ((long) work.steps(false) + Math.ceilDiv(SLACK, columns)) * columns * depth);
        pack(weights, group.main(), depth, columns, 0, false);
        if (group.shortcut() != null) {
            pack(
                    weights,
                    List.of(group.shortcut()),
                    depth,
                    columns,
                    work.layer().channelBlocks(),
                    false);
        }
        return work.layer().isTriple() ? weights.inPlanes(columns * depth) : weights.packed();
    }

    /** Its depth is interleaved like the columns of the results that it is multiplied with. */
    static MemorySegment next(HopperGroup<HopperClaim> group, HopperWork work) {
        Weights weights = new Weights(group.first().format(), (long) work.nextDepth() * work.nextColumns());
        pack(weights, group.next(), work.nextDepth() % 64 == 0 ? 64 : 32, work.nextColumns(), 0, true);
        return weights.packed();
    }

    private static void pack(
            Weights weights, List<HopperClaim> parts, int depth, int columns, int firstStep, boolean interleaves) {
        int start = 0;
        int width = parts.getFirst().format().width();
        int run = interleaves ? 2 : width;
        for (HopperClaim part : parts) {
            Weights.Source source = weights.from(part.product());
            int taps = part.layer().taps();
            int channels = part.layer().channels();
            for (int column = 0, count = part.product().columns(); column < count; column++) {
                int row = position(start + column, width);
                for (int channel = 0; channel < channels; channel += run) {
                    int k = interleaves ? position(channel, width) : channel;
                    for (int tap = 0; tap < taps; tap++) {
                        long step = firstStep + (long) (k / depth) * taps + tap;
                        long piece = ((step * columns + row) * depth + k % depth) / width;
                        long swizzled = piece ^ ((piece >> 3) & (depth / width - 1));
                        source.copy(
                                column, channel, Math.min(run, channels - channel), tap, width * swizzled + k % width);
                    }
                }
            }
            start += part.layer().columns();
        }
    }

    /** Where a column goes among the accumulators, so that a thread gets {@code width} adjacent ones. */
    private static int position(int column, int width) {
        int span = 4 * width;
        return column / span * span + column % width / 2 * 8 + column / width % 4 * 2 + column % 2;
    }

    static MemorySegment vectors(HopperGroup<HopperClaim> group, HopperWork work, Claim.Site site) {
        int stride = packedColumns(work);
        float[] vectors = Weights.vectors(group.first().product(), site, stride, SLACK);
        addBiases(
                vectors,
                group.main().subList(1, group.main().size()),
                group.first().layer().columns());
        if (group.shortcut() != null) {
            addBiases(vectors, List.of(group.shortcut()), 0);
        }
        return MemorySegment.ofArray(vectors);
    }

    static MemorySegment nextBias(HopperGroup<HopperClaim> group, HopperWork work) {
        float[] bias = new float[work.nextColumns()];
        addBiases(bias, group.next(), 0);
        return MemorySegment.ofArray(bias);
    }

    private static void addBiases(float[] sums, List<HopperClaim> parts, int firstColumn) {
        int start = firstColumn;
        for (HopperClaim part : parts) {
            float[] bias = part.product().biasValues();
            for (int column = 0; column < bias.length; column++) {
                sums[start + column] += bias[column];
            }
            start += part.layer().columns();
        }
    }
}
