package dev.onward.cpu;

import java.util.List;

/**
 * The left rows of a convolution of few channels, whose taps are too short to be products of their own. The lines of
 * input under a block of outputs are copied with their padding, to one strip for each row of the window. Along a strip
 * the windows overlap, as they do in the input.
 *
 * <p>The terms are the taps in order, each with the channels of a group. Where the input is planar they are the channels
 * in order instead, each with its taps and its own strips, so that in both cases neighbours in memory stay together.
 */
final class Patches implements Left.Copied {
    private final Toolbox tools;
    private final Strided input;
    private final Slide z;
    private final Slide y;
    private final Slide x;
    private final boolean planar;

    /** The floats at one position of a strip, and those of them that belong to a group. */
    private final int unit;

    private final int groupUnit;
    private final int planes;
    private final int groups;
    private long pitch;

    Patches(Toolbox tools, Strided input, List<Slide> axes, int groups, boolean planar) {
        this.tools = tools;
        this.input = input;
        this.z = axes.get(0);
        this.y = axes.get(1);
        this.x = axes.get(2);
        this.planar = planar;
        this.groups = groups;
        planes = planar ? input.size(1) : 1;
        unit = planar ? 1 : input.size(1);
        groupUnit = planar ? 1 : unit / groups;
    }

    @Override
    public long reserve(int rows) {
        long lines = Math.min(rows, rows / x.outputs() + 2);
        long positions = (long) rows * x.stride() + lines * x.span();
        pitch = Native.pitch(positions * unit * Float.BYTES + tools.target.vectorBytes());
        return pitch * planes * z.taps() * y.taps();
    }

    @Override
    public long offset(int term) {
        int tap = term / groupUnit;
        return tap / x.taps() * pitch
                + ((long) (tap % x.taps()) * x.dilation() * unit + term % groupUnit) * Float.BYTES;
    }

    @Override
    public long groupStep() {
        return planar ? pitch * (planes / groups) * z.taps() * y.taps() : (long) groupUnit * Float.BYTES;
    }

    @Override
    public long copy(int item, int row, int count, long copy, long list, long resultPitch) {
        long step = (long) unit * Float.BYTES;
        long place = 0;
        for (int at = 0; at < count; ) {
            int line = (row + at) / x.outputs();
            int from = row + at - line * x.outputs();
            int outputs = Math.min(x.outputs() - from, count - at);
            int positions = (outputs - 1) * x.stride() + x.span();
            copyLine(line, x.source(from, 0), positions, copy + place);
            for (int i = 0; i < outputs; i++, at++) {
                RowList.set(list, at, place + i * step * x.stride(), at * resultPitch);
            }
            place += positions * step;
        }
        return copy;
    }

    /** Fills a stretch of every strip from left to right, since each copy may run on for a vector. */
    private void copyLine(int line, long left, int positions, long target) {
        int outputY = line % y.outputs();
        int outputZ = line / y.outputs() % z.outputs();
        int top = y.tapAt(0, outputY);
        int rows = y.tapAt(y.inputs(), outputY) - top;
        int first = Math.clamp(-left, 0, positions);
        int end = Math.clamp(x.inputs() - left, first, positions);
        int strips = planes * z.taps() * y.taps();
        long step = (long) unit * Float.BYTES;
        boolean whole = rows == y.taps() && z.tapAt(0, outputZ) == 0 && z.tapAt(z.inputs(), outputZ) == z.taps();
        tools.copier.zero(target, pitch, strips, (whole ? first : positions) * unit);
        long corner = input.address
                + line / y.outputs() / z.outputs() * input.stride(0)
                + y.source(outputY, top) * y.step()
                + (left + first) * x.step();
        for (int plane = 0; plane < planes; plane++) {
            for (int tapZ = 0; tapZ < z.taps(); tapZ++) {
                if (z.isInside(z.source(outputZ, tapZ))) {
                    copyRows(
                            corner + plane * input.stride(1) + z.source(outputZ, tapZ) * z.step(),
                            target + (((long) plane * z.taps() + tapZ) * y.taps() + top) * pitch + first * step,
                            rows,
                            end - first);
                }
            }
        }
        tools.copier.zero(target + end * step, pitch, strips, (positions - end) * unit);
    }

    private void copyRows(long source, long target, int rows, int positions) {
        long step = (long) unit * Float.BYTES;
        long down = y.dilation() * y.step();
        if (x.step() == step) {
            tools.copier.copy(source, down, target, pitch, rows, positions * unit);
            return;
        }
        for (int row = 0; row < rows; row++) {
            tools.copier.copy(source + row * down, x.step(), target + row * pitch, step, positions, unit);
        }
    }
}
