package dev.onward.cpu;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Computes blocks of a batch of matrix products. Convolutions are products too, whose items are groups. Each sum is taken
 * in the order of its terms, so no result depends on the blocks.
 */
final class Product {
    /** The results that are finished together, while they are in the first-level cache. */
    static final int STRIP_BYTES = 16 << 10;

    /**
     * The sizes of the batch.
     *
     * @param groups products whose results lie side by side
     * @param items products whose results lie one below another; there are not several of both
     */
    record Shape(int items, int groups, int rows, Depth depth, int columns) {
        /** One row takes about as long as four, since its time goes into reading the weights. */
        double multiplications() {
            return (double) items * groups * Math.max(rows, Gemm.FEWEST_ROWS) * Math.max(depth.terms(), 1) * columns;
        }
    }

    /** What is multiplied, and where the results go. */
    record Operands(
            Toolbox tools,
            Multiplier multiplier,
            Shape shape,
            Left left,
            Panels right,
            Panels bias,
            Epilogue.Output output) {
        /** The columns that a block should have a multiple of. */
        int width() {
            return shape.rows == 1 && multiplier instanceof Gemm
                    ? Gemm.SINGLE_VECTORS * tools.target.lanes()
                    : multiplier.width();
        }

        /** Whether the weights are too large to stay in the second-level cache. */
        boolean isHeavy() {
            return (long) shape.depth.terms() * shape.columns * Float.BYTES > tools.target.cacheBytes() / 4;
        }

        /** Whether results are put together in scratch memory, as a group that ends inside a vector overwrites the next. */
        boolean isStaged() {
            return shape.groups > 1 && shape.columns % tools.target.lanes() != 0;
        }
    }

    /** Some rows, groups and columns of one item, with some levels of the depth. Each range ends before its second bound. */
    static final class Block extends Apart {
        int item;
        int row;
        int count;
        int firstGroup;
        int endGroup = 1;
        int from;
        int to;
        int shallow;
        int deep;
    }

    private final Toolbox tools;
    private final Multiplier multiplier;
    private final Shape shape;
    private final Depth depth;
    private final Left left;
    private final Panels right;
    private final Panels bias;
    private final Epilogue.Output output;
    private final boolean staged;
    private final int strip;
    private final long pitch;
    private final Terms[] terms;
    private final long evenList;
    private final Block[] blocks;
    private final Ahead[] aheads;
    private final @Nullable Rows upcoming;
    private final Job.Scratch lists;
    private final Job.Scratch copies;
    private final Job.Scratch starts;
    private final Job.Scratch packed;
    private final Job.Scratch stage;
    private final Job.Scratch notes;

    /** For blocks of up to so many rows. */
    Product(Job job, Operands operands, int tallest) {
        tools = operands.tools;
        multiplier = operands.multiplier;
        shape = operands.shape;
        depth = shape.depth;
        left = operands.left;
        right = operands.right;
        bias = operands.bias;
        output = operands.output;
        staged = operands.isStaged();
        int width = operands.width();
        int widths = Math.ceilDiv(shape.columns, width);
        strip = multiplier.finishes()
                ? widths * width
                : width * Math.clamp(STRIP_BYTES / Float.BYTES / tallest / width, 1, widths);
        pitch = staged
                ? Native.pitch((long) shape.groups * shape.columns * Float.BYTES + tools.target.vectorBytes())
                : output.rows.pitch();
        evenList = left instanceof Left.Even even ? RowList.even(job, tallest, even.pitch(), pitch) : 0;
        lists = job.perThread(RowList.bytes(tallest));
        copies = job.perThread(left instanceof Left.Copied copied ? copied.reserve(tallest) : 0);
        starts = job.perThread((long) widths * width * Float.BYTES);
        packed = job.perThread(right.needsScratch() ? (long) depth.deepest() * strip * Float.BYTES : 0);
        stage = job.perThread(staged ? tallest * pitch : 0);
        notes = job.perThread(multiplier.notesBytes(tallest, depth.deepest()));
        blocks = new Block[job.threads()];
        for (int thread = 0; thread < blocks.length; thread++) {
            blocks[thread] = new Block();
            blocks[thread].deep = depth.blocks();
        }
        aheads = Ahead.forEachThread(job);
        upcoming = upcoming(job.threads());
        terms = new Terms[depth.blocks()];
        Arrays.setAll(
                terms,
                block -> left instanceof Left.Even
                        ? Terms.adjacent(job, depth.start(block), depth.length(block))
                        : Terms.of(job, depth.length(block), term -> left.offset(depth.start(block) + term)));
    }

    /** A thread's one block, since a warm call allocates nothing. It starts with all terms of the first product. */
    Block block(int thread, int row, int count, int from, int to) {
        Block block = blocks[thread];
        block.row = row;
        block.count = count;
        block.from = from;
        block.to = to;
        return block;
    }

    /**
     * Computes a block.
     *
     * @param leftShift is added to the address of the left rows, which then have to be even
     * @param resultShift is added to that of the results
     * @param cold whether the weights are unlikely to be in this thread's cache
     */
    void run(Block block, long leftShift, long resultShift, boolean cold, int thread) {
        int outputRow = block.item * shape.rows + block.row;
        long results = staged ? stage.address(thread) : output.rows.at(outputRow, 0) + resultShift;
        long list = left instanceof Left.Even ? evenList : lists.address(thread);
        long a = switch (left) {
            case Left.Even even -> even.items().applyAsLong(block.item) + block.row * even.pitch() + leftShift;
            case Left.Copied copied ->
                copied.copy(block.item, block.row, block.count, copies.address(thread), list, pitch);
            case Left.Sparse sparse -> sparse.origin();
        };
        int from = block.from;
        int to = block.to;
        // The strips of a plain product are finished as they come, and anything else at the end.
        boolean byStrips = shape.groups == 1 && block.deep > 0 && !(left instanceof Left.Sparse);
        for (int group = block.firstGroup; group < block.endGroup; group++) {
            long c = results + ((long) group * shape.columns + from) * Float.BYTES;
            long start = block.shallow > 0
                    ? Multiplier.ONWARD
                    : bias.panels(group, 0, 1, from, to - from, starts.address(thread));
            if (block.deep == 0 || (left instanceof Left.Sparse sparse && !sparse.startsWhole())) {
                tools.copier.copy(start, 0, c, pitch, block.count, to - from);
                start = Multiplier.ONWARD;
            }
            for (int level = block.shallow; level < block.deep; level++, start = Multiplier.ONWARD) {
                int rows = left instanceof Left.Sparse sparse
                        ? sparse.list(depth.partOf(level), block.row, block.count, list, pitch)
                        : block.count;
                if (rows > 0) {
                    multiplier.survey(a, list, rows, terms[level], notes.address(thread));
                }
                for (int column = from; column < to && rows > 0; column += strip) {
                    int columns = Math.min(strip, to - column);
                    long offset = (long) (column - from) * Float.BYTES;
                    long b = panels(block.item + group, level, column, columns, thread);
                    Ahead ahead = cold
                            ? aimAtWeights(
                                    b,
                                    columns,
                                    level,
                                    column + columns < to ? 0 : following(block, group, level),
                                    thread)
                            : aimAtRows(block.row + block.count, block.count, column, columns, thread);
                    multiplier.multiply(
                            a + group * left.groupStep(),
                            list,
                            rows,
                            terms[level],
                            notes.address(thread),
                            b,
                            columns,
                            start == Multiplier.ONWARD ? start : start + offset,
                            c + offset,
                            ahead);
                    if (byStrips && level + 1 == terms.length && !multiplier.finishes()) {
                        output.finish(c + offset, pitch, outputRow, block.count, column, columns);
                    }
                }
            }
        }
        if (!byStrips && block.deep == terms.length) {
            finishGroups(results, outputRow, block);
        }
    }

    /** Reads a little ahead in the weights of a strip, and then in the next ones or else in those that lie behind. */
    private @Nullable Ahead aimAtWeights(long first, int columns, int level, long next, int thread) {
        if (!(right instanceof Panels.Packed constant)) {
            return null;
        }
        int count = terms[level].depth();
        long bytes = (long) tools.target.padded(columns) * count * Float.BYTES;
        Ahead ahead = aheads[thread].aim(
                first + Math.min(bytes, multiplier.lead(count)), bytes, constant.address(), constant.end());
        return next == 0 ? ahead : ahead.turn(first + bytes, next);
    }

    /** The weights that a thread is likely to need after a block's columns at one level of the depth, or 0. */
    private long following(Block block, int group, int level) {
        boolean last = level + 1 == block.deep;
        if (right.needsScratch() || (last && shape.items * shape.groups > 1)) {
            return 0;
        }
        return last
                ? panels(0, block.shallow, block.to % shape.columns, 0, 0)
                : panels(block.item + group, level + 1, block.from, 0, 0);
    }

    /** A strip's share of the next block's left rows or, if they are longer, of what its epilogue reads. */
    private @Nullable Ahead aimAtRows(int row, int count, int column, int columns, int thread) {
        if (upcoming == null) {
            return null;
        }
        long share = count * upcoming.pitch() / shape.columns & -Float.BYTES;
        return aheads[thread].aim(
                upcoming.at(row, 0) + share * column,
                share * columns,
                upcoming.address(),
                upcoming.at(shape.rows - 1, 0));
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
                && rows.address() != Rows.NOWHERE
                && shape.items * shape.groups * depth.blocks() == 1
                && rows.pitch() <= length + Native.LINE
                && length * shape.rows > (long) threads * tools.target.cacheBytes() / 2;
        return worthwhile ? rows : null;
    }

    private void finishGroups(long results, int row, Block block) {
        int together = block.to - block.from == shape.columns ? block.endGroup - block.firstGroup : 1;
        for (int group = block.firstGroup; group < block.endGroup; group += together) {
            int column = group * shape.columns + block.from;
            int columns = (together - 1) * shape.columns + block.to - block.from;
            output.finish(results + (long) column * Float.BYTES, pitch, row, block.count, column, columns);
            if (staged) {
                tools.copier.copy(results, pitch, output.rows.at(row, 0), output.rows.pitch(), block.count, columns);
            }
        }
    }

    private long panels(int item, int level, int column, int columns, int thread) {
        return right.panels(item, depth.start(level), terms[level].depth(), column, columns, packed.address(thread));
    }
}
