package dev.onward.cpu;

import dev.onward.OnwardException;

/**
 * The tiles of one call of a {@link Winograd} convolution, and their transforms from the input and to the output. A few
 * neighbours are transformed together, which share the pass down the image.
 */
final class WinogradTiles {
    /** The most channels that are transformed together. */
    private static final int CHUNK = 64;

    /** What the tiles may take between the two passes of a transform, so that they stay in the first-level cache. */
    private static final int HALFWAY_BYTES = 24 << 10;

    /** Transformed tiles: for each point a plane, in which each tile has a row. */
    record Planes(Job.Scratch memory, long offset, long plane, long pitch) {
        long at(int thread, int point, int tile) {
            return memory.address(thread) + offset + point * plane + tile * pitch;
        }
    }

    private final Toolbox tools;
    private final MicroKernel forward;
    private final MicroKernel back;
    private final int side;
    private final int points;
    private final int sums;
    private final int span;
    private final Strided input;
    private final Slide y;
    private final Slide x;
    private final Epilogue.Output output;
    private final int outputs;
    private final int across;
    private final int down;
    private final Job.Scratch halfway;

    /** These stand in for the lines above and below the input, and for those below the output. */
    private final long zeros;

    private final Job.Scratch discarded;

    WinogradTiles(
            Toolbox tools,
            Job job,
            Winograd form,
            Strided input,
            Slide y,
            Slide x,
            Epilogue.Output output,
            int outputs) {
        this.tools = tools;
        this.input = input;
        this.y = y;
        this.x = x;
        this.output = output;
        this.outputs = outputs;
        forward = form.forward(tools.target);
        back = form.back(tools.target);
        side = form.outputs();
        points = form.points();
        sums = form.sums();
        span = form.span();
        across = Math.ceilDiv(x.outputs(), side);
        down = Math.ceilDiv(y.outputs(), side);
        int stride = side * x.stride();
        halfway = job.perThread(Math.max(HALFWAY_BYTES, (long) points * span * CHUNK * Float.BYTES));
        long widest =
                width(together(input.size(1), stride, span), stride, span) * Math.max(x.step(), output.rows.pitch());
        if (widest > Code.OFFSET_MASK) {
            throw new OnwardException("expected a few pixels to span at most 1 GB, but found " + widest + " bytes");
        }
        zeros = job.filled(widest, 0);
        discarded = job.perThread((long) together(outputs, side, side) * side * output.rows.pitch());
    }

    private static int width(int tiles, int stride, int span) {
        return (tiles - 1) * stride + span;
    }

    /** How many neighbours are transformed together. */
    private int together(int channels, int stride, int span) {
        int pixels = HALFWAY_BYTES / (points * chunk(channels) * Float.BYTES);
        return Math.clamp((pixels - span) / stride + 1, 1, across);
    }

    private int chunk(int channels) {
        return tools.target.padded(Math.ceilDiv(channels, Math.ceilDiv(channels, CHUNK)));
    }

    /** Transforms the inputs of some tiles, to the rows of the planes from {@code row} on. */
    void read(int first, int end, Planes planes, int row, int thread) {
        int channels = input.size(1);
        int chunk = chunk(channels);
        int stride = side * x.stride();
        int together = together(channels, stride, span);
        long pixel = (long) chunk * Float.BYTES;
        long between = halfway.address(thread);
        for (int tile = first, count; tile < end; tile += count) {
            count = Math.min(together, Math.min(end - tile, across - tile % across));
            long top = y.source(tile / across % down * side, 0);
            long left = x.source(tile % across * side, 0);
            int width = width(count, stride, span);
            int from = Math.clamp(-left, 0, width);
            int to = Math.clamp(x.inputs() - left, from, width);
            long rows = Code.bits(Math.clamp(-top, 0, span), Math.clamp(y.inputs() - top, 0, span));
            long corner =
                    input.address + tile / across / down * input.stride(0) + top * y.step() + (left + from) * x.step();
            long line = width * pixel;
            tools.copier.zero(between, line, points, from * chunk);
            tools.copier.zero(between + to * pixel, line, points, (width - to) * chunk);
            for (int channel = 0; channel < channels; channel += chunk) {
                long offset = (long) channel * Float.BYTES;
                long length = Math.min(pixel, (long) tools.target.padded(channels) * Float.BYTES - offset);
                if (to > from) {
                    boolean joined = x.step() == length && pixel == length;
                    forward.body.run(
                            corner + offset,
                            y.step(),
                            x.step(),
                            between + from * pixel,
                            line,
                            pixel,
                            joined ? 1 : to - from,
                            joined ? (to - from) * length : length,
                            rows,
                            zeros,
                            0,
                            0);
                }
                for (int point = 0; point < points; point++) {
                    long target = planes.at(thread, point * points, row + tile - first) + offset;
                    forward.body.run(
                            between + point * line,
                            pixel,
                            stride * pixel,
                            target,
                            planes.plane,
                            planes.pitch,
                            count,
                            length,
                            -1,
                            0,
                            0,
                            0);
                }
            }
        }
    }

    /** Transforms the products of some tiles back from those rows, and finishes their outputs. */
    void write(int first, int end, Planes planes, int row, int thread) {
        int chunk = chunk(outputs);
        int together = together(outputs, side, side);
        long pixel = (long) chunk * Float.BYTES;
        long between = halfway.address(thread);
        long step = output.rows.pitch();
        for (int tile = first, count; tile < end; tile += count) {
            count = Math.min(together, Math.min(end - tile, across - tile % across));
            int top = tile / across % down * side;
            int left = tile % across * side;
            int rows = Math.min(side, y.outputs() - top);
            int width = Math.min(count * side, x.outputs() - left);
            int corner = (tile / across / down * y.outputs() + top) * x.outputs() + left;
            long line = (long) count * side * pixel;
            for (int channel = 0; channel < outputs; channel += chunk) {
                long offset = (long) channel * Float.BYTES;
                long length = Math.min(pixel, (long) tools.target.padded(outputs) * Float.BYTES - offset);
                for (int point = 0; point < sums; point++) {
                    long source = planes.at(thread, point * sums, row + tile - first) + offset;
                    back.body.run(
                            source,
                            planes.plane,
                            planes.pitch,
                            between + point * line,
                            pixel,
                            side * pixel,
                            count,
                            length,
                            -1,
                            0,
                            0,
                            0);
                }
                boolean joined = step == length && pixel == length;
                back.body.run(
                        between,
                        line,
                        pixel,
                        output.rows.at(corner, channel),
                        step * x.outputs(),
                        step,
                        joined ? 1 : width,
                        joined ? width * length : length,
                        Code.bits(0, rows),
                        discarded.address(thread),
                        0,
                        0);
                for (int i = 0; i < rows; i++) {
                    output.finish(corner + i * x.outputs(), width, channel, Math.min(chunk, outputs - channel));
                }
            }
        }
    }
}
