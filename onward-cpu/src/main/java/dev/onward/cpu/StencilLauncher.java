package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.ir.Pattern;
import dev.onward.ir.Window;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Depthwise convolution and max pooling in one or two spatial axes. Taps in the padding are left out. */
final class StencilLauncher implements Launcher {
    static final int MOST_AXES = 2;

    private static final int PIXELS = 4;

    /** Longer lines are cut, so that even a single one gives every thread work. */
    private static final int PIXELS_PER_TASK = 256;

    private final Toolbox tools;
    private final Claim.Site site;
    private final Window window;
    private final Epilogue epilogue;
    private final MicroKernel many;
    private final MicroKernel one;
    private final List<MicroKernel> kernels;
    private final int channels;
    private final long length;
    private final long weights;
    private final long initial;

    /** Without a convolution, this takes the maximum. */
    StencilLauncher(Toolbox tools, Window window, Pattern.@Nullable Conv conv, Claim.Site site) {
        this.tools = tools;
        this.site = site;
        this.window = window;
        epilogue = new Epilogue(tools, site, 1);
        many = MicroKernel.of(new Stencil(PIXELS, conv != null), tools.target);
        one = MicroKernel.of(new Stencil(1, conv != null), tools.target);
        kernels = tools.prepare(epilogue, List.of(many, one));
        channels = Math.toIntExact(site.output().shape().get(1).value());
        int padded = tools.target.padded(channels);
        length = (long) padded * Float.BYTES;
        float[] start = new float[padded];
        if (conv == null) {
            Arrays.fill(start, Float.NEGATIVE_INFINITY);
        } else if (conv.bias() != null) {
            System.arraycopy(conv.bias().tensor().toFloatArray(), 0, start, 0, channels);
        }
        initial = tools.upload(start);
        weights = conv == null ? 0 : Strided.borrow(conv.weights(), this::pack);
    }

    private long pack(Strided filters) {
        int taps = filters.count(2, filters.rank());
        long packed = tools.allocate(taps * length);
        for (int tap = 0; tap < taps; tap++) {
            tools.copier.gather(
                    filters.address + (long) tap * Float.BYTES, filters.stride(0), packed + tap * length, channels);
        }
        return packed;
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        Strided input = Strided.of(site.inputs().getFirst(), binding);
        Slide y = Slide.of(window, -2, input, site.output(), binding);
        Slide x = Slide.of(window, -1, input, site.output(), binding);
        int lines = input.size(0) * y.outputs();
        // Each multiplication has its own load, so it counts for more than one in a product.
        double work = 4.0 * lines * x.outputs() * channels * y.taps() * x.taps();
        Lines tasks = new Lines(input, y, x, epilogue.bind(binding));
        return tools.job(stream, binding, site, kernels, work).then(lines * tasks.parts, tasks);
    }

    private final class Lines implements Tasks {
        private final Strided input;
        private final Slide y;
        private final Slide x;
        private final Epilogue.Output output;
        private final int parts;

        /** The outputs of a line that have all their taps. */
        private final int firstWhole;

        private final int endOfWhole;

        Lines(Strided input, Slide y, Slide x, Epilogue.Output output) {
            this.input = input;
            this.y = y;
            this.x = x;
            this.output = output;
            parts = Math.ceilDiv(x.outputs(), PIXELS_PER_TASK);
            firstWhole = x.outputAt(0, 0);
            endOfWhole = x.outputAt(x.inputs(), x.taps() - 1);
        }

        @Override
        public void run(int task, int thread) {
            int line = task / parts;
            int from = task % parts * PIXELS_PER_TASK;
            int to = Math.min(from + PIXELS_PER_TASK, x.outputs());
            int outputY = line % y.outputs();
            int top = y.tapAt(0, outputY);
            int rows = y.tapAt(y.inputs(), outputY) - top;
            long source = input.address + line / y.outputs() * input.stride(0) + y.source(outputY, top) * y.step();
            long results = output.rows.at((long) line * x.outputs(), 0);
            int first = Math.max(from, firstWhole);
            int end = Math.min(to, endOfWhole);
            for (int at = from; at < to; ) {
                if (at >= first && at < end - 1 && end - first >= PIXELS) {
                    // The last group moves back over pixels that are done, rather than past the end.
                    at = Math.min(at, end - PIXELS);
                    fold(PIXELS, source, top, rows, at, 0, x.taps(), results);
                    at += PIXELS;
                } else {
                    int left = x.tapAt(0, at);
                    fold(1, source, top, rows, at, left, x.tapAt(x.inputs(), at) - left, results);
                    at++;
                }
            }
            output.finish(line * x.outputs() + from, to - from, 0, channels);
        }

        private void fold(int pixels, long source, int top, int rows, int at, int left, int columns, long results) {
            long pitch = output.rows.pitch();
            if (rows <= 0 || columns <= 0) {
                tools.copier.copy(initial, 0, results + at * pitch, pitch, pixels, channels);
                return;
            }
            (pixels == 1 ? one : many)
                    .body.run(
                            source + x.source(at, left) * x.step(),
                            x.stride() * x.step(),
                            rows,
                            y.dilation() * y.step(),
                            columns,
                            x.dilation() * x.step(),
                            weights + ((long) top * x.taps() + left) * length,
                            x.taps() * length,
                            initial,
                            results + at * pitch,
                            pitch,
                            length);
        }
    }
}
