package dev.onward.cpu;

import java.util.List;

/**
 * The left rows of a convolution, read in place one tap at a time. An output whose tap lies in the padding is left out
 * of that tap's product.
 */
final class Taps implements Left.Sparse {
    private final Strided input;
    private final Slide z;
    private final Slide y;
    private final Slide x;
    private final int channels;

    Taps(Strided input, List<Slide> axes, int channels) {
        this.input = input;
        this.z = axes.get(0);
        this.y = axes.get(1);
        this.x = axes.get(2);
        this.channels = channels;
    }

    @Override
    public long offset(int term) {
        return term % channels * input.stride(1);
    }

    @Override
    public long groupStep() {
        return channels * input.stride(1);
    }

    @Override
    public long origin() {
        return input.address;
    }

    @Override
    public boolean startsWhole() {
        return z.isAlwaysInside(0) && y.isAlwaysInside(0) && x.isAlwaysInside(0);
    }

    @Override
    public int list(int tap, int row, int count, long list, long resultPitch) {
        int tapX = tap % x.taps();
        int tapY = tap / x.taps() % y.taps();
        int tapZ = tap / x.taps() / y.taps();
        int first = x.outputAt(0, tapX);
        int end = x.outputAt(x.inputs(), tapX);
        int listed = 0;
        for (int line = row / x.outputs(); (long) line * x.outputs() < row + count; line++) {
            long sourceY = y.source(line % y.outputs(), tapY);
            long sourceZ = z.source(line / y.outputs() % z.outputs(), tapZ);
            if (y.isInside(sourceY) && z.isInside(sourceZ)) {
                long source =
                        line / y.outputs() / z.outputs() * input.stride(0) + sourceZ * z.step() + sourceY * y.step();
                int before = line * x.outputs() - row;
                for (int at = Math.max(first, -before); at < Math.min(end, count - before); at++) {
                    RowList.set(list, listed++, source + x.source(at, tapX) * x.step(), (before + at) * resultPitch);
                }
            }
        }
        return listed;
    }
}
