package dev.onward.cuda.matrix;

import dev.onward.cuda.driver.Chip;
import dev.onward.cuda.matrix.HopperTile.Shape;
import dev.onward.cuda.matrix.HopperTile.Sharing;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the tiles that fit some work, and ranks them by an estimate of their time. */
record HopperTiling(HopperWork work, Chip chip) {
    private static final int SHARED_BYTES_PER_MULTIPROCESSOR = 228 * 1024;
    /** What the driver keeps of that for each block. */
    private static final int RESERVED_BYTES = 1024;

    private static final int BARRIER_BYTES = 768;
    private static final int SPARE_REGISTERS = 32;
    private static final int INPUT_BYTES_IN_FLIGHT = 80 << 10;

    private static final int[][] GROUPS_AND_BLOCKS = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {3, 1}, {2, 4}};
    private static final int[] COLUMNS = {32, 64, 96, 128, 192, 256};

    private static final int[] SPLITS = {1, 2, 3, 4, 6, 8};

    /** From this depth on, the stages are worth more than the room that an epilogue's tensors would wait in. */
    private static final int SHALLOWEST_UNSTAGED = 512;

    /** Best first. Without a next convolution, the smallest tile always fits. */
    List<HopperTile> choices() {
        List<HopperTile> tiles = new ArrayList<>();
        for (int[] rows : GROUPS_AND_BLOCKS) {
            for (int columns : COLUMNS) {
                for (boolean halo : work.layer().allowsHalo() ? List.of(false, true) : List.of(false)) {
                    for (int split : SPLITS) {
                        for (Sharing sharing : split == 1 ? List.of(Sharing.values()) : List.of(Sharing.NOTHING)) {
                            addFitting(tiles, new Shape(rows[0], rows[1], columns, halo, split, sharing, 1));
                        }
                    }
                }
            }
        }
        return rank(tiles);
    }

    List<HopperTile> rank(Collection<HopperTile> tiles) {
        HopperCosts costs = new HopperCosts(work, chip.multiprocessors());
        return Products.rank(tiles, costs::cycles);
    }

    private void addFitting(List<HopperTile> tiles, Shape shape) {
        Set<List<Object>> seen = new HashSet<>();
        for (int occupancy = 1;
                occupancy <= (shape.sharing() == Sharing.NOTHING ? 4 : 2) && suits(shape);
                occupancy++) {
            HopperTile tile = fit(shape.withOccupancy(occupancy));
            // Less room changes nothing for a tile that still holds all of its operands, and runs once.
            if (tile != null && (seen.add(List.of(tile.sharedBytes(), tile.loops())) || tile.loops())) {
                tiles.add(tile);
            }
        }
    }

    private boolean suits(Shape shape) {
        HopperLayer layer = work.layer();
        int columns = shape.columns();
        int padded = Math.ceilDiv(layer.columns(), columns) * columns;
        return work.steps(shape.halo()) % shape.split() == 0
                && (shape.sharing() != Sharing.INPUTS
                        || (!shape.halo() && layer.groups() == 1 && padded / columns % 2 == 0))
                && (columns == 32 || padded <= 1.35 * Math.ceilDiv(layer.columns(), 32) * 32)
                && (layer.groups() == 1 || layer.columns() / layer.groups() % columns == 0)
                && (work.nextColumns() == 0 || (columns >= layer.columns() && shape.split() == 1))
                && (long) shape.rows() * (shape.sharing() == Sharing.WEIGHTS ? 2 : 1) < layer.rows(shape.halo()) + 64
                && layer.inputRows(shape.rows(), shape.halo()) <= (shape.halo() ? 1024 : 256);
    }

    private @Nullable HopperTile fit(Shape shape) {
        HopperLayer layer = work.layer();
        int rows = shape.rows();
        int columns = shape.columns();
        int taps = shape.halo() ? layer.taps() : 1;
        long blocks = shape.tiles(layer) * shape.cluster();
        int multiprocessors = chip.multiprocessors();
        int mathRegisters = mathRegisters(shape);
        if (mathRegisters < 0
                || (shape.split() > 1 && blocks > (long) multiprocessors * Math.min(shape.occupancy(), 2))) {
            return null;
        }
        int steps = work.steps(shape.halo()) / shape.split();
        long rounds = Math.ceilDiv(blocks, (long) multiprocessors * shape.occupancy());
        int inputBytes = (int) Math.ceilDiv(layer.inputRows(rows, shape.halo()) * layer.stepBytes(), 1024) * 1024;
        int weightBytes = columns * layer.stepBytes() * layer.planes();
        boolean staged = rows * columns * layer.elementBytes() < 2 * 128 * 128
                || steps * taps * layer.stepBytes() < 2 * SHALLOWEST_UNSTAGED;
        int fixedBytes = (staged ? work.others() : 0) * rows * columns * layer.elementBytes()
                + Math.ceilDiv(rows / 8, shape.split()) * 8 * (shape.split() - 1) * columns * 4
                + (work.nextDepth() * 2 + 4) * work.nextColumns()
                + 2 * (1 + work.vectors()) * columns * 4
                + BARRIER_BYTES;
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
            if (rounds == 1) {
                // Weights can arrive before the input exists, so they get the room that the input can spare.
                inputStages = Math.min(inputStages, Math.max(5, INPUT_BYTES_IN_FLIGHT / inputBytes));
            }
            weightStages = Math.min((room - inputStages * inputBytes) / weightBytes, Math.min(24, steps * taps));
        }
        if (resident
                ? shape.sharing() == Sharing.WEIGHTS && rounds > 1
                : inputStages < fewestInputs || weightStages < 3) {
            return null;
        }
        int sharedBytes = inputStages * inputBytes + weightStages * weightBytes + fixedBytes;
        return new HopperTile(
                shape, inputStages, weightStages, resident, rounds > 1, staged, mathRegisters, sharedBytes);
    }

    /** 0 where an even share of the registers is enough, and -1 where nothing is. */
    private int mathRegisters(Shape shape) {
        int operands = work.layer().isTriple() ? 3 * work.layer().blockDepth() / 2 : 0;
        int needed = SPARE_REGISTERS
                + (work.layer().isTriple() ? operands + shape.columns() / 2 : 0)
                + (work.nextColumns() > 0 || work.readsSums() ? SPARE_REGISTERS / 2 : 0)
                + shape.blocksPerGroup() * Math.max(shape.columns() / 2, shape.columns() / 4 + work.nextColumns() / 2);
        int share = Math.min(255, 512 / Math.ceilDiv((4 * shape.warpgroups() + 2) * shape.occupancy(), 4) / 8 * 8);
        // The compiler wants each instruction to fit in the registers that a thread starts with.
        boolean takes = shape.occupancy() == 1
                && shape.warpgroups() > 1
                && shape.columns() / 2 + operands + SPARE_REGISTERS <= share;
        int most = !takes ? 0 : shape.warpgroups() == 2 ? 232 : 160;
        return needed + SPARE_REGISTERS / 2 > share && needed <= most ? most : needed <= share ? 0 : -1;
    }
}
