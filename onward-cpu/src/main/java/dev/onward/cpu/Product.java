package dev.onward.cpu;

import java.util.function.IntToLongFunction;

/**
 * Cuts a batch of matrix products into tasks. Convolutions are products too, whose left rows are gathered patches and
 * whose items are groups. Each sum is taken in the order of its terms, so no result depends on the cuts.
 */
final class Product {
    /** What a block of left rows may take of the second-level cache. */
    private static final int BLOCK_BYTES = 128 << 10;

    private static final int FEWEST_ROWS = 24;
    private static final int MOST_ROWS = 48;

    /** Where weights outweigh activations, taller blocks save passes over the weights. */
    private static final int MOST_ROWS_WHEN_WIDE = 256;

    /** The columns that are finished together. */
    private static final int STRIP = 256;

    private static final int STRIP_WHEN_WIDE = 64;
    private static final int TASKS_PER_THREAD = 4;

    /** The left matrices. */
    sealed interface Left {}

    /** Rows that can be read where they lie. */
    record InPlace(IntToLongFunction items, long pitch) implements Left {}

    /** Rows that are copied together first. */
    non-sealed interface Gathered extends Left {
        /** Copies some rows of an item, and may write one vector past the end of each. */
        void gather(int item, int row, int count, long target, long pitch);
    }

    /**
     * The sizes of the batch.
     *
     * @param sideBySide whether the items' results share rows, as groups do, rather than lying one below another
     */
    record Shape(int items, int rows, int depth, int columns, boolean sideBySide) {
        double multiplications() {
            return (double) items * rows * Math.max(depth, 1) * columns;
        }
    }

    private final Toolbox tools;
    private final Shape shape;
    private final Left left;
    private final Panels right;
    private final Panels bias;
    private final Epilogue.Output output;
    private final int rowBlocks;
    private final int strip;
    private final int columnBlocks;
    private final boolean wide;
    private final boolean staged;
    private final long gatheredPitch;
    private final Job.Scratch gathered;
    private final Job.Scratch packed;
    private final Job.Scratch stage;

    private Product(Toolbox tools, Job job, Shape shape, Left left, Panels right, Panels bias, Epilogue.Output output) {
        this.tools = tools;
        this.shape = shape;
        this.left = left;
        this.right = right;
        this.bias = bias;
        this.output = output;
        int panel = Gemm.panel(tools.target);
        int wanted = Math.ceilDiv(job.threads() == 1 ? 1 : job.threads() * TASKS_PER_THREAD, shape.items);
        wide = shape.columns > shape.rows || right.needsScratch();
        rowBlocks = rowBlocks(job.threads(), wanted);
        int blocksWanted =
                wide ? Math.ceilDiv(wanted, rowBlocks) : Math.ceilDiv(job.threads(), shape.items * rowBlocks);
        int panels = Math.ceilDiv(shape.columns, panel);
        strip = panel * Math.clamp(panels / blocksWanted, 1, (wide ? STRIP_WHEN_WIDE : STRIP) / panel);
        columnBlocks = blocksWanted > 1 || (wide && left instanceof InPlace) ? Math.ceilDiv(shape.columns, strip) : 1;
        // A group that ends inside a vector would overwrite the start of the next.
        staged = shape.sideBySide && shape.items > 1 && shape.columns % tools.target.lanes() != 0;
        long tallest = Math.ceilDiv(shape.rows, rowBlocks) + 2L * Gemm.ROWS;
        gatheredPitch = left instanceof InPlace
                ? 0
                : Native.pitch((long) shape.depth * Float.BYTES + tools.target.vectorBytes());
        gathered = columnBlocks > 1
                ? job.shared(gatheredPitch * shape.items * shape.rows)
                : job.perThread(gatheredPitch * tallest);
        packed = job.perThread((1L + (right.needsScratch() ? Panels.block(shape.depth) : 0)) * strip * Float.BYTES);
        stage = job.perThread(staged ? tallest * strip * Float.BYTES : 0);
    }

    /** Adds the phases of a product to a job. */
    static Job schedule(
            Toolbox tools, Job job, Shape shape, Left left, Panels right, Panels bias, Epilogue.Output output) {
        Product product = new Product(tools, job, shape, left, right, bias, output);
        if (left instanceof Gathered source && product.columnBlocks > 1) {
            int parts = Math.min(shape.rows, job.threads() * TASKS_PER_THREAD);
            job.then(shape.items * parts, (task, _) -> {
                int row = (int) ((long) shape.rows * (task % parts) / parts);
                int end = (int) ((long) shape.rows * (task % parts + 1) / parts);
                source.gather(
                        task / parts, row, end - row, product.sharedRow(task / parts, row), product.gatheredPitch);
            });
        }
        return job.then(shape.items * product.rowBlocks * product.columnBlocks, product::run);
    }

    private int rowBlocks(int threads, int wanted) {
        if (wide) {
            return Math.ceilDiv(shape.rows, MOST_ROWS_WHEN_WIDE);
        }
        int height = Math.clamp(BLOCK_BYTES / Float.BYTES / Panels.block(shape.depth), FEWEST_ROWS, MOST_ROWS);
        int blocks = Math.ceilDiv(Math.max(wanted, Math.ceilDiv(shape.rows, height)), threads) * threads;
        return Math.clamp(shape.rows / (2 * Gemm.ROWS), 1, blocks);
    }

    private long sharedRow(int item, int row) {
        return gathered.address(0) + ((long) item * shape.rows + row) * gatheredPitch;
    }

    private void run(int task, int thread) {
        int item = task / (rowBlocks * columnBlocks);
        int block = task / columnBlocks % rowBlocks;
        int row = Gemm.blockStart(shape.rows, block, rowBlocks);
        int count = Gemm.blockStart(shape.rows, block + 1, rowBlocks) - row;
        long a;
        long pitch = gatheredPitch;
        if (left instanceof InPlace rows) {
            pitch = rows.pitch;
            a = rows.items.applyAsLong(item) + row * pitch;
        } else if (columnBlocks > 1) {
            a = sharedRow(item, row);
        } else {
            a = gathered.address(thread);
            ((Gathered) left).gather(item, row, count, a, pitch);
        }
        int first = task % columnBlocks * strip;
        int end = columnBlocks == 1 ? shape.columns : Math.min(first + strip, shape.columns);
        for (int column = first; column < end; column += strip) {
            multiply(item, a, pitch, row, count, column, Math.min(strip, end - column), thread);
        }
    }

    private void multiply(int item, long a, long aPitch, int row, int count, int column, int columns, int thread) {
        int outputRow = shape.sideBySide ? row : item * shape.rows + row;
        int outputColumn = shape.sideBySide ? item * shape.columns + column : column;
        long c = staged ? stage.address(thread) : output.rows.at(outputRow, outputColumn);
        long cPitch = staged ? (long) strip * Float.BYTES : output.rows.pitch();
        long start = bias.panels(shape.sideBySide ? item : 0, 0, 1, column, columns, packed.address(thread));
        if (shape.depth == 0) {
            tools.copier.copy(start, 0, c, cPitch, count, columns);
        }
        int block = Panels.block(shape.depth);
        for (int from = 0; from < shape.depth; from += block) {
            int depth = Math.min(block, shape.depth - from);
            long b = right.panels(
                    item, from, depth, column, columns, packed.address(thread) + (long) strip * Float.BYTES);
            tools.gemm.multiply(
                    a + (long) from * Float.BYTES,
                    aPitch,
                    count,
                    b,
                    depth,
                    columns,
                    from == 0 ? start : c,
                    from == 0 ? 0 : cPitch,
                    c,
                    cPitch);
        }
        output.finish(c, cPitch, outputRow, count, outputColumn, columns);
        for (int i = 0; staged && i < count; i++) {
            tools.copier.gather(c + i * cPitch, Float.BYTES, output.rows.at(outputRow + i, outputColumn), columns);
        }
    }
}
