package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.ir.Pattern;
import dev.onward.ir.Window;
import java.util.ArrayList;
import java.util.List;

/**
 * A 3x3 convolution by a {@link Winograd} form. A block of tiles is transformed, multiplied point by point as a batch
 * of matrix products over the channels, and transformed back.
 */
final class WinogradLauncher implements Launcher {
    private static final int TILES_PER_BLOCK = 24;

    /** Up to so many weights, reading them once for each block costs less than passing tiles between cores. */
    private static final int CACHED_WEIGHTS = 1 << 20;

    /** The channels that are transformed together, so that a tile stays in the first-level cache between the passes. */
    private static final int CHUNK = WinogradWeights.STRIP;

    private static final long CHUNK_BYTES = (long) CHUNK * Float.BYTES;

    private final Toolbox tools;
    private final Claim.Site site;
    private final Window window;
    private final Winograd form;
    private final Epilogue epilogue;
    private final MicroKernel forward;
    private final MicroKernel back;
    private final List<MicroKernel> kernels;
    private final WinogradWeights weights;
    private final long zeros;
    private final long bias;

    WinogradLauncher(Toolbox tools, Pattern.Conv conv, Winograd form, Claim.Site site) {
        this.tools = tools;
        this.site = site;
        this.form = form;
        window = conv.window();
        epilogue = new Epilogue(tools, site, 1);
        forward = MicroKernel.of(new Transform(form.input()), tools.target);
        back = MicroKernel.of(new Transform(form.output()), tools.target);
        List<MicroKernel> own = new ArrayList<>(tools.gemm.kernels());
        own.addAll(List.of(forward, back));
        kernels = tools.prepare(epilogue, own);
        weights = Strided.borrow(conv.weights(), filters -> new WinogradWeights(tools, form, filters));
        zeros = tools.allocate(CHUNK_BYTES);
        bias = tools.upload(
                conv.bias() == null
                        ? new float[weights.outputs]
                        : conv.bias().tensor().toFloatArray());
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        return new Bound(binding, stream).job;
    }

    private final class Bound {
        private final int side = form.outputs();
        private final int points = form.points();
        private final int span = form.span();
        private final Strided input;
        private final Slide y;
        private final Slide x;
        private final Epilogue.Output output;
        private final int across;
        private final int down;
        private final int tiles;
        private final int blocks;
        private final Job job;

        /** Transformed inputs: for each point a plane, in which each tile has a row. */
        private final Job.Scratch transformed;

        private final long pitch;
        private final long plane;

        /** The products for one strip, laid out likewise. */
        private final Job.Scratch products;

        private final long productPlane;

        /** A tile between the two passes of a transform, and a tile that reaches over the edge of the image. */
        private final Job.Scratch halfway;

        private final Job.Scratch edge;

        Bound(Binding binding, Stream stream) {
            input = Strided.of(site.inputs().getFirst(), binding);
            y = Slide.of(window, -2, input, site.output(), binding);
            x = Slide.of(window, -1, input, site.output(), binding);
            output = epilogue.bind(binding);
            across = Math.ceilDiv(x.outputs(), side);
            down = Math.ceilDiv(y.outputs(), side);
            tiles = input.size(0) * down * across;
            job = tools.job(
                    stream,
                    binding,
                    site,
                    kernels,
                    (double) tiles * points * points * weights.inputs * weights.outputs);
            int threads = job.threads();
            int strips = Math.ceilDiv(weights.outputs, CHUNK);
            // With few tiles the weights dominate, so the threads share the tiles and divide the weights.
            boolean heavy = (long) points * points * weights.inputs * weights.outputs > CACHED_WEIGHTS;
            boolean byStrips =
                    strips > 1 && tiles < Math.max(threads * TILES_PER_BLOCK, heavy ? weights.outputs / 2 : 0);
            int wanted = Math.max(1, Math.round((float) tiles / (TILES_PER_BLOCK * threads))) * threads;
            blocks = byStrips ? Math.ceilDiv(tiles, 3 * TILES_PER_BLOCK) : Math.clamp(tiles / Gemm.ROWS, 1, wanted);
            int tallest = Math.ceilDiv(tiles / Gemm.ROWS, blocks) * Gemm.ROWS + tiles % Gemm.ROWS;
            pitch = (long) tools.target.padded(weights.inputs) * Float.BYTES;
            plane = Native.pitch(pitch * (byStrips ? tiles : tallest));
            transformed = byStrips ? job.shared(plane * points * points) : job.perThread(plane * points * points);
            productPlane = Native.pitch(CHUNK_BYTES * tallest);
            products = job.perThread(productPlane * points * points);
            halfway = job.perThread(CHUNK_BYTES * points * span);
            edge = job.perThread(CHUNK_BYTES * span * span);
            if (byStrips) {
                job.then(tiles, (tile, thread) -> transform(tile, transformed.address(0) + tile * pitch, thread))
                        .then(strips * blocks, this::runStrip);
            } else {
                job.then(blocks, this::runBlock);
            }
        }

        private void runStrip(int task, int thread) {
            int first = Gemm.blockStart(tiles, task % blocks, blocks);
            int end = Gemm.blockStart(tiles, task % blocks + 1, blocks);
            multiply(transformed.address(0) + first * pitch, first, end - first, task / blocks * CHUNK, thread);
        }

        private void runBlock(int block, int thread) {
            int first = Gemm.blockStart(tiles, block, blocks);
            int count = Gemm.blockStart(tiles, block + 1, blocks) - first;
            for (int i = 0; i < count; i++) {
                transform(first + i, transformed.address(thread) + i * pitch, thread);
            }
            for (int column = 0; column < weights.outputs; column += CHUNK) {
                multiply(transformed.address(thread), first, count, column, thread);
            }
        }

        private void transform(int tile, long target, int thread) {
            long top = y.source(tile / across % down * side, 0);
            long left = x.source(tile % across * side, 0);
            long corner = input.address + tile / across / down * input.stride(0) + top * y.step() + left * x.step();
            boolean inside = top >= 0 && left >= 0 && top + span <= y.inputs() && left + span <= x.inputs();
            long between = halfway.address(thread);
            long line = span * CHUNK_BYTES;
            for (int channel = 0; channel < weights.inputs; channel += CHUNK) {
                int channels = Math.min(CHUNK, weights.inputs - channel);
                long offset = (long) channel * Float.BYTES;
                if (inside) {
                    pass(forward, corner + offset, y.step(), x.step(), between, line, CHUNK_BYTES, span, channels);
                } else {
                    pad(corner + offset, top, left, channels, edge.address(thread));
                    pass(forward, edge.address(thread), line, CHUNK_BYTES, between, line, CHUNK_BYTES, span, channels);
                }
                pass(forward, between, CHUNK_BYTES, line, target + offset, plane, points * plane, points, channels);
            }
        }

        /** Copies the part of a tile that is inside the image, with zeros around it. */
        private void pad(long corner, long top, long left, int channels, long target) {
            int first = Math.clamp(-left, 0, span);
            int end = Math.clamp(x.inputs() - left, first, span);
            for (int row = 0; row < span; row++) {
                long line = target + CHUNK_BYTES * span * row;
                int stop = y.isInside(top + row) ? end : first;
                long source = corner + row * y.step() + first * x.step();
                tools.copier.zero(line, CHUNK_BYTES, first, channels);
                tools.copier.copy(source, x.step(), line + first * CHUNK_BYTES, CHUNK_BYTES, stop - first, channels);
                tools.copier.zero(line + stop * CHUNK_BYTES, CHUNK_BYTES, span - stop, channels);
            }
        }

        private void multiply(long a, int first, int count, int column, int thread) {
            int columns = Math.min(CHUNK, weights.outputs - column);
            long c = products.address(thread);
            for (int point = 0; point < points * points; point++) {
                tools.gemm.multiply(
                        a + point * plane,
                        pitch,
                        count,
                        weights.at(point, column),
                        weights.inputs,
                        columns,
                        point == Winograd.BIAS_POINT * (points + 1) ? bias + (long) column * Float.BYTES : zeros,
                        0,
                        c + point * productPlane,
                        CHUNK_BYTES);
            }
            for (int i = 0; i < count; i++) {
                transformBack(c + i * CHUNK_BYTES, first + i, column, columns, thread);
            }
        }

        private void transformBack(long source, int tile, int column, int columns, int thread) {
            int top = tile / across % down * side;
            int left = tile % across * side;
            int rows = Math.min(side, y.outputs() - top);
            int width = Math.min(side, x.outputs() - left);
            int corner = (tile / across / down * y.outputs() + top) * x.outputs() + left;
            long step = output.rows.pitch();
            long target = output.rows.at(corner, column);
            long between = halfway.address(thread);
            long line = points * CHUNK_BYTES;
            pass(back, source, points * productPlane, productPlane, between, line, CHUNK_BYTES, points, columns);
            if (width == side) {
                pass(back, between, CHUNK_BYTES, line, target, step, step * x.outputs(), rows, columns);
            } else {
                long whole = edge.address(thread);
                pass(back, between, CHUNK_BYTES, line, whole, CHUNK_BYTES, side * CHUNK_BYTES, rows, columns);
                for (int i = 0; i < width; i++) {
                    tools.copier.copy(
                            whole + i * CHUNK_BYTES,
                            side * CHUNK_BYTES,
                            target + i * step,
                            step * x.outputs(),
                            rows,
                            columns);
                }
            }
            for (int row = 0; row < rows; row++) {
                output.finish(corner + row * x.outputs(), width, column, columns);
            }
        }
    }

    private static void pass(
            MicroKernel kernel,
            long source,
            long sourceStep,
            long sourceLine,
            long target,
            long targetStep,
            long targetLine,
            int lines,
            int channels) {
        kernel.body.run(
                source,
                sourceStep,
                sourceLine,
                target,
                targetStep,
                targetLine,
                lines,
                (long) channels * Float.BYTES,
                0,
                0,
                0,
                0);
    }
}
