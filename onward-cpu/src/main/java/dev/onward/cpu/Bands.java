package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.kernel.View;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The tasks of one call of a {@link Chain}. Each makes a band of lines for a slice of the channels: the first product
 * writes the lines under the band to the thread's scratch memory, and the stencil reads them there. A thread that goes on
 * to the next band keeps the lines that the two share, and any other computes them again.
 *
 * <p>With one slice, the task also takes the band through the last product. Otherwise that has a phase of its own.
 */
final class Bands implements Tasks {
    /** The lines that a thread computes, for each one that its neighbour computes as well. */
    private static final int LINES_PER_REPEAT = 5;

    /** What the lines under a band should take of the second-level cache. */
    private static final int CACHE_PARTS = 2;

    /** A narrower slice has too few channels to pay for a call of a {@link Stencil}. */
    private static final int SLICE_VECTORS = 24;

    /** The convolution before the stencil, whose output is not stored. */
    record Source(ConvLauncher launcher, Strided input, View output, Binding binding) {
        /** The distance between the pixels of the output with all their channels. */
        long pitch() {
            return launcher.epilogue.pitch(binding);
        }

        Strided image(long pitch) {
            return Strided.nowhere(output, binding, pitch);
        }

        Product.Operands product(long pitch) {
            return launcher.operands(binding, input, launcher.epilogue.bind(binding, new Rows(Rows.NOWHERE, pitch)));
        }
    }

    /** The lines of the first product that a thread holds, and the task that made them. */
    private static final class Held extends Apart {
        int task;
        int top;
        int bottom;
    }

    private final Toolbox tools;
    private final Strided under;
    private final Slide y;
    private final int width;
    private final int channels;
    private final int slice;
    private final int bandsInImage;
    private final int bands;
    private final long pitch;
    private final @Nullable Product first;
    private final StencilLauncher.Lines lines;
    private final @Nullable Product last;
    private final int lastColumns;
    private final Job.Scratch inputs;
    private final Job.@Nullable Scratch outputs;
    private final Held[] held;
    private final int tallest;

    private Bands(
            Toolbox tools,
            Job job,
            Binding binding,
            @Nullable Source source,
            Strided input,
            StencilLauncher stencil,
            Product.@Nullable Operands after) {
        this.tools = tools;
        Strided whole = source == null ? input : source.image(source.pitch());
        y = stencil.slide(-2, whole, binding);
        width = stencil.slide(-1, whole, binding).outputs();
        channels = whole.size(1);
        slice = source == null ? channels : slice(source.product(source.pitch()), whole.size(0), job.threads());
        under = source == null || slice == channels ? whole : source.image((long) slice * Float.BYTES);
        bandsInImage = bandsInImage(job.threads());
        bands = under.size(0) * bandsInImage;
        int height = Math.ceilDiv(y.outputs(), bandsInImage);
        long reach = Math.min(y.inputs(), (height - 1L) * y.stride() + y.span());
        // Whole tiles, so that a block has at most the rows of one unfinished tile more.
        tallest =
                (slice < channels ? ProductTasks.MOST_ROWS_WHEN_HEAVY : ProductTasks.MOST_ROWS) / Gemm.ROWS * Gemm.ROWS;
        first = source == null ? null : new Product(job, source.product(under.stride(3)), tallest + Gemm.ROWS);
        inputs = job.perThread(source == null ? 0 : reach * under.stride(2));
        pitch = stencil.epilogue.pitch(binding);
        last = after != null && slice == channels && !after.isHeavy()
                ? new Product(job, after, tallest + Gemm.ROWS)
                : null;
        lastColumns = after == null ? 0 : after.shape().columns();
        outputs = after == null
                ? null
                : last != null
                        ? job.perThread(pitch * width * height)
                        : job.shared(pitch * after.shape().rows());
        Epilogue.Output output = after == null
                ? stencil.epilogue.bind(binding)
                : stencil.epilogue.bind(binding, new Rows(Rows.NOWHERE, pitch));
        lines = stencil.new Lines(job, binding, under, output, slice);
        held = new Held[job.threads()];
        Arrays.setAll(held, _ -> new Held());
    }

    /** Adds the phases of a chain to a job. */
    static Job schedule(
            Toolbox tools,
            Job job,
            Binding binding,
            @Nullable Source source,
            Strided input,
            StencilLauncher stencil,
            Product.@Nullable Operands after) {
        Bands bands = new Bands(tools, job, binding, source, input, stencil, after);
        job.then(1, (_, _) -> bands.forget()).then(Math.ceilDiv(bands.channels, bands.slice) * bands.bands, bands);
        Job.Scratch between = bands.outputs;
        return after == null || between == null || bands.last != null
                ? job
                : ProductTasks.schedule(job, after, () -> between.address(0));
    }

    /** All channels, unless the threads would each read large weights or repeat many lines. */
    private int slice(Product.Operands before, int images, int threads) {
        long repeats = (threads - 1L)
                * Math.max(0, y.span() - y.stride())
                * LINES_PER_REPEAT
                / ((long) images * Math.max(1, y.inputs()));
        if (!before.isHeavy() && repeats == 0) {
            return channels;
        }
        int widths = Math.ceilDiv(channels, before.width());
        int slices = Math.ceilDiv(Math.ceilDiv(channels, SLICE_VECTORS * tools.target.lanes()), threads) * threads;
        return Math.min(channels, Math.ceilDiv(widths, slices) * before.width());
    }

    /** Enough for the cache and for all threads, but not so many that the shared lines are most of a band. */
    private int bandsInImage(int threads) {
        long fitting = tools.target.cacheBytes() / CACHE_PARTS / Math.max(1, under.stride(2));
        long height =
                Math.max((fitting - y.span()) / y.stride() + 1, Math.max(1, 2L * (y.span() - y.stride()) / y.stride()));
        int each = Math.ceilDiv(threads, under.size(0) * Math.ceilDiv(channels, slice));
        return (int) Math.min(y.outputs(), Math.ceilDiv(Math.ceilDiv(y.outputs(), height), each) * each);
    }

    private void forget() {
        for (Held own : held) {
            own.task = Integer.MIN_VALUE;
        }
    }

    @Override
    public void run(int task, int thread) {
        int channel = task / bands * slice;
        int count = Math.min(slice, channels - channel);
        int image = task % bands / bandsInImage;
        int band = task % bandsInImage;
        int from = (int) ((long) y.outputs() * band / bandsInImage);
        int to = (int) ((long) y.outputs() * (band + 1) / bandsInImage);
        Held own = held[thread];
        boolean fresh = own.task < 0;
        long inputShift = 0;
        if (first != null) {
            int top = Math.clamp(y.source(from, 0), 0, y.inputs());
            int bottom = Math.clamp(y.source(to - 1, 0) + y.span(), top, y.inputs());
            int kept = band > 0 && own.task == task - 1 ? Math.max(0, own.bottom - top) : 0;
            long line = under.stride(2);
            long memory = inputs.address(thread);
            tools.copier.copy(
                    memory + (top - own.top) * line, line, memory, line, kept, Math.toIntExact(line / Float.BYTES));
            own.top = top;
            own.bottom = bottom;
            inputShift = memory - image * under.stride(0) - top * line - (long) channel * Float.BYTES;
            int row = (image * y.inputs() + top + kept) * under.size(3);
            multiply(
                    first,
                    row,
                    (bottom - top - kept) * under.size(3),
                    channel,
                    channel + count,
                    0,
                    inputShift,
                    fresh || (band == 0 && slice < channels),
                    thread);
        }
        own.task = task;
        int line = image * y.outputs() + from;
        long outputShift = outputs == null ? 0 : outputs.address(thread) - (last == null ? 0 : line * pitch * width);
        for (int i = 0; i < to - from; i++) {
            lines.run(line + i, channel, count, inputShift, outputShift);
        }
        if (last != null) {
            multiply(last, line * width, (to - from) * width, 0, lastColumns, outputShift, 0, fresh, thread);
        }
    }

    private void multiply(
            Product product,
            int row,
            int rows,
            int from,
            int to,
            long leftShift,
            long resultShift,
            boolean cold,
            int thread) {
        int blocks = Math.ceilDiv(rows, tallest);
        for (int i = 0; i < blocks; i++) {
            int start = Gemm.blockStart(rows, i, blocks);
            Product.Block block =
                    product.block(thread, row + start, Gemm.blockStart(rows, i + 1, blocks) - start, from, to);
            product.run(block, leftShift, resultShift, cold && i == 0, thread);
        }
    }
}
