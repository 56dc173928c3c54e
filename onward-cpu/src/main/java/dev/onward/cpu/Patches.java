package dev.onward.cpu;

import java.util.Arrays;
import java.util.List;

/**
 * The left rows of a convolution as a product: for each output position, the inputs under its window. Only one block
 * of them exists at a time.
 *
 * <p>A row holds the taps in order, each with the channels of a group. Where the input is planar it holds the channels
 * in order instead, each with its taps, so that in both cases neighbours in memory are copied together.
 */
final class Patches implements Product.Gathered {
    private final Copier copier;
    private final Strided input;
    private final Slide z;
    private final Slide y;
    private final Slide x;
    private final int channels;
    private final int planes;
    private final int unit;

    /** For each tap of the last axis, the first output that reads inside the input, and the first that no longer does. */
    private final int[] firstInside;

    private final int[] firstBeyond;

    Patches(Copier copier, Strided input, List<Slide> axes, int channels, boolean planar) {
        this.copier = copier;
        this.input = input;
        this.z = axes.get(0);
        this.y = axes.get(1);
        this.x = axes.get(2);
        this.channels = channels;
        planes = planar ? channels : 1;
        unit = planar ? 1 : channels;
        firstInside = new int[x.taps()];
        firstBeyond = new int[x.taps()];
        Arrays.setAll(firstInside, tap -> x.outputAt(0, tap));
        Arrays.setAll(firstBeyond, tap -> x.outputAt(x.inputs(), tap));
    }

    @Override
    public void gather(int group, int row, int count, long target, long pitch) {
        for (int at = row; at < row + count; ) {
            int line = at / x.outputs();
            int from = at - line * x.outputs();
            int to = Math.min(x.outputs(), from + row + count - at);
            gatherLine(group, line, from, to, target + (at - row) * pitch, pitch);
            at += to - from;
        }
    }

    private void gatherLine(int group, int line, int from, int to, long target, long pitch) {
        int outputY = line % y.outputs();
        int outputZ = line / y.outputs() % z.outputs();
        long image = input.address
                + line / y.outputs() / z.outputs() * input.stride(0)
                + (long) group * channels * input.stride(1);
        long place = target;
        for (int plane = 0; plane < planes; plane++) {
            for (int tapZ = 0; tapZ < z.taps(); tapZ++) {
                for (int tapY = 0; tapY < y.taps(); tapY++) {
                    long sourceZ = z.source(outputZ, tapZ);
                    long sourceY = y.source(outputY, tapY);
                    if (z.isInside(sourceZ) && y.isInside(sourceY)) {
                        long source = image + plane * input.stride(1) + sourceZ * z.step() + sourceY * y.step();
                        copyTaps(source, from, to, place, pitch);
                    } else {
                        copier.zero(place, pitch, to - from, x.taps() * unit);
                    }
                    place += (long) x.taps() * unit * Float.BYTES;
                }
            }
        }
    }

    /** Copies the taps of the last axis, from one line of the input. */
    private void copyTaps(long source, int from, int to, long target, long pitch) {
        boolean adjacent = x.dilation() * x.step() == (long) unit * Float.BYTES;
        int first = adjacent ? Math.clamp(firstInside[0], from, to) : to;
        int end = Math.clamp(firstBeyond[x.taps() - 1], first, to);
        copyEachTap(source, from, first, target, pitch);
        copy(source, first, end, 0, x.taps(), target + (first - from) * pitch, pitch);
        copyEachTap(source, end, to, target + (end - from) * pitch, pitch);
    }

    private void copyEachTap(long source, int from, int to, long target, long pitch) {
        for (int tap = 0; from < to && tap < x.taps(); tap++) {
            long place = target + (long) tap * unit * Float.BYTES;
            int first = Math.clamp(firstInside[tap], from, to);
            int end = Math.clamp(firstBeyond[tap], first, to);
            copier.zero(place, pitch, first - from, unit);
            copy(source, first, end, tap, 1, place + (first - from) * pitch, pitch);
            copier.zero(place + (end - from) * pitch, pitch, to - end, unit);
        }
    }

    private void copy(long source, int from, int to, int tap, int taps, long target, long pitch) {
        copier.copy(
                source + x.source(from, tap) * x.step(), x.stride() * x.step(), target, pitch, to - from, taps * unit);
    }
}
