package dev.onward.cuda.matrix;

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
        int mathRegisters,
        int sharedBytes) {

    /** The free choices, from which the rest follows. */
    record Shape(
            int warpgroups, int blocksPerGroup, int columns, boolean halo, int split, boolean pair, int occupancy) {
        int rows() {
            return 64 * warpgroups * blocksPerGroup;
        }

        /** The blocks of a cluster. */
        int cluster() {
            return pair ? 2 : split;
        }

        long rowBlocks(HopperLayer layer) {
            return Math.ceilDiv(layer.rows(halo), rows() * (pair ? 2 : 1));
        }

        /** The work of clusters, in all. */
        long tiles(HopperLayer layer) {
            return rowBlocks(layer) * Math.ceilDiv(layer.columns(), columns);
        }
    }

    int threads() {
        return 128 * shape.warpgroups + (mathRegisters > 0 ? 128 : 64);
    }

    long clusters(HopperLayer layer, int multiprocessors) {
        int slots = multiprocessors * shape.occupancy / shape.cluster();
        int columnTiles = resident ? Math.ceilDiv(layer.columns(), shape.columns) : 1;
        long tiles = shape.tiles(layer);
        return loops ? Math.min(tiles, (long) Math.max(1, slots / columnTiles) * columnTiles) : tiles;
    }

    @Override
    public String toString() {
        return shape.rows() + "x" + shape.columns + " groups " + shape.warpgroups + " split " + shape.split + " blocks "
                + shape.occupancy + (shape.halo ? " halo" : "") + (shape.pair ? " pair" : "")
                + (resident ? " resident" : "") + (loops ? " loops" : "");
    }
}
