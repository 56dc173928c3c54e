package dev.onward.cpu;

import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/** The right-hand matrices of a product, one for each item of a batch, in the panels that a {@link Tile} reads. */
interface Panels {
    /** Longer sums are taken in blocks of about this depth, so that the operands stay in the cache. */
    int DEPTH_BLOCK = 512;

    /** The depth of every block but the last. */
    static int block(int depth) {
        return depth == 0 ? 1 : Math.ceilDiv(depth, Math.ceilDiv(depth, DEPTH_BLOCK));
    }

    /** The address of consecutive panels for one block of the depth, which may be in the scratch memory. */
    long panels(int item, int from, int depth, int column, int columns, long scratch);

    boolean needsScratch();

    /** Constants, packed once. The panels of each block of the depth lie together. */
    record Packed(long address, int depth, int paddedColumns) implements Panels {
        static Packed allocate(Toolbox tools, int items, int depth, int columns) {
            int padded = Math.ceilDiv(columns, Gemm.panel(tools.target)) * Gemm.panel(tools.target);
            return new Packed(tools.allocate((long) items * depth * padded * Float.BYTES), depth, padded);
        }

        static Packed of(Toolbox tools, Unpacked source, int items, int depth, int columns) {
            Packed packed = allocate(tools, items, depth, columns);
            for (int item = 0; item < items; item++) {
                for (int from = 0; from < depth; from += block(depth)) {
                    int count = Math.min(block(depth), depth - from);
                    source.pack(item, from, count, 0, columns, packed.panels(item, from, count, 0, columns, 0));
                }
            }
            return packed;
        }

        @Override
        public long panels(int item, int from, int count, int column, int columns, long scratch) {
            return address + (((long) item * depth + from) * paddedColumns + (long) column * count) * Float.BYTES;
        }

        @Override
        public boolean needsScratch() {
            return false;
        }
    }

    /**
     * Matrices as they lie in a tensor, packed whenever they are needed.
     *
     * @param items the address of each matrix
     * @param rows the offset of each row
     */
    record Unpacked(Toolbox tools, IntToLongFunction items, IntToLongFunction rows, long columnStride)
            implements Panels {
        /** The rows that are packed together, so that what they write stays in the first-level cache. */
        private static final int STRIP = 128;

        /** A bias for each item, as a matrix of one row. Without a tensor it is zero. */
        static Unpacked bias(Toolbox tools, @Nullable Strided bias, int columns) {
            long address = bias == null ? Native.ZEROS.start() : bias.address;
            long stride = bias == null ? 0 : bias.stride(0);
            return new Unpacked(tools, item -> address + stride * item * columns, _ -> 0, stride);
        }

        @Override
        public long panels(int item, int from, int depth, int column, int columns, long scratch) {
            int width = Gemm.panel(tools.target);
            long line = (long) width * Float.BYTES;
            long pitch = depth > 1 ? rows.applyAsLong(from + 1) - rows.applyAsLong(from) : 0;
            int whole = columnStride == Float.BYTES && isEven(from, depth, pitch) ? columns / width * width : 0;
            for (int at = 0; at < whole; at += width) {
                long source = items.applyAsLong(item) + rows.applyAsLong(from) + (column + at) * columnStride;
                tools.copier.copy(source, pitch, scratch + (long) at * depth * Float.BYTES, line, depth, width);
            }
            pack(item, from, depth, column + whole, columns - whole, scratch + (long) whole * depth * Float.BYTES);
            return scratch;
        }

        private boolean isEven(int from, int depth, long pitch) {
            long first = rows.applyAsLong(from);
            for (int row = 2; row < depth; row++) {
                if (rows.applyAsLong(from + row) != first + row * pitch) {
                    return false;
                }
            }
            return true;
        }

        /** Packs in scalar code, which is quick from the start. Columns past the last are zero. */
        void pack(int item, int from, int depth, int column, int columns, long target) {
            int width = Gemm.panel(tools.target);
            long matrix = items.applyAsLong(item) + column * columnStride;
            for (int strip = 0; strip < depth; strip += STRIP) {
                for (int at = 0; at < columns; at += width) {
                    int filled = Math.min(width, columns - at);
                    for (int row = strip; row < Math.min(strip + STRIP, depth); row++) {
                        long line = target + ((long) at * depth + (long) row * width) * Float.BYTES;
                        long source = matrix + at * columnStride + rows.applyAsLong(from + row);
                        tools.copier.gather(source, columnStride, line, filled);
                        tools.copier.gather(
                                Native.ZEROS.start(), 0, line + (long) filled * Float.BYTES, width - filled);
                    }
                }
            }
        }

        @Override
        public boolean needsScratch() {
            return true;
        }
    }
}
