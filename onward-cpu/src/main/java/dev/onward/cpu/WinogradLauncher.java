package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.cpu.WinogradTiles.Planes;
import dev.onward.ir.Pattern;
import dev.onward.ir.Window;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A 3x3 convolution by a {@link Winograd} form. A block of tiles is transformed, multiplied point by point as a batch
 * of matrix products over the channels, and transformed back.
 */
final class WinogradLauncher implements Launcher {
    /** A thread that takes blocks on its own reads all the weights for each, which pays for at least so many tiles. */
    private static final int FEWEST_TILES = 24;

    /** Weights of more second-level caches than this come from memory, and are read once for many tiles. */
    private static final long MOST_CACHES = 12;

    private static final int MOST_TILES = 96;
    private static final int TASKS_PER_THREAD = 4;

    /** The product of a point's inputs and a matrix of weights. */
    private record Step(int point, int matrix) {}

    private final Toolbox tools;
    private final Claim.Site site;
    private final Window window;
    private final Winograd form;
    private final int points;
    private final int sums;

    /** The products, by the sum that they belong to. */
    private final Step[][] steps;

    private final int groups;
    private final Epilogue epilogue;
    private final List<MicroKernel> kernels;
    private final WinogradWeights weights;
    private final long zeros;
    private final long bias;

    WinogradLauncher(Toolbox tools, Pattern.Conv conv, Winograd form, Claim.Site site) {
        this.tools = tools;
        this.site = site;
        this.form = form;
        window = conv.window();
        points = form.points() * form.points();
        sums = form.sums() * form.sums();
        steps = new Step[sums][];
        Arrays.setAll(steps, this::steps);
        groups = conv.groups();
        epilogue = new Epilogue(tools, site, 1);
        List<MicroKernel> own =
                new ArrayList<>(tools.gemm.kernels(conv.weights().dim(0).floorDiv(groups)));
        own.addAll(List.of(form.forward(tools.target), form.back(tools.target)));
        kernels = tools.prepare(epilogue, own);
        weights = Strided.borrow(conv.weights(), filters -> new WinogradWeights(tools, form, filters));
        zeros = tools.upload(new float[weights.outputs]);
        bias = conv.bias() == null ? zeros : tools.upload(conv.bias().tensor().toFloatArray());
    }

    private Step[] steps(int sum) {
        List<Step> found = new ArrayList<>();
        int last = form.filters() - 1;
        for (int y = sum / form.sums(); y < form.points(); y += form.sums()) {
            for (int x = sum % form.sums(); x < form.points(); x += form.sums()) {
                found.add(new Step(y * form.points() + x, Math.min(y, last) * form.filters() + Math.min(x, last)));
            }
        }
        return found.toArray(Step[]::new);
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        Strided input = Strided.of(site.inputs().getFirst(), binding);
        Slide y = Slide.of(window, -2, input, site.output(), binding);
        Slide x = Slide.of(window, -1, input, site.output(), binding);
        int count =
                input.size(0) * Math.ceilDiv(y.outputs(), form.outputs()) * Math.ceilDiv(x.outputs(), form.outputs());
        Job job = tools.job(stream, binding, site, kernels, (double) count * points * weights.inputs * weights.outputs);
        WinogradTiles tiles = new WinogradTiles(tools, job, form, input, y, x, epilogue.bind(binding), weights.outputs);
        long pitch = (long) tools.target.padded(input.size(1)) * Float.BYTES;
        long productPitch = (long) tools.target.padded(weights.outputs) * Float.BYTES;
        long tile = sums == points ? points * Math.max(pitch, productPitch) : points * pitch + sums * productPitch;
        long fitting = tools.target.cacheBytes() / 2 / tile;
        int fewest = weights.bytes() > tools.target.cacheBytes() * 2L ? FEWEST_TILES : 2 * Gemm.ROWS;
        if (count >= job.threads() * fewest && weights.bytes() <= tools.target.cacheBytes() * MOST_CACHES) {
            float height = Math.clamp(fitting, fewest, MOST_TILES);
            int blocks = Math.max(1, Math.round(count / height / job.threads())) * job.threads();
            return byBlocks(job, tiles, count, blocks, pitch, productPitch);
        }
        return byPoints(job, tiles, count, pitch, productPitch);
    }

    /** Each task does all the work for a block. */
    private Job byBlocks(Job job, WinogradTiles tiles, int count, int blocks, long pitch, long productPitch) {
        int tallest = Gemm.tallest(count, blocks);
        Products products;
        if (sums == points) {
            // The products replace the inputs of the previous point in the cache.
            long plane = Native.pitch(Math.max(pitch, productPitch) * tallest);
            Job.Scratch memory = job.perThread(plane * (points + 1));
            products = new Products(
                    job, new Planes(memory, plane, plane, pitch), new Planes(memory, 0, plane, productPitch), tallest);
        } else {
            products = new Products(
                    job,
                    planes(job::perThread, points, pitch, tallest),
                    planes(job::perThread, sums, productPitch, tallest),
                    tallest);
        }
        return job.then(blocks, (block, thread) -> {
            int first = Gemm.blockStart(count, block, blocks);
            int end = Gemm.blockStart(count, block + 1, blocks);
            tiles.read(first, end, products.left, 0, thread);
            for (int sum = 0; sum < sums; sum++) {
                products.multiply(sum, end - first, 0, weights.outputs, thread);
            }
            tiles.write(first, end, products.results, 0, thread);
        });
    }

    /** Where the weights outweigh the tiles, the threads share each block and divide the weights. */
    private Job byPoints(Job job, WinogradTiles tiles, int count, long pitch, long productPitch) {
        int blocks = Math.ceilDiv(count, MOST_TILES + FEWEST_TILES);
        int tallest = Gemm.tallest(count, blocks);
        Products products = new Products(
                job,
                planes(job::shared, points, pitch, tallest),
                planes(job::shared, sums, productPitch, tallest),
                tallest);
        int wanted = job.threads() * TASKS_PER_THREAD;
        int width = Gemm.width(tools.target);
        int strip = groups > 1
                ? weights.outputs
                : Math.ceilDiv(Math.ceilDiv(weights.outputs, width), Math.ceilDiv(wanted, sums)) * width;
        int strips = Math.ceilDiv(weights.outputs, strip);
        for (int block = 0; block < blocks; block++) {
            int first = Gemm.blockStart(count, block, blocks);
            int rows = Gemm.blockStart(count, block + 1, blocks) - first;
            int each = Math.max(1, rows / wanted);
            int parts = Math.ceilDiv(rows, each);
            job.then(
                            parts,
                            (part, thread) -> tiles.read(
                                    first + part * each,
                                    first + Math.min(rows, (part + 1) * each),
                                    products.left,
                                    part * each,
                                    thread))
                    .then(sums * strips, (task, thread) -> {
                        int from = task % strips * strip;
                        products.multiply(task / strips, rows, from, Math.min(from + strip, weights.outputs), thread);
                    })
                    .then(
                            parts,
                            (part, thread) -> tiles.write(
                                    first + part * each,
                                    first + Math.min(rows, (part + 1) * each),
                                    products.results,
                                    part * each,
                                    thread));
        }
        return job;
    }

    private static Planes planes(LongFunction<Job.Scratch> memory, int count, long pitch, int rows) {
        long plane = Native.pitch(pitch * rows);
        return new Planes(memory.apply(plane * count), 0, plane, pitch);
    }

    /** The products of a block of tiles. */
    private final class Products {
        final Planes left;
        final Planes results;
        private final long list;
        private final Terms terms;
        private final Ahead[] aheads;

        Products(Job job, Planes left, Planes results, int tallest) {
            this.left = left;
            this.results = results;
            list = RowList.even(job, tallest, left.pitch(), results.pitch());
            terms = Terms.adjacent(job, 0, weights.inputs);
            aheads = Ahead.forEachThread(job);
        }

        /** Computes some columns of one sum, which if there are several groups are all of them. */
        void multiply(int sum, int rows, int from, int to, int thread) {
            long start = sum == Winograd.BIAS_POINT * (form.sums() + 1) ? bias : zeros;
            int columns = (to - from) / groups;
            Step[] own = steps[sum];
            for (int step = 0; step < own.length; step++) {
                Step next = step + 1 < own.length ? own[step + 1] : steps[(sum + 1) % sums][0];
                long following = step + 1 == own.length && to < weights.outputs
                        ? weights.at(own[0].matrix, to)
                        : weights.at(next.matrix, step + 1 < own.length ? from : 0);
                for (int group = 0; group < groups; group++) {
                    int column = from + group * columns;
                    long offset = (long) column * Float.BYTES;
                    long panels = weights.at(own[step].matrix, column);
                    tools.gemm.multiply(
                            left.at(thread, own[step].point, 0) + (long) group * weights.inputs * Float.BYTES,
                            list,
                            rows,
                            terms,
                            panels,
                            columns,
                            step == 0 ? start + offset : Multiplier.ONWARD,
                            results.at(thread, sum, 0) + offset,
                            aim(
                                    panels,
                                    columns,
                                    group + 1 < groups ? weights.at(own[step].matrix, column + columns) : following,
                                    thread));
                }
            }
        }

        private @Nullable Ahead aim(long panels, int columns, long following, int thread) {
            if (weights.bytes() <= tools.target.cacheBytes() / 2) {
                return null;
            }
            long bytes = (long) tools.target.padded(columns) * weights.inputs * Float.BYTES;
            long first = weights.at(0, 0);
            return aheads[thread]
                    .aim(
                            panels + Math.min(bytes, tools.gemm.lead(weights.inputs)),
                            bytes,
                            first,
                            first + weights.bytes())
                    .turn(panels + bytes, following);
        }
    }
}
