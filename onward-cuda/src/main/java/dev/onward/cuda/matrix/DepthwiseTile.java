package dev.onward.cuda.matrix;

import dev.onward.ir.Window;
import java.util.List;

/** The outputs of one block of the depthwise template, and how many of them in a line each thread takes. */
record DepthwiseTile(int height, int width, int run) {
    private static final List<DepthwiseTile> ALL = List.of(
            new DepthwiseTile(4, 8, 2),
            new DepthwiseTile(8, 16, 8),
            new DepthwiseTile(1, 64, 4),
            new DepthwiseTile(4, 4, 1),
            new DepthwiseTile(4, 8, 1),
            new DepthwiseTile(7, 8, 2),
            new DepthwiseTile(7, 8, 4),
            new DepthwiseTile(8, 8, 2),
            new DepthwiseTile(8, 8, 4),
            new DepthwiseTile(7, 7, 7),
            new DepthwiseTile(7, 14, 7),
            new DepthwiseTile(8, 16, 4),
            new DepthwiseTile(14, 14, 7),
            new DepthwiseTile(16, 16, 8));

    /** What every GPU gives a block, less some room for an epilogue's vectors. */
    private static final int MOST_SHARED_BYTES = 56 << 10;

    /** Beyond this a line of the input no longer fits in a thread's registers. */
    private static final int WIDEST_WINDOW = 15;

    /** The first two, and the third for a window of one line, cover all sizes between them. */
    static List<DepthwiseTile> fitting(List<Window.Axis> window) {
        return ALL.stream()
                .filter(tile -> window.getLast().size() <= WIDEST_WINDOW
                        && window.stream().allMatch(axis -> Math.max(axis.span(), axis.stride()) < 1 << 10)
                        && (tile.height > 1 || window.getFirst().size() == 1)
                        && tile.sharedBytes(window, 0) <= MOST_SHARED_BYTES)
                .toList();
    }

    private static long reach(int outputs, Window.Axis axis) {
        return (outputs - 1L) * axis.stride() + axis.span();
    }

    int threads() {
        return Math.ceilDiv(8 * height * width / run, 32) * 32;
    }

    long sharedBytes(List<Window.Axis> window, int vectors) {
        long taps = (long) window.getFirst().size() * window.getLast().size();
        return 128 * (taps + 1 + vectors)
                + 64 * reach(height, window.getFirst()) * (reach(width, window.getLast()) + 1);
    }

    /** An estimate of the time for so many planes of 32 channels, after a 1x1 convolution of some depth or of none. */
    double cycles(List<Window.Axis> window, int depth, long planes, long down, long across, int multiprocessors) {
        double blocks = (double) planes * Math.ceilDiv(down, height) * Math.ceilDiv(across, width);
        double inTurn = Math.ceil(blocks / multiprocessors);
        double pixels = (double) reach(height, window.getFirst()) * reach(width, window.getLast());
        int steps = Math.ceilDiv(depth, 32);
        double filling = depth == 0
                ? 20 * Math.ceil(4 * pixels / threads())
                : 12 * steps + (90 + 30 * steps) * Math.ceil(2 * pixels / threads());
        double sliding = window.getFirst().size()
                        * (window.getLast().size() * (4.0 * run + 1) + 5.0 * reach(run, window.getLast()))
                + 16 * run;
        double instructions = 60 + filling + sliding;
        return instructions * (inTurn * threads() / 128 + 1.5);
    }

    @Override
    public String toString() {
        return height + "x" + width + " run " + run;
    }
}
