package dev.onward.cuda.matrix;

import dev.onward.cuda.emit.Templates;

/**
 * One way to run a layer with the Hopper template, whose header explains the parts.
 *
 * @param mathRegisters what each math thread gets by taking from the loaders, or 0
 */
record HopperTile(
        Shape shape,
        int inputStages,
        int weightStages,
        boolean resident,
        boolean loops,
        boolean staged,
        int mathRegisters,
        int sharedBytes) {

    /** What two blocks each load half of, for both. */
    enum Sharing {
        NOTHING(0),
        WEIGHTS(1),
        INPUTS(2);

        /** Its number in the template. */
        final int code;

        Sharing(int code) {
            this.code = code;
        }
    }

    /** The free choices, from which the rest follows. */
    record Shape(
            int warpgroups, int blocksPerGroup, int columns, boolean halo, int split, Sharing sharing, int occupancy) {
        int rows() {
            return 64 * warpgroups * blocksPerGroup;
        }

        /** The blocks of a cluster. */
        int cluster() {
            return sharing == Sharing.NOTHING ? split : 2;
        }

        long rowBlocks(HopperLayer layer) {
            return Math.ceilDiv(layer.rows(halo), rows() * (sharing == Sharing.WEIGHTS ? 2 : 1));
        }

        int columnBlocks(HopperLayer layer) {
            return Math.ceilDiv(layer.columns(), columns * (sharing == Sharing.INPUTS ? 2 : 1));
        }

        Shape withOccupancy(int blocks) {
            return new Shape(warpgroups, blocksPerGroup, columns, halo, split, sharing, blocks);
        }

        /** The work of clusters, in all. */
        long tiles(HopperLayer layer) {
            return rowBlocks(layer) * columnBlocks(layer);
        }
    }

    long blocks(HopperLayer layer, int multiprocessors) {
        return clusters(layer, multiprocessors) * shape.cluster();
    }

    /** The rows of the input in one copy. */
    int copiedRows(HopperLayer layer) {
        return (int) layer.inputRows(shape.rows(), shape.halo) / (shape.sharing == Sharing.INPUTS ? 2 : 1);
    }

    /** Adds the tile's macros to the layer's, and then the template. */
    String source(Defines defines, HopperLayer layer) {
        return defines.with("WGS", shape.warpgroups)
                .with("MI", shape.blocksPerGroup)
                .with("BN", shape.columns)
                .with("A_STAGES", inputStages)
                .with("B_STAGES", weightStages)
                .with("RESIDENT", resident)
                .with("SPLIT", shape.split)
                .with("SHARE", shape.sharing.code)
                .with("STAGED", staged)
                .with("HALO", shape.halo)
                .with("LOOPS", loops)
                .with("OCC", shape.occupancy)
                .with("MATH_REGISTERS", mathRegisters)
                .wgmma(
                        "",
                        shape.columns,
                        layer.isTriple() ? Defines.Operands.LEFT_IN_REGISTERS : Defines.Operands.SHARED)
                .before(Templates.HOPPER_PRODUCT);
    }

    int threads() {
        return 128 * shape.warpgroups + (mathRegisters > 0 ? 128 : 64);
    }

    long clusters(HopperLayer layer, int multiprocessors) {
        int slots = multiprocessors * shape.occupancy / shape.cluster();
        int columnTiles = resident ? shape.columnBlocks(layer) : 1;
        long tiles = shape.tiles(layer);
        return loops ? Math.min(tiles, (long) Math.max(1, slots / columnTiles) * columnTiles) : tiles;
    }

    @Override
    public String toString() {
        return shape.rows() + "x" + shape.columns + " groups " + shape.warpgroups + " split " + shape.split + " blocks "
                + shape.occupancy + (shape.halo ? " halo" : "")
                + (shape.sharing == Sharing.NOTHING ? "" : " shares " + shape.sharing)
                + (resident ? " resident" : "") + (loops ? " loops" : "");
    }
}
