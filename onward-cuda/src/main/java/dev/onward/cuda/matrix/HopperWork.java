package dev.onward.cuda.matrix;

import java.util.List;

/**
 * All that the choice of a tile depends on.
 *
 * @param layer with the columns of all the main convolutions
 * @param others how many tensors the epilogue reads
 * @param operations how many it applies to each element
 */
record HopperWork(
        HopperLayer layer,
        int shortcutSteps,
        int nextDepth,
        int nextColumns,
        int others,
        int vectors,
        int operations,
        boolean readsSums) {

    /** The epilogue's tensors are counted with the shortcut among them. */
    static HopperWork of(HopperGroup<HopperClaim> group, int others, int vectors, int operations, boolean readsSums) {
        HopperLayer first = group.first().layer();
        HopperClaim shortcut = group.shortcut();
        return new HopperWork(
                first.withColumns(columns(group.main())),
                shortcut == null ? 0 : Math.ceilDiv(shortcut.layer().channels(), first.blockDepth()),
                group.next().isEmpty() ? 0 : first.columns(),
                columns(group.next()),
                shortcut == null ? others : others - 1,
                vectors,
                operations,
                readsSums);
    }

    private static int columns(List<HopperClaim> claims) {
        return claims.stream().mapToInt(claim -> claim.layer().columns()).sum();
    }

    /** The same work on so many rows of a plain matrix, or else images. */
    HopperWork withCount(long count) {
        return new HopperWork(
                layer.withCount(count), shortcutSteps, nextDepth, nextColumns, others, vectors, operations, readsSums);
    }

    /** The loads of input that a tile takes. */
    int steps(boolean halo) {
        return layer.channelBlocks() * (halo ? 1 : layer.taps()) + shortcutSteps;
    }
}
