package dev.onward.cuda.matrix;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.cuda.runtime.CudaStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.Arrays;

/** Describes a kernel's input to the tensor memory accelerator. Whatever lies outside it reads as zero. */
final class TensorMaps {
    private static final int UINT16 = 1;
    private static final int FLOAT32 = 7;
    private static final int TFLOAT32 = 11;
    private static final int L2_PROMOTION_128_BYTES = 2;

    private static final int MAP_BYTES = 128;
    private static final int ARGUMENT_BYTES = 2 * MAP_BYTES;

    private TensorMaps() {}

    static long[] of(CudaStream stream, HopperLayer layer, int depth, HopperTile tile, long address, long pitchBytes) {
        int rows = tile.copiedRows(layer);
        Format format = layer.format();
        HopperLayer.Span x = layer.across();
        HopperLayer.Span y = layer.down();
        long[] sizes = {(long) layer.channels() * layer.groups(), x.input(), y.input(), layer.batch()};
        if (layer.plain()) {
            return tiled(stream, format, address, Arrays.copyOf(sizes, 2), new long[] {pitchBytes}, depth, rows);
        }
        SegmentAllocator memory = SegmentAllocator.slicingAllocator(stream.parameters(ARGUMENT_BYTES));
        MemorySegment map = memory.allocate(MAP_BYTES);
        long imageBytes = pitchBytes * x.input() * y.input();
        stream.gpu()
                .call(
                        "cuTensorMapEncodeIm2col",
                        map.address(),
                        type(format),
                        4,
                        address,
                        longs(memory, sizes),
                        longs(memory, pitchBytes, pitchBytes * x.input(), imageBytes),
                        ints(memory, -x.padding(), -y.padding()),
                        tile.shape().halo() ? ints(memory, 0, 0) : ints(memory, x.upperCorner(), y.upperCorner()),
                        depth,
                        rows,
                        ints(memory, 1, x.stride(), y.stride(), 1),
                        0,
                        swizzle(format, depth),
                        promotion(format, depth),
                        0);
        long[] words = map.toArray(JAVA_LONG);
        if (imageBytes * layer.batch() < 1 << 17) {
            // The driver sets a bit that is wrong for small tensors; NVIDIA's CUTLASS clears it in the same way.
            words[1] &= ~(1L << 21);
        }
        return words;
    }

    /** A tensor whose first axis is contiguous, loaded in boxes of {@code depth} by {@code rows} of its first two. */
    static long[] tiled(
            CudaStream stream, Format format, long address, long[] sizes, long[] strideBytes, int depth, int rows) {
        SegmentAllocator memory = SegmentAllocator.slicingAllocator(stream.parameters(ARGUMENT_BYTES));
        MemorySegment map = memory.allocate(MAP_BYTES);
        stream.gpu()
                .call(
                        "cuTensorMapEncodeTiled",
                        map.address(),
                        type(format),
                        sizes.length,
                        address,
                        longs(memory, sizes),
                        longs(memory, strideBytes),
                        ints(memory, depth, rows, 1, 1),
                        ints(memory, 1, 1, 1, 1),
                        0,
                        swizzle(format, depth),
                        promotion(format, depth),
                        0);
        return map.toArray(JAVA_LONG);
    }

    /** The copy rounds to tf32, where the tensor cores would truncate. It looks at no other values. */
    private static int type(Format format) {
        return format.isNarrow() ? UINT16 : format == Format.TF32 ? TFLOAT32 : FLOAT32;
    }

    private static int swizzle(Format format, int depth) {
        return Integer.numberOfTrailingZeros(depth / format.width());
    }

    private static int promotion(Format format, int depth) {
        return depth == 8 * format.width() ? L2_PROMOTION_128_BYTES : 0;
    }

    private static long longs(SegmentAllocator memory, long... values) {
        return memory.allocateFrom(JAVA_LONG, values).address();
    }

    private static long ints(SegmentAllocator memory, int... values) {
        return memory.allocateFrom(JAVA_INT, values).address();
    }
}
