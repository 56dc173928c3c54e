package dev.onward.cuda.matrix;

/** One way to run a layer with the Hopper template, whose header explains the parts. */
record HopperTile(Shape shape, int inputStages, int weightStages, boolean resident, int clusters, int sharedBytes) {

    /** The free choices, from which the rest follows. */
    record Shape(int warpgroups, int blocksPerGroup, int columns, boolean halo, int split, int occupancy) {
        int rows() {
            return 64 * warpgroups * blocksPerGroup;
        }

        int threads() {
            return 128 * warpgroups + 64;
        }
    }
}
