package dev.onward.cpu;

import dev.onward.Tensor;
import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import java.util.ArrayList;
import java.util.List;

/**
 * The first convolution of many networks: a tall window of stride 2 over a few planes. Down the image its even and its
 * odd rows are two short filters, which share the points of one {@link Winograd} form. Across the image it is direct.
 */
final class StemLauncher implements Launcher {
    private static final int STRIDE = 2;
    private static final int LINES = 4;
    private static final int FEWEST_TAPS = 5;
    private static final int MOST_TAPS = 8;
    private static final int MOST_PLANES = 4;

    /** The outputs of a line whose inputs a task transforms, and those of them that are multiplied together. */
    private static final int TASK_OUTPUTS = 120;

    private static final int BLOCK_OUTPUTS = 24;

    private final Toolbox tools;
    private final Claim.Site site;
    private final Window window;
    private final Winograd form;
    private final int planes;
    private final int channels;
    private final int depth;
    private final Epilogue epilogue;
    private final List<MicroKernel> kernels;
    private final MicroKernel forward;
    private final MicroKernel back;
    private final Panels weights;
    private final long zeros;
    private final long bias;

    private StemLauncher(Toolbox tools, Pattern.Conv conv, Claim.Site site) {
        this.tools = tools;
        this.site = site;
        window = conv.window();
        form = Winograd.of(LINES, Math.ceilDiv(window.axis(0).size(), STRIDE));
        planes = Math.toIntExact(conv.weights().dim(1).value());
        channels = Math.toIntExact(conv.weights().dim(0).value());
        depth = STRIDE * planes * window.axis(1).size();
        epilogue = new Epilogue(tools, site, 1);
        forward = form.forward(tools.target);
        back = form.back(tools.target);
        List<MicroKernel> own =
                new ArrayList<>(tools.gemm.kernels(conv.weights().dim(0)));
        own.addAll(List.of(forward, back));
        kernels = tools.prepare(epilogue, own);
        Val matrices = Val.constant(transform(conv.weights().tensor().toFloatArray()));
        weights = Strided.borrow(matrices, all -> Panels.Packed.of(tools, MatMulLauncher.arrange(tools, all)));
        zeros = tools.upload(new float[channels]);
        bias = conv.bias() == null ? zeros : tools.upload(conv.bias().tensor().toFloatArray());
    }

    /** For a convolution of constants. */
    static boolean suits(Pattern.Conv conv) {
        List<Window.Axis> axes = conv.window().axes();
        long planes = conv.weights().dim(1).value();
        return !conv.exact()
                && conv.groups() == 1
                && planes > 0
                && planes <= MOST_PLANES
                && axes.size() == 2
                && axes.getFirst().size() >= FEWEST_TAPS
                && axes.stream()
                        .allMatch(axis -> axis.stride() == STRIDE && axis.dilation() == 1 && axis.size() <= MOST_TAPS);
    }

    /** An input whose lines have gaps, as one that is channels-last, takes the direct method. */
    static Launcher of(Toolbox tools, Pattern.Conv conv, Claim.Site site) {
        return site.inputs().getFirst().strides().getLast().is(1)
                ? new StemLauncher(tools, conv, site)
                : new ConvLauncher(tools, conv, false, site);
    }

    /** A matrix for each point, whose terms are by parity of the row, then by plane, then by column. */
    private Tensor transform(float[] filters) {
        int height = window.axis(0).size();
        int width = window.axis(1).size();
        float[] matrices = new float[form.points() * depth * channels];
        for (int at = 0; at < matrices.length; at++) {
            int term = at / channels % depth;
            List<Float> factors = form.filter().get(at / channels / depth);
            int filter = at % channels * planes + term / width % planes;
            double sum = 0;
            for (int row = term / width / planes; row < height; row += STRIDE) {
                sum += (double) factors.get(row / STRIDE) * filters[(filter * height + row) * width + term % width];
            }
            matrices[at] = (float) sum;
        }
        return Tensor.of(matrices, form.points(), depth, channels);
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        Strided input = Strided.of(site.inputs().getFirst(), binding);
        Slide y = Slide.of(window, -2, input, site.output(), binding);
        Slide x = Slide.of(window, -1, input, site.output(), binding);
        int bands = input.size(0) * Math.ceilDiv(y.outputs(), LINES);
        Job job = tools.job(
                stream, binding, site, kernels, (double) bands * x.outputs() * form.points() * depth * channels);
        Pieces pieces = new Pieces(job, input, y, x, epilogue.bind(binding));
        return job.then(bands * pieces.across, pieces);
    }

    /** Each task makes a piece of some lines. */
    private final class Pieces implements Tasks {
        private final Strided input;
        private final Slide y;
        private final Slide x;
        private final Epilogue.Output output;
        private final int across;

        /** The distances between the strips of transformed input, and between the points' products. */
        private final long pitch;

        private final long plane;
        private final long pixel;
        private final Terms terms;
        private final long list;
        private final long blank;
        private final Job.Scratch strips;
        private final Job.Scratch products;
        private final Job.Scratch discarded;

        Pieces(Job job, Strided input, Slide y, Slide x, Epilogue.Output output) {
            this.input = input;
            this.y = y;
            this.x = x;
            this.output = output;
            across = Math.ceilDiv(x.outputs(), TASK_OUTPUTS);
            int longest = Gemm.tallest(x.outputs(), across);
            int tallest = BLOCK_OUTPUTS + Gemm.ROWS;
            pitch = Native.pitch(((long) longest * STRIDE + x.taps()) * Float.BYTES + tools.target.vectorBytes());
            pixel = (long) tools.target.padded(channels) * Float.BYTES;
            plane = Native.pitch(tallest * pixel);
            terms = Terms.of(job, depth, term -> term / x.taps() * pitch + (long) (term % x.taps()) * Float.BYTES);
            list = RowList.even(job, tallest, STRIDE * Float.BYTES, pixel);
            blank = job.filled(pitch, 0);
            strips = job.perThread(pitch * form.points() * STRIDE * planes);
            products = job.perThread(plane * form.points());
            discarded = job.perThread(tallest * output.rows.pitch());
        }

        @Override
        public void run(int task, int thread) {
            int down = Math.ceilDiv(y.outputs(), LINES);
            int image = task / across / down;
            int top = task / across % down * LINES;
            int from = Gemm.blockStart(x.outputs(), task % across, across);
            int count = Gemm.blockStart(x.outputs(), task % across + 1, across) - from;
            read(image, top, from, count, strips.address(thread));
            int blocks = Math.ceilDiv(count, BLOCK_OUTPUTS);
            for (int block = 0; block < blocks; block++) {
                int first = Gemm.blockStart(count, block, blocks);
                int rows = Gemm.blockStart(count, block + 1, blocks) - first;
                for (int point = 0; point < form.points(); point++) {
                    tools.gemm.multiply(
                            strips.address(thread) + (pitch * point * planes + (long) first * Float.BYTES) * STRIDE,
                            list,
                            rows,
                            terms,
                            weights.panels(point, 0, depth, 0, channels, 0),
                            channels,
                            point == Winograd.BIAS_POINT ? bias : zeros,
                            products.address(thread) + point * plane,
                            null);
                }
                int corner = (image * y.outputs() + top) * x.outputs() + from + first;
                write(corner, Math.min(LINES, y.outputs() - top), rows, thread);
            }
        }

        /** Fills the strips from left to right, since each write may run on for a vector. */
        private void read(int image, int top, int from, int count, long target) {
            long left = x.source(from, 0);
            int positions = (count - 1) * STRIDE + x.taps();
            int first = Math.clamp(-left, 0, positions);
            int end = Math.clamp(x.inputs() - left, first, positions);
            int all = form.points() * STRIDE * planes;
            tools.copier.zero(target, pitch, all, first);
            for (int strip = 0; strip < STRIDE * planes && end > first; strip++) {
                int parity = strip / planes;
                long row = y.source(top, parity);
                // A row that only the missing tap of an odd window would meet is left out.
                int span = LINES - 1 + Math.ceilDiv(y.taps() - parity, STRIDE);
                forward.body.run(
                        input.address
                                + image * input.stride(0)
                                + strip % planes * input.stride(1)
                                + row * y.step()
                                + (left + first) * Float.BYTES,
                        STRIDE * y.step(),
                        0,
                        target + strip * pitch + (long) first * Float.BYTES,
                        pitch * STRIDE * planes,
                        0,
                        1,
                        (long) (end - first) * Float.BYTES,
                        Code.bits(
                                Math.clamp(Math.ceilDiv(-row, STRIDE), 0, span),
                                Math.clamp(Math.ceilDiv(y.inputs() - row, STRIDE), 0, span)),
                        blank,
                        0,
                        0);
            }
            tools.copier.zero(target + (long) end * Float.BYTES, pitch, all, positions - end);
        }

        private void write(int corner, int lines, int count, int thread) {
            long step = output.rows.pitch();
            back.body.run(
                    products.address(thread),
                    plane,
                    pixel,
                    output.rows.at(corner, 0),
                    step * x.outputs(),
                    step,
                    count,
                    pixel,
                    Code.bits(0, lines),
                    discarded.address(thread),
                    0,
                    0);
            for (int line = 0; line < lines; line++) {
                output.finish(corner + line * x.outputs(), count, 0, channels);
            }
        }
    }
}
