package dev.onward.cpu;

import dev.onward.OnwardException;
import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.ir.Dim;
import dev.onward.ir.Pattern;
import dev.onward.ir.Window;
import dev.onward.kernel.ScalarFunction;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Depthwise convolution and max pooling in one or two spatial axes. */
final class StencilLauncher implements Launcher {
    static final int MOST_AXES = 2;

    /** With a larger stride, one call of a {@link Stencil} would have too many columns. */
    private static final int LARGEST_STRIDE = 4;

    /** The results that are finished together, while they are in the first-level cache. */
    private static final int PIECE_BYTES = 8 << 10;

    /** The least that a task writes. */
    private static final int TASK_BYTES = 16 << 10;

    /** Some columns of the window from {@code first} on, with their weights row by row. */
    private record Part(int first, Stencil stencil, MicroKernel kernel, long weights) {}

    final Epilogue epilogue;
    final List<MicroKernel> kernels;
    private final Toolbox tools;
    private final Claim.Site site;
    private final Window window;
    private final List<Part> parts = new ArrayList<>();
    private final int channels;
    private final long length;
    private final long initial;

    /** Whether the stencil applies the epilogue itself. */
    private final boolean finishes;

    /** What the padding holds. */
    private final float neutral;

    /** The distance between outputs that read the same columns of a dilated window. */
    private final int spacing;

    /** Whether the pixels of a call are neighbours. Otherwise each call has one. */
    private final boolean together;

    /** Without a convolution, this takes the maximum. */
    StencilLauncher(Toolbox tools, Window window, Pattern.@Nullable Conv conv, Claim.Site site) {
        this.tools = tools;
        this.site = site;
        this.window = window;
        ScalarFunction finish = Epilogue.isBrief(site.epilogue()) ? site.epilogue() : null;
        finishes = finish != null;
        epilogue = new Epilogue(tools, site, 1);
        channels = Math.toIntExact(site.output().shape().get(1).value());
        int padded = tools.target.padded(channels);
        length = (long) padded * Float.BYTES;
        neutral = conv == null ? Float.NEGATIVE_INFINITY : 0;
        float[] start = new float[padded];
        Arrays.fill(start, neutral);
        if (conv != null && conv.bias() != null) {
            System.arraycopy(conv.bias().tensor().toFloatArray(), 0, start, 0, channels);
        }
        initial = tools.upload(start);
        Window.Axis x =
                window.rank() == 0 ? Window.Axis.of(1, 1, 0) : window.axes().getLast();
        int common = BigInteger.valueOf(x.stride())
                .gcd(BigInteger.valueOf(x.dilation()))
                .intValue();
        spacing = x.dilation() / common;
        together = x.stride() / common <= LARGEST_STRIDE;
        int widest = Math.ceilDiv(x.size(), Math.ceilDiv(x.size(), Stencil.MOST_TAPS));
        for (int first = 0; first < x.size(); first += widest) {
            Stencil stencil = new Stencil(
                    Math.min(widest, x.size() - first),
                    together ? x.stride() / common : 1,
                    conv != null,
                    first == 0,
                    first + widest >= x.size() ? finish : null);
            int from = first;
            long weights = conv == null ? 0 : Strided.borrow(conv.weights(), all -> pack(all, from, stencil.taps()));
            parts.add(new Part(first, stencil, MicroKernel.of(stencil, tools.target), weights));
        }
        kernels = tools.prepare(
                epilogue, parts.stream().map(Part::kernel).distinct().toList());
    }

    private long pack(Strided filters, int first, int columns) {
        int width = filters.size(-1);
        int taps = filters.count(2, filters.rank()) / width * columns;
        long packed = tools.allocate(taps * length);
        for (int tap = 0; tap < taps; tap++) {
            long source = filters.address + ((long) tap / columns * width + first + tap % columns) * Float.BYTES;
            for (int channel = 0, lanes = tools.target.lanes(); channel < channels; channel += lanes) {
                long target = packed + ((long) channel * taps + (long) tap * lanes) * Float.BYTES;
                tools.copier.move(
                        source + channel * filters.stride(0),
                        filters.stride(0),
                        target,
                        Float.BYTES,
                        Math.min(lanes, channels - channel));
            }
        }
        return packed;
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        Strided input = Strided.of(site.inputs().getFirst(), binding);
        Job job = tools.job(stream, binding, site, kernels, work(binding));
        Lines lines = new Lines(job, binding, input, epilogue.bind(binding), channels);
        return job.then(Math.ceilDiv(lines.pieces, lines.piecesPerTask), lines);
    }

    /** As so many scalar multiplications. */
    double work(Binding binding) {
        return binding.size(Dim.product(site.output().shape()))
                * (8.0 + Dim.product(window.sizes()).value());
    }

    Slide slide(int axis, Strided input, Binding binding) {
        return Slide.of(window, axis, input, site.output(), binding);
    }

    /** The lines of output of one call. */
    final class Lines implements Tasks {
        private final Strided input;
        private final Slide y;
        private final Slide x;
        private final Epilogue.Output output;

        /** Lines are cut into pieces of so many outputs. */
        private final int piece;

        private final int piecesInLine;
        private final int pieces;
        private final int piecesPerTask;

        /** Stands in for a column of the padding, in each row of the window. */
        private final long padding;

        /** For up to so many channels at a time. */
        Lines(Job job, Binding binding, Strided input, Epilogue.Output output, int widest) {
            this.input = input;
            y = slide(-2, input, binding);
            x = slide(-1, input, binding);
            this.output = output;
            long group = (long) parts.getFirst().stencil.pixels() * spacing;
            piece = (int) Math.min(x.outputs(), Math.max(1, PIECE_BYTES / Float.BYTES / widest / group) * group);
            piecesInLine = Math.ceilDiv(x.outputs(), piece);
            pieces = input.size(0) * y.outputs() * piecesInLine;
            piecesPerTask = Math.clamp(TASK_BYTES / (piece * length), 1, Math.max(1, pieces / job.threads()));
            int rows = Math.min(y.taps(), Math.ceilDiv(y.inputs(), y.dilation()));
            long down = y.dilation() * y.step();
            long height = Math.max(0, rows - 1) * down + length;
            if (height > Integer.MAX_VALUE) {
                throw new OnwardException(
                        "expected the rows under a window to span at most 2 GB, but found " + height + " bytes");
            }
            padding = job.filled(height, neutral);
        }

        @Override
        public void run(int task, int thread) {
            int first = task * piecesPerTask;
            for (int at = first; at < first + Math.min(piecesPerTask, pieces - first); at++) {
                int from = at % piecesInLine * piece;
                runPiece(at / piecesInLine, from, Math.min(x.outputs(), from + piece), 0, channels, 0, 0);
            }
        }

        /** Computes some channels of a line, with shifts that are added to the addresses of the input and the output. */
        void run(int line, int channel, int count, long inputShift, long outputShift) {
            for (int from = 0; from < x.outputs(); from += piece) {
                runPiece(line, from, Math.min(x.outputs(), from + piece), channel, count, inputShift, outputShift);
            }
        }

        private void runPiece(int line, int from, int to, int channel, int count, long inputShift, long outputShift) {
            long offset = (long) channel * Float.BYTES;
            int outputY = line % y.outputs();
            int top = y.tapAt(0, outputY);
            int rows = y.tapAt(y.inputs(), outputY) - top;
            long source = input.address
                    + inputShift
                    + offset
                    + line / y.outputs() * input.stride(0)
                    + y.source(outputY, top) * y.step();
            long results = output.rows.at((long) line * x.outputs(), channel) + outputShift;
            long pitch = output.rows.pitch();
            if (rows <= 0) {
                tools.copier.copy(initial + offset, 0, results + from * pitch, pitch, to - from, count);
            }
            for (int i = 0; i < parts.size() && rows > 0; i++) {
                Part part = parts.get(i);
                int pixels = together ? part.stencil.pixels() : 1;
                int columns = together ? part.stencil.columns() : part.stencil.taps();
                for (int phase = from; phase < to && phase - from < spacing; phase++) {
                    for (long at = phase; at < to; at += (long) pixels * spacing) {
                        long left = x.source((int) at, part.first);
                        part.kernel.body.run(
                                source + left * x.step(),
                                x.dilation() * x.step(),
                                Code.bits(column(-left, columns), column(x.inputs() - left, columns)),
                                padding,
                                y.dilation() * y.step(),
                                rows | (((long) y.taps() * part.stencil.taps()) << Integer.SIZE),
                                part.weights
                                        + (offset * y.taps() + (long) top * tools.target.vectorBytes())
                                                * part.stencil.taps(),
                                initial + offset,
                                results + at * pitch,
                                spacing * pitch,
                                Math.min(pixels, spacing == 1 ? to - at : Math.ceilDiv(to - at, spacing)),
                                (long) count * Float.BYTES);
                    }
                }
            }
            if (!finishes || rows <= 0) {
                output.finish(results + from * pitch, pitch, line * x.outputs() + from, to - from, channel, count);
            }
        }

        /** The first of a call's columns that is at least so far from its first. */
        private int column(long distance, int columns) {
            return Math.clamp(x.dilation() == 1 ? distance : Math.ceilDiv(distance, x.dilation()), 0, columns);
        }
    }
}
