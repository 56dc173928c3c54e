package dev.onward.cuda.matrix;

/**
 * Estimates the time of the Hopper template's tiles, less what all tiles of a layer share. Most weights are a
 * least-squares fit to some 2,000 tiles, each timed on an H100 inside a convolutional network at batches of 1 to 16.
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
        double instructions = steps * taps * layer.blockDepth() / 16 * shape.blocksPerGroup();
        double math = instructions * shape.warpgroups() * Math.max(shape.columns() / 2, 16 + shape.columns() / 4);
        double inputBytes = steps
                * (double) layer.inputRows(shape.rows(), shape.halo())
                * layer.blockDepth()
                * (shape.sharing() == HopperTile.Sharing.INPUTS ? 1 : 2);
        double weightBytes = tile.resident()
                ? 0
                : steps
                        * taps
                        * shape.columns()
                        * layer.blockDepth()
                        * (shape.sharing() == HopperTile.Sharing.WEIGHTS ? 1 : 2);
        double elements = (double) shape.rows() * shape.columns() / shape.split();

        double throughput = 0.25 * tilesInTurn * (math + Math.max(math, (inputBytes + weightBytes) / 40));
        double traffic = tiles * shape.cluster() * inputBytes / 17_000;
        double latency = rounds
                * (8.6 * instructions
                        + 0.014 * elements / shape.warpgroups() * (4 + work.operations() + 2 * work.others()));
        double splitting = shape.cluster() == 1 ? 0 : 500 + (shape.split() - 1) * (220 + 0.19 * elements);
        double start = 160.0 * shape.warpgroups() * Math.ceil(clusters * shape.cluster() / multiprocessors);
        // Resident weights load while the kernel before this one is still running, if that leaves room for them.
        double ownWeights = steps * taps * shape.columns() * layer.blockDepth() * 2;
        boolean crowded = rounds == 1 && clusters * shape.cluster() > 0.55 * multiprocessors;
        double waiting = (tile.resident() ? 0 : 720) + (crowded ? Math.clamp((ownWeights - 50_000) / 70, 0, 1500) : 0);
        return throughput + traffic + latency + splitting + start + waiting;
    }
}
