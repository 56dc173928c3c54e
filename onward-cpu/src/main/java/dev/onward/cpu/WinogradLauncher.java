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
import java.util.List;
import java.util.function.LongFunction;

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

    private final Toolbox tools;
    private final Claim.Site site;
    private final Window window;
    private final Winograd form;
    private final int points;
    private final int filters;
    private final int matrices;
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
        filters = form.filters();
        matrices = filters * filters;
        groups = conv.groups();
        epilogue = new Epilogue(tools, site, 1);
        List<MicroKernel> own =
                new ArrayList<>(tools.gemm.kernels(conv.weights().dim(0).floorDiv(groups)));
        own.addAll(List.of(form.forward(tools.target), form.back(tools.target)));
        kernels = tools.prepare(epilogue, own);
        weights = Strided.borrow(conv.weights(), source -> new WinogradWeights(tools, form, source));
        zeros = tools.upload(new float[weights.outputs]);
        bias = conv.bias() == null ? zeros : tools.upload(conv.bias().tensor().toFloatArray());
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
        // Where each point has its own weights, its products replace the inputs of the point before it in the cache.
        long bytes = matrices == points ? Math.max(pitch, productPitch) : pitch + productPitch;
        long fitting = tools.target.cacheBytes() / 2 / (points * bytes);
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
        if (matrices == points) {
            long plane = Native.pitch(Math.max(pitch, productPitch) * tallest);
            Job.Scratch memory = job.perThread(plane * (points + 1));
            products = new Products(
                    job, new Planes(memory, plane, plane, pitch), new Planes(memory, 0, plane, productPitch), tallest);
        } else {
            products = new Products(
                    job,
                    planes(job::perThread, pitch, tallest),
                    planes(job::perThread, productPitch, tallest),
                    tallest);
        }
        return job.then(blocks, (block, thread) -> {
            int first = Gemm.blockStart(count, block, blocks);
            int end = Gemm.blockStart(count, block + 1, blocks);
            tiles.read(first, end, products.left, 0, thread);
            for (int matrix = 0; matrix < matrices; matrix++) {
                products.multiply(matrix, end - first, 0, weights.outputs, thread);
            }
            tiles.write(first, end, products.results, 0, thread);
        });
    }

    /** Where the weights outweigh the tiles, the threads share each block and divide the weights. */
    private Job byPoints(Job job, WinogradTiles tiles, int count, long pitch, long productPitch) {
        int blocks = Math.ceilDiv(count, MOST_TILES + FEWEST_TILES);
        int tallest = Gemm.tallest(count, blocks);
        Products products = new Products(
                job, planes(job::shared, pitch, tallest), planes(job::shared, productPitch, tallest), tallest);
        int wanted = job.threads() * TASKS_PER_THREAD;
        int width = Gemm.width(tools.target);
        int strip = groups > 1
                ? weights.outputs
                : Math.ceilDiv(Math.ceilDiv(weights.outputs, width), Math.ceilDiv(wanted, matrices)) * width;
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
                    .then(matrices * strips, (task, thread) -> {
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

    private Planes planes(LongFunction<Job.Scratch> memory, long pitch, int rows) {
        long plane = Native.pitch(pitch * rows);
        return new Planes(memory.apply(plane * points), 0, plane, pitch);
    }

    /** The products of a block of tiles. */
    private final class Products {
        final Planes left;
        final Planes results;

        /** For each matrix of weights, the rows of all points that share it, tile by tile. */
        private final long[] lists = new long[matrices];

        private final Terms terms;
        private final Ahead[] aheads;

        Products(Job job, Planes left, Planes results, int tallest) {
            this.left = left;
            this.results = results;
            for (int matrix = 0; matrix < matrices; matrix++) {
                int across = sharers(matrix % filters);
                int down = sharers(matrix / filters);
                lists[matrix] = list(job, tallest, down, across);
            }
            terms = Terms.adjacent(job, 0, weights.inputs);
            aheads = Ahead.forEachThread(job);
        }

        private int sharers(int filter) {
            return filter + 1 < filters ? 1 : form.points() - filter;
        }

        private long list(Job job, int tiles, int down, int across) {
            int each = down * across;
            List<Object> key = List.of(
                    tiles, down, across, form.points(), left.plane(), left.pitch(), results.plane(), results.pitch());
            return job.table(key, RowList.bytes((long) tiles * each), list -> {
                for (int row = 0; row < tiles * each; row++) {
                    int point = row % each / across * form.points() + row % across;
                    int tile = row / each;
                    RowList.set(
                            list,
                            row,
                            point * left.plane() + tile * left.pitch(),
                            point * results.plane() + tile * results.pitch());
                }
            });
        }

        /** Computes some columns with one matrix of weights, which if there are several groups are all of them. */
        void multiply(int matrix, int tiles, int from, int to, int thread) {
            int y = matrix / filters;
            int x = matrix % filters;
            int point = y * form.points() + x;
            long start = point == Winograd.BIAS_POINT * (form.points() + 1) ? bias : zeros;
            boolean cached = weights.bytes() <= tools.target.cacheBytes() / 2;
            int columns = (to - from) / groups;
            for (int group = 0; group < groups; group++) {
                int column = from + group * columns;
                long offset = (long) column * Float.BYTES;
                tools.gemm.multiply(
                        left.at(thread, point, 0) + (long) group * weights.inputs * Float.BYTES,
                        lists[matrix],
                        tiles * sharers(y) * sharers(x),
                        terms,
                        weights.at(matrix, column),
                        columns,
                        start + offset,
                        results.at(thread, point, 0) + offset,
                        cached
                                ? null
                                : aheads[thread].aim(
                                        weights.at(matrix, column + Gemm.width(tools.target)),
                                        (long) columns * weights.inputs * Float.BYTES,
                                        weights.at(0, 0),
                                        weights.at(matrices, 0)));
            }
        }
    }
}
