package dev.onward.cpu;

import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/** The right-hand matrices of a product, one for each item of a batch, in the panels that a {@link Tile} reads. */
interface Panels {
    /** The address of consecutive panels for one block of the depth, which may be in the scratch memory. */
    long panels(int item, int from, int depth, int column, int columns, long scratch);

    boolean needsScratch();

    /** Constants, packed once. The panels of each block of the depth lie together. */
    record Packed(long address, int depth, int paddedColumns, long end) implements Panels {
        static Packed of(Toolbox tools, Weights.Arrangement source) {
            int items = source.items();
            Depth depth = source.depth();
            int columns = source.columns();
            int padded = tools.target.padded(columns);
            long bytes = (long) items * depth.terms() * padded * Float.BYTES;
            long address = tools.allocate(bytes);
            Packed packed = new Packed(address, depth.terms(), padded, address + bytes);
            for (int item = 0; item < items; item++) {
                for (int block = 0; block < depth.blocks(); block++) {
                    int from = depth.start(block);
                    int count = depth.length(block);
                    source.panels()
                            .pack(
                                    item,
                                    from,
                                    count,
                                    0,
                                    columns,
                                    source.panel(),
                                    packed.panels(item, from, count, 0, columns, 0));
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
        private static final int STRIP = 64;

        /** A bias for each item, as a matrix of one row. Without a tensor it is zero. */
        static Unpacked bias(Toolbox tools, @Nullable Strided bias, int columns) {
            long address = bias == null ? Native.ZEROS.start() : bias.address;
            long stride = bias == null ? 0 : bias.stride(0);
            return new Unpacked(tools, item -> address + stride * item * columns, _ -> 0, stride);
        }

        @Override
        public long panels(int item, int from, int depth, int column, int columns, long scratch) {
            int width = tools.target.lanes();
            long pitch = evenPitch(from, depth);
            int whole = (columnStride == Float.BYTES && pitch >= 0) ? columns / width * width : 0;
            for (int at = 0; at < whole; at += width) {
                long source = items.applyAsLong(item) + rows.applyAsLong(from) + (column + at) * columnStride;
                long panel = scratch + (long) at * depth * Float.BYTES;
                tools.copier.copy(source, pitch, panel, tools.target.vectorBytes(), depth, width);
            }
            pack(
                    item,
                    from,
                    depth,
                    column + whole,
                    columns - whole,
                    width,
                    scratch + (long) whole * depth * Float.BYTES);
            return scratch;
        }

        /** The distance between some rows, or a negative number if it varies. */
        private long evenPitch(int from, int depth) {
            long first = rows.applyAsLong(from);
            long pitch = depth > 1 ? rows.applyAsLong(from + 1) - first : 0;
            for (int row = 2; row < depth; row++) {
                if (rows.applyAsLong(from + row) != first + row * pitch) {
                    return -1;
                }
            }
            return pitch;
        }

        /** Packs in scalar code, which is quick from the start. Columns past the last are zero. */
        void pack(int item, int from, int depth, int column, int columns, int panel, long target) {
            int padded = tools.target.padded(columns);
            long matrix = items.applyAsLong(item) + column * columnStride;
            for (int first = 0, count; first < depth && columns > 0; first += count) {
                count = Math.min(STRIP, depth - first);
                while (count > 1 && evenPitch(from + first, count) < 0) {
                    count /= 2;
                }
                long pitch = evenPitch(from + first, count);
                long source = matrix + rows.applyAsLong(from + first);
                for (int at = 0; at < padded; at++) {
                    int start = at / panel * panel;
                    long line = (long) Math.min(panel, padded - start) * Float.BYTES;
                    long lane = target + ((long) start * depth + at - start) * Float.BYTES + first * line;
                    if (at < columns) {
                        tools.copier.move(source + at * columnStride, pitch, lane, line, count);
                    } else {
                        tools.copier.move(Native.ZEROS.start(), 0, lane, line, count);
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
