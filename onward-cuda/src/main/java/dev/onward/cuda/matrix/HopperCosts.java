package dev.onward.cuda.matrix;

/**
 * Estimates the time of the Hopper template's tiles, less what all tiles of a layer share. Most weights are a
 * least-squares fit to some 2,000 tiles, each timed on an H100 inside a convolutional network at batches of 1 to 16.
 * The terms for work of one wave were set against transformers at batch 1.
 */
record HopperCosts(HopperWork work, int multiprocessors) {
    double cycles(HopperTile tile) {
        HopperTile.Shape shape = tile.shape();
        HopperLayer layer = work.layer();
        int taps = shape.halo() ? layer.taps() : 1;
        double steps = (double) work.steps(shape.halo()) / shape.split();
        double tiles = (double) shape.tiles(layer);
        double clusters = (double) tile.clusters(layer, multiprocessors);
        double rounds = Math.ceil(tiles / clusters);
        double tilesInTurn = Math.max(rounds, Math.ceil(tiles * shape.cluster() / multiprocessors));
        double instructions =
                steps * taps * layer.stepBytes() / 32 * shape.blocksPerGroup() * (layer.isTriple() ? 3 : 1);
        double math = instructions * shape.warpgroups() * Math.max(shape.columns() / 2, 16 + shape.columns() / 4);
        double inputBytes = steps
                * (double) layer.inputRows(shape.rows(), shape.halo())
                * layer.stepBytes()
                / (shape.sharing() == HopperTile.Sharing.INPUTS ? 2 : 1);
        double ownWeights = steps * taps * shape.columns() * layer.stepBytes() * layer.planes();
        double weightBytes = tile.resident() ? 0 : ownWeights / (shape.sharing() == HopperTile.Sharing.WEIGHTS ? 2 : 1);
        double elements = (double) shape.rows() * shape.columns() / shape.split();

        double throughput = 0.25 * tilesInTurn * (math + Math.max(math, (inputBytes + weightBytes) / 40));
        double traffic = tiles * shape.cluster() * inputBytes / 17_000;
        double latency = rounds
                * (8.6 * instructions
                        + 0.014 * elements / shape.warpgroups() * (4 + work.operations() + 2 * work.others()));
        double splitting = shape.cluster() == 1
                ? 0
                : (rounds == 1 && shape.split() == 1 ? 800 : 500) + (shape.split() - 1) * (220 + 0.19 * elements);
        double start = 160.0 * shape.warpgroups() * Math.ceil(clusters * shape.cluster() / multiprocessors);
        // Resident weights load while the kernel before this one is still running, if that leaves room for them.
        boolean crowded = rounds == 1 && clusters * shape.cluster() > 0.55 * multiprocessors;
        double waiting =
                (tile.resident() ? 0 : 720) + (crowded ? 400 + Math.clamp((ownWeights - 50_000) / 70, 0, 1500) : 0);
        // A cluster lies within one group of multiprocessors. Large ones leave some unused, and need a second wave.
        if (shape.cluster() > 2 && clusters * shape.cluster() > 0.9 * multiprocessors * together(tile)) {
            waiting += 1000 + throughput + latency;
        }
        return throughput + traffic + latency + splitting + start + waiting;
    }

    /** The blocks that fit in a multiprocessor's shared memory, and in its registers. */
    private static int together(HopperTile tile) {
        return Math.max(
                tile.shape().occupancy(),
                tile.sharedBytes() < 110 << 10 && tile.shape().warpgroups() == 1 ? 2 : 1);
    }
}
