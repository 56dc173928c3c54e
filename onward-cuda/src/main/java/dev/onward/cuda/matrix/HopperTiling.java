package dev.onward.cuda.matrix;

import dev.onward.cuda.matrix.HopperTile.Shape;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the tiles that fit a layer, and ranks them by an estimate of their time.
 *
 * @param others how many tensors the epilogue reads
 * @param operations how many it applies to each element
 */
record HopperTiling(HopperLayer layer, int others, int operations, int multiprocessors) {
    private static final int SHARED_BYTES_PER_MULTIPROCESSOR = 228 * 1024;
    /** What the driver keeps of that for each block, and what the barriers take. */
    private static final int RESERVED_BYTES = 1024;

    private static final int[][] GROUPS_AND_BLOCKS = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {3, 1}, {2, 4}};

    /** Best first. The smallest tile always fits. */
    List<HopperTile> choices() {
        List<HopperTile> tiles = new ArrayList<>();
        for (int[] rows : GROUPS_AND_BLOCKS) {
            for (int columns = 32; columns <= 256; columns *= 2) {
                for (boolean halo : layer.allowsHalo() ? List.of(false, true) : List.of(false)) {
                    for (int split = 1; split <= 8; split *= 2) {
                        for (int occupancy = 1; occupancy <= 4; occupancy++) {
                            HopperTile tile = fit(new Shape(rows[0], rows[1], columns, halo, split, occupancy));
                            if (tile != null) {
                                tiles.add(tile);
                            }
                        }
                    }
                }
            }
        }
        tiles.sort(Comparator.comparingDouble(this::cycles));
        return tiles;
    }

    private @Nullable HopperTile fit(Shape shape) {
        int rows = shape.rows();
        int columns = shape.columns();
        int taps = shape.halo() ? layer.taps() : 1;
        int allSteps = layer.channelBlocks() * layer.taps() / taps;
        int columnTiles = Math.ceilDiv(layer.columns(), columns);
        long tiles = tiles(shape);
        long inputRows = layer.inputRows(rows, shape.halo());
        int registers = 512 / Math.ceilDiv(shape.threads() / 32 * shape.occupancy(), 4) / 8 * 8;
        int accumulators = shape.blocksPerGroup() * columns / 2;
        if (allSteps % shape.split() != 0
                || columns >= 2 * Math.max(layer.columns(), 32)
                || accumulators > Math.min(128, registers - 32)
                || rows >= layer.rows(shape.halo()) + 64
                || inputRows > (shape.halo() ? 1024 : 256)
                || (shape.split() > 1
                        && tiles * shape.split() > (long) multiprocessors * Math.min(shape.occupancy(), 2))) {
            return null;
        }
        int steps = allSteps / shape.split();
        int slots = multiprocessors * shape.occupancy();
        int clusters =
                (int) (tiles * shape.split() <= slots ? tiles : (long) Math.max(1, slots / columnTiles) * columnTiles);
        long rounds = Math.ceilDiv(tiles, clusters);
        int inputBytes = (int) Math.ceilDiv(inputRows * layer.blockDepth() * 2, 1024) * 1024;
        int weightBytes = columns * layer.blockDepth() * 2;
        int fixedBytes =
                others * rows * columns * 2 + rows / shape.split() * (shape.split() - 1) * columns * 4 + RESERVED_BYTES;
        int room = SHARED_BYTES_PER_MULTIPROCESSOR / shape.occupancy() - RESERVED_BYTES - fixedBytes;
        int fewestInputs = (int) Math.min(steps * rounds, shape.halo() ? 2 : 3);
        boolean resident = (long) steps * taps * weightBytes + (long) fewestInputs * inputBytes <= room;
        int inputStages;
        int weightStages;
        if (resident) {
            weightStages = steps * taps;
            inputStages = (int) Math.min(
                    steps * rounds, Math.min((room - weightStages * weightBytes) / inputBytes, shape.halo() ? 4 : 18));
        } else {
            inputStages = shape.halo() ? fewestInputs : Math.min(room / (inputBytes + weightBytes), 16);
            weightStages = Math.min((room - inputStages * inputBytes) / weightBytes, 24);
            if (inputStages < fewestInputs || weightStages < 3) {
                return null;
            }
        }
        int sharedBytes = inputStages * inputBytes + weightStages * weightBytes + fixedBytes;
        return new HopperTile(shape, inputStages, weightStages, resident, clusters, sharedBytes);
    }

    /**
     * The weights are a least-squares fit to some 2,000 tiles, each timed on an H100 inside a whole convolutional
     * network at batches of 1 to 16. What all tiles of a layer share is left out.
     */
    private double cycles(HopperTile tile) {
        Shape shape = tile.shape();
        int taps = shape.halo() ? layer.taps() : 1;
        double steps = (double) layer.channelBlocks() * layer.taps() / taps / shape.split();
        double tiles = (double) tiles(shape);
        double tilesInTurn = Math.ceil(tiles * shape.split() / multiprocessors);
        double rounds = Math.ceil(tiles / tile.clusters());
        double instructions = steps * taps * layer.blockDepth() / 16 * shape.blocksPerGroup();
        double math = instructions * shape.warpgroups() * Math.max(shape.columns() / 2, 16 + shape.columns() / 4);
        double inputBytes = steps * (double) layer.inputRows(shape.rows(), shape.halo()) * layer.blockDepth() * 2;
        double weightBytes = tile.resident() ? 0 : steps * taps * shape.columns() * layer.blockDepth() * 2;
        double elements = (double) shape.rows() * shape.columns() / shape.split();

        double throughput = 0.25 * tilesInTurn * (math + Math.max(math, (inputBytes + weightBytes) / 40));
        double traffic = tiles * shape.split() * inputBytes / 17_000;
        double latency =
                rounds * (8.6 * instructions + 0.014 * elements / shape.warpgroups() * (4 + operations + 2 * others));
        double splitting = shape.split() == 1 ? 0 : 500 + (shape.split() - 1) * (220 + 0.19 * elements);
        double start = 160.0 * shape.warpgroups() * Math.ceilDiv(tile.clusters() * shape.split(), multiprocessors);
        // Resident weights load while the kernel before this one is still running.
        return throughput + traffic + latency + splitting + start + (tile.resident() ? 0 : 720);
    }

    private long tiles(Shape shape) {
        return Math.ceilDiv(layer.rows(shape.halo()), shape.rows()) * Math.ceilDiv(layer.columns(), shape.columns());
    }
}
