package dev.onward.cuda.matrix;

import dev.onward.cuda.matrix.HopperTile.Shape;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the tiles that fit a layer, and ranks them by a rough count of cycles.
 *
 * @param others how many tensors the epilogue reads
 */
record HopperTiling(HopperLayer layer, int others, int multiprocessors) {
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
        tiles.sort(Comparator.comparingDouble(HopperTile::cycles));
        return tiles;
    }

    private @Nullable HopperTile fit(Shape shape) {
        int rows = shape.rows();
        int columns = shape.columns();
        int taps = shape.halo() ? layer.taps() : 1;
        int allSteps = layer.channelBlocks() * layer.taps() / taps;
        int columnTiles = Math.ceilDiv(layer.columns(), columns);
        long tiles = Math.ceilDiv(layer.rows(shape.halo()), rows) * columnTiles;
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
        int clusters = (int) (tiles * shape.split() <= slots ? tiles : (long) Math.max(1, slots / columnTiles) * columnTiles);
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
        double math =
                (double) steps * taps * layer.blockDepth() / 16 * rows / 64 * Math.max(columns / 2, 16 + columns / 4);
        double loads = steps * (inputBytes + (resident ? 0 : (double) taps * weightBytes)) / 40;
        double stores = rows * columns * (1.0 + others) / 16 / shape.split();
        int crowd = Math.ceilDiv(clusters * shape.split(), multiprocessors);
        double work = crowd == 1 ? Math.max(math, loads) + stores : Math.max(math, loads + stores);
        double cycles = Math.ceilDiv(tiles * shape.split(), multiprocessors) * work
                + 300.0 * rounds
                + (shape.split() > 1 ? 500 : 0)
                + (resident ? (double) crowd * weightStages * weightBytes / 120 : 0);
        int sharedBytes = inputStages * inputBytes + weightStages * weightBytes + fixedBytes;
        return new HopperTile(shape, inputStages, weightStages, resident, clusters, sharedBytes, cycles);
    }
}
