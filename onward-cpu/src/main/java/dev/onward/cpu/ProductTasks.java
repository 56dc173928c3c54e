package dev.onward.cpu;

import java.util.Comparator;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/** Cuts a {@link Product} into tasks. */
final class ProductTasks {
    private static final int FEWEST_ROWS = 24;
    static final int MOST_ROWS = 96;

    /** Where the weights do not stay in the cache, taller blocks save passes over them. */
    static final int MOST_ROWS_WHEN_HEAVY = 256;

    /** A {@link SparseGemm} passes over the rows for each chunk, and shares the first-level cache with them. */
    private static final int MOST_SPARSE_ROWS = 128;

    /** For a sparse task, fetching its weights takes as long as so many rows, and its survey as so many columns. */
    private static final int FETCH_ROWS = 12;

    private static final int SURVEY_COLUMNS = 12;

    private static final int TASKS_PER_THREAD = 8;

    /** With many threads, each has few tasks, as the operands of each task cross between the cores. */
    private static final int MOST_TASKS = 32;

    private final Product.Shape shape;
    private final Product product;
    private final LongSupplier leftShift;
    private final boolean heavy;
    private final int width;
    private final int rowBlocks;
    private final int groupBlocks;
    private final int columnBlocks;
    private final int count;
    private final int threads;

    private ProductTasks(Job job, Product.Operands operands, LongSupplier leftShift) {
        this.leftShift = leftShift;
        shape = operands.shape();
        heavy = operands.isHeavy();
        width = operands.width();
        threads = job.threads();
        int widths = Math.ceilDiv(shape.columns(), width);
        boolean staged = operands.isStaged();
        int wanted = Math.ceilDiv(threads == 1 ? 1 : threads * tasksPerThread(operands), shape.items());
        if (operands.multiplier() instanceof SparseGemm) {
            groupBlocks = 1;
            columnBlocks = IntStream.rangeClosed(1, Math.min(widths, threads))
                    .boxed()
                    .min(Comparator.comparingLong(blocks -> sparseCost(blocks, widths)))
                    .orElse(1);
            rowBlocks = sparseRowBlocks(columnBlocks);
        } else {
            rowBlocks = rowBlocks(operands, wanted, staged ? 1 : shape.groups() * widths);
            int missing = Math.ceilDiv(heavy ? wanted : Math.min(wanted, threads), rowBlocks);
            groupBlocks = staged ? 1 : Math.min(shape.groups(), missing);
            columnBlocks = staged
                    ? 1
                    : Math.min(widths, Math.ceilDiv(missing, groupBlocks * threads) * Math.min(missing, threads));
        }
        count = shape.items() * rowBlocks * groupBlocks * columnBlocks;
        product = new Product(job, operands, Gemm.tallest(shape.rows(), rowBlocks));
    }

    /** Adds the phases of a product to a job. */
    static Job schedule(Job job, Product.Operands operands) {
        return schedule(job, operands, () -> 0);
    }

    /** The same for even left rows in scratch memory, whose address is known only during a run. */
    static Job schedule(Job job, Product.Operands operands, LongSupplier leftShift) {
        ProductTasks tasks = new ProductTasks(job, operands, leftShift);
        int levels = tasks.shape.depth().blocks();
        // With a phase for each block of the depth, a thread's successive tasks find their left rows in its cache.
        if (levels > 1 && operands.left() instanceof Left.Even && tasks.columnBlocks > job.threads()) {
            for (int level = 0; level < levels; level++) {
                int shallow = level;
                job.then(tasks.count, (task, thread) -> tasks.run(task, shallow, shallow + 1, thread));
            }
            return job;
        }
        return job.then(tasks.count, (task, thread) -> tasks.run(task, 0, levels, thread));
    }

    /** Where each task copies an operand, there are no more of them than balance needs. */
    private int tasksPerThread(Product.Operands operands) {
        return operands.left() instanceof Left.Copied || operands.right().needsScratch()
                ? 2
                : Math.clamp(MOST_TASKS / threads, 2, TASKS_PER_THREAD);
    }

    private int rowBlocks(Product.Operands operands, int wanted, int across) {
        long row = Math.max(1, shape.depth().deepest()) * (long) Float.BYTES;
        int forThreads = Math.ceilDiv(Math.min(wanted, threads), across);
        int blocks;
        if (heavy || operands.right().needsScratch()) {
            long fitting = operands.tools().target.cacheBytes() * 3L / 4 / row;
            blocks = Math.max(
                    Math.ceilDiv(shape.rows(), Math.clamp(fitting, FEWEST_ROWS, MOST_ROWS_WHEN_HEAVY)), forThreads);
        } else {
            long fitting = 2 * Product.STRIP_BYTES / (row + (long) shape.columns() * Float.BYTES);
            blocks = Math.max(wanted, Math.ceilDiv(shape.rows(), Math.clamp(fitting, FEWEST_ROWS, MOST_ROWS)));
        }
        int most = Math.max(1, shape.rows() / (2 * Gemm.ROWS));
        return blocks >= threads && most >= threads
                ? Math.min(Math.ceilDiv(blocks, threads), most / threads) * threads
                : Math.min(blocks, most);
    }

    /** Enough for the cache, and so that with some blocks of columns each thread has as many tasks. */
    private int sparseRowBlocks(int across) {
        int each = Math.max(1, threads / across);
        int blocks = Math.ceilDiv(Math.ceilDiv(shape.rows(), heavy ? MOST_SPARSE_ROWS : MOST_ROWS), each) * each;
        return Math.clamp(blocks, 1, Math.max(1, shape.rows() / Gemm.ROWS));
    }

    /** The time of the busiest thread, in results. */
    private long sparseCost(int across, int widths) {
        int down = sparseRowBlocks(across);
        return Math.ceilDiv((long) across * down, threads)
                * (Math.ceilDiv(shape.rows(), down) + FETCH_ROWS)
                * ((long) Math.ceilDiv(widths, across) * width + SURVEY_COLUMNS);
    }

    /** Adds some levels of the depth to one block of the results. */
    private void run(int task, int shallow, int deep, int thread) {
        int columnBlock = task % columnBlocks;
        int groupBlock = task / columnBlocks % groupBlocks;
        int rowBlock = task / columnBlocks / groupBlocks % rowBlocks;
        int row = Gemm.blockStart(shape.rows(), rowBlock, rowBlocks);
        int end = Gemm.blockStart(shape.rows(), rowBlock + 1, rowBlocks);
        Product.Block block = product.block(thread, row, end - row, column(columnBlock), column(columnBlock + 1));
        block.item = task / columnBlocks / groupBlocks / rowBlocks;
        block.firstGroup = (int) ((long) shape.groups() * groupBlock / groupBlocks);
        block.endGroup = (int) ((long) shape.groups() * (groupBlock + 1) / groupBlocks);
        block.shallow = shallow;
        block.deep = deep;
        boolean first = task == (long) count * thread / threads;
        product.run(block, leftShift.getAsLong(), 0, heavy || first, thread);
    }

    /** The first column of a block. */
    private int column(int block) {
        return (int)
                Math.min(shape.columns(), (long) Math.ceilDiv(shape.columns(), width) * block / columnBlocks * width);
    }
}
