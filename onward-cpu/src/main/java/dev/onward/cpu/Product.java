package dev.onward.cpu;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a batch of matrix products into tasks. Convolutions are products too, whose items are groups. Each sum is taken
 * in the order of its terms, so no result depends on the cuts.
 */
final class Product {
    private static final int FEWEST_ROWS = 24;
    private static final int MOST_ROWS = 96;

    /** Where the weights do not stay in the cache, taller blocks save passes over them. */
    private static final int MOST_ROWS_WHEN_HEAVY = 256;

    /** The results that are finished together, while they are in the first-level cache. */
    private static final int STRIP_BYTES = 16 << 10;

    private static final int TASKS_PER_THREAD = 8;

    /** With many threads, each has few tasks, as the operands of each task cross between the cores. */
    private static final int MOST_TASKS = 32;

    /**
     * The sizes of the batch.
     *
     * @param groups products whose results lie side by side
     * @param items products whose results lie one below another; there are not several of both
     */
    record Shape(int items, int groups, int rows, Depth depth, int columns) {
        double multiplications() {
            return (double) items * groups * rows * Math.max(depth.terms(), 1) * columns;
        }
    }

    private final Toolbox tools;
    private final Shape shape;
    private final Depth depth;
    private final Left left;
    private final Panels right;
    private final Panels bias;
    private final Epilogue.Output output;

    /** Whether the weights are too large to stay in the second-level cache. */
    private final boolean heavy;

    /** Whether results are put together in scratch memory, as a group that ends inside a vector overwrites the next. */
    private final boolean staged;

    private final int rowBlocks;
    private final int groupBlocks;
    private final int columnBlocks;
    private final int width;
    private final int strip;
    private final long pitch;
    private final Terms[] terms;
    private final long evenList;
    private final Ahead[] aheads;
    private final @Nullable Rows upcoming;
    private final Job.Scratch lists;
    private final Job.Scratch copies;
    private final Job.Scratch starts;
    private final Job.Scratch packed;
    private final Job.Scratch stage;

    private Product(Toolbox tools, Job job, Shape shape, Left left, Panels right, Panels bias, Epilogue.Output output) {
        this.tools = tools;
        this.shape = shape;
        this.depth = shape.depth;
        this.left = left;
        this.right = right;
        this.bias = bias;
        this.output = output;
        int threads = job.threads();
        width = shape.rows == 1 ? Gemm.SINGLE_VECTORS * tools.target.lanes() : Gemm.width(tools.target);
        int widths = Math.ceilDiv(shape.columns, width);
        heavy = (long) depth.terms() * shape.columns * Float.BYTES > tools.target.cacheBytes() / 4;
        staged = shape.groups > 1 && shape.columns % tools.target.lanes() != 0;
        // Where each task copies an operand, there are no more of them than balance needs.
        int each = left instanceof Left.Copied || right.needsScratch()
                ? 2
                : Math.clamp(MOST_TASKS / threads, 2, TASKS_PER_THREAD);
        int wanted = Math.ceilDiv(threads == 1 ? 1 : threads * each, shape.items);
        rowBlocks = rowBlocks(threads, wanted, staged ? 1 : shape.groups * widths);
        int missing = Math.ceilDiv(heavy ? wanted : Math.min(wanted, threads), rowBlocks);
        groupBlocks = staged ? 1 : Math.min(shape.groups, missing);
        columnBlocks = staged
                ? 1
                : Math.min(widths, Math.ceilDiv(missing, groupBlocks * threads) * Math.min(missing, threads));
        int tallest = Gemm.tallest(shape.rows, rowBlocks);
        strip = width * Math.clamp(STRIP_BYTES / Float.BYTES / tallest / width, 1, widths);
        pitch = staged
                ? Native.pitch((long) shape.groups * shape.columns * Float.BYTES + tools.target.vectorBytes())
                : output.rows.pitch();
        evenList = left instanceof Left.Even even ? RowList.even(job, tallest, even.pitch(), pitch) : 0;
        lists = job.perThread(RowList.bytes(tallest));
        copies = job.perThread(left instanceof Left.Copied copied ? copied.reserve(tallest) : 0);
        starts = job.perThread((long) widths * width * Float.BYTES);
        packed = job.perThread(right.needsScratch() ? (long) depth.deepest() * strip * Float.BYTES : 0);
        stage = job.perThread(staged ? tallest * pitch : 0);
        aheads = Ahead.forEachThread(job);
        upcoming = upcoming(threads);
        terms = new Terms[depth.blocks()];
        Arrays.setAll(
                terms,
                block -> left instanceof Left.Even
                        ? Terms.adjacent(job, depth.start(block), depth.length(block))
                        : Terms.of(job, depth.length(block), term -> left.offset(depth.start(block) + term)));
    }

    /** Adds the phases of a product to a job. */
    static Job schedule(
            Toolbox tools, Job job, Shape shape, Left left, Panels right, Panels bias, Epilogue.Output output) {
        Product product = new Product(tools, job, shape, left, right, bias, output);
        int tasks = shape.items * product.rowBlocks * product.groupBlocks * product.columnBlocks;
        int blocks = shape.depth.blocks();
        // With a phase for each block of the depth, a thread's successive tasks find their left rows in its cache.
        if (blocks > 1 && left instanceof Left.Even && product.columnBlocks > job.threads()) {
            for (int block = 0; block < blocks; block++) {
                int from = block;
                job.then(tasks, (task, thread) -> product.run(task, from, from + 1, thread));
            }
            return job;
        }
        return job.then(tasks, (task, thread) -> product.run(task, 0, blocks, thread));
    }

    private int rowBlocks(int threads, int wanted, int across) {
        long row = Math.max(1, depth.deepest()) * (long) Float.BYTES;
        int blocks;
        if (heavy || right.needsScratch()) {
            int height = Math.clamp(tools.target.cacheBytes() * 3L / 4 / row, FEWEST_ROWS, MOST_ROWS_WHEN_HEAVY);
            blocks = Math.max(Math.ceilDiv(shape.rows, height), Math.ceilDiv(Math.min(wanted, threads), across));
        } else {
            int height =
                    Math.clamp(2 * STRIP_BYTES / (row + (long) shape.columns * Float.BYTES), FEWEST_ROWS, MOST_ROWS);
            blocks = Math.max(wanted, Math.ceilDiv(shape.rows, height));
        }
        int most = Math.max(1, shape.rows / (2 * Gemm.ROWS));
        return blocks >= threads && most >= threads
                ? Math.min(Math.ceilDiv(blocks, threads), most / threads) * threads
                : Math.min(blocks, most);
    }

    /** Adds some blocks of the depth to one block of the results. */
    private void run(int task, int fromBlock, int toBlock, int thread) {
        int columnBlock = task % columnBlocks;
        int groupBlock = task / columnBlocks % groupBlocks;
        int rowBlock = task / columnBlocks / groupBlocks % rowBlocks;
        int item = task / columnBlocks / groupBlocks / rowBlocks;
        int row = Gemm.blockStart(shape.rows, rowBlock, rowBlocks);
        int count = Gemm.blockStart(shape.rows, rowBlock + 1, rowBlocks) - row;
        int from = column(columnBlock);
        int to = column(columnBlock + 1);
        int firstGroup = (int) ((long) shape.groups * groupBlock / groupBlocks);
        int endGroup = (int) ((long) shape.groups * (groupBlock + 1) / groupBlocks);
        int outputRow = item * shape.rows + row;
        long results = staged ? stage.address(thread) : output.rows.at(outputRow, 0);
        long list = left instanceof Left.Even ? evenList : lists.address(thread);
        long a = switch (left) {
            case Left.Even even -> even.items().applyAsLong(item) + row * even.pitch();
            case Left.Copied copied -> copied.copy(item, row, count, copies.address(thread), list, pitch);
            case Left.Sparse sparse -> sparse.origin();
        };
        // The strips of a plain product are finished as they come, and anything else at the end.
        boolean byStrips = shape.groups == 1 && toBlock > 0 && !(left instanceof Left.Sparse);
        for (int group = firstGroup; group < endGroup; group++) {
            long c = results + ((long) group * shape.columns + from) * Float.BYTES;
            long start =
                    fromBlock > 0 ? Gemm.ONWARD : bias.panels(group, 0, 1, from, to - from, starts.address(thread));
            if (toBlock == 0 || (left instanceof Left.Sparse sparse && !sparse.startsWhole())) {
                tools.copier.copy(start, 0, c, pitch, count, to - from);
                start = Gemm.ONWARD;
            }
            for (int block = fromBlock; block < toBlock; block++, start = Gemm.ONWARD) {
                int rows = left instanceof Left.Sparse sparse
                        ? sparse.list(depth.partOf(block), row, count, list, pitch)
                        : count;
                for (int column = from; column < to && rows > 0; column += strip) {
                    int columns = Math.min(strip, to - column);
                    long offset = (long) (column - from) * Float.BYTES;
                    long b = panels(item + group, block, column, columns, thread);
                    Ahead ahead = heavy
                            ? aimAtWeights(
                                    item + group,
                                    block,
                                    column,
                                    columns,
                                    from,
                                    column + columns == to && block + 1 < toBlock,
                                    thread)
                            : aimAtRows(item, row + count, count, column, columns, thread);
                    tools.gemm.multiply(
                            a + group * left.groupStep(),
                            list,
                            rows,
                            terms[block],
                            b,
                            columns,
                            start == Gemm.ONWARD ? start : start + offset,
                            c + offset,
                            ahead);
                    if (byStrips && block + 1 == terms.length) {
                        output.finish(outputRow, count, column, columns);
                    }
                }
            }
        }
        if (!byStrips && toBlock == terms.length) {
            finishGroups(results, outputRow, count, firstGroup, endGroup, from, to);
        }
    }

    /** The weights that follow those of a strip: the next in memory, or at the end of a task those of its next block. */
    private @Nullable Ahead aimAtWeights(
            int item, int block, int column, int columns, int first, boolean turns, int thread) {
        if (!(right instanceof Panels.Packed packed)) {
            return null;
        }
        long next = turns
                ? panels(item, block + 1, first, columns, thread)
                : panels(item, block, column + Gemm.width(tools.target), columns, thread);
        return aheads[thread].aim(
                next, (long) columns * terms[block].depth() * Float.BYTES, packed.address(), packed.end());
    }

    /** A strip's share of the next block's left rows or, if they are longer, of what its epilogue reads. */
    private @Nullable Ahead aimAtRows(int item, int row, int count, int column, int columns, int thread) {
        if (upcoming == null) {
            return null;
        }
        long first = upcoming.at((long) item * shape.rows + row, 0);
        long share = count * upcoming.pitch() / shape.columns & -Float.BYTES;
        return aheads[thread].aim(
                first + share * column, share * columns, upcoming.address(), upcoming.at(shape.rows - 1, 0));
    }

    /** The activations that are worth reading ahead, where they are too large to be in the cache and lie together. */
    private @Nullable Rows upcoming(int threads) {
        Rows residual = output.residual();
        boolean longer = residual != null && shape.columns > depth.terms();
        Rows rows = longer
                ? residual
                : left instanceof Left.Even even ? new Rows(even.items().applyAsLong(0), even.pitch()) : null;
        long length = (long) (longer ? shape.columns : depth.terms()) * Float.BYTES;
        boolean worthwhile = rows != null
                && shape.items * shape.groups * depth.blocks() == 1
                && rows.pitch() <= length + Native.LINE
                && length * shape.rows > (long) threads * tools.target.cacheBytes() / 2;
        return worthwhile ? rows : null;
    }

    private void finishGroups(long results, int row, int count, int firstGroup, int endGroup, int from, int to) {
        int together = columnBlocks == 1 ? endGroup - firstGroup : 1;
        for (int group = firstGroup; group < endGroup; group += together) {
            int column = group * shape.columns + from;
            int columns = (together - 1) * shape.columns + to - from;
            output.finish(results + (long) column * Float.BYTES, pitch, row, count, column, columns);
            if (staged) {
                tools.copier.copy(results, pitch, output.rows.at(row, 0), output.rows.pitch(), count, columns);
            }
        }
    }

    private long panels(int item, int block, int column, int columns, int thread) {
        return right.panels(item, depth.start(block), terms[block].depth(), column, columns, packed.address(thread));
    }

    /** The first column of a block. */
    private int column(int block) {
        return (int) Math.min(shape.columns, (long) Math.ceilDiv(shape.columns, width) * block / columnBlocks * width);
    }
}
