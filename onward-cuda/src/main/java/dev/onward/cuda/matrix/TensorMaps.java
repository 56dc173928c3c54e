package dev.onward.cuda.matrix;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.onward.cuda.driver.Gpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Describes a layer's input to the tensor memory accelerator. Whatever lies outside it reads as zero. */
final class TensorMaps {
    /** The copy does not look at values, so this type serves both 16-bit formats. */
    private static final int UINT16 = 1;

    private static final int L2_PROMOTION_128_BYTES = 2;

    private TensorMaps() {}

    static long[] of(Gpu gpu, HopperLayer layer, int depth, HopperTile.Shape tile, long address, long pitchBytes) {
        int rows =
                (int) layer.inputRows(tile.rows(), tile.halo()) / (tile.sharing() == HopperTile.Sharing.INPUTS ? 2 : 1);
        int swizzle = Integer.numberOfTrailingZeros(depth / 8);
        int promotion = depth == 64 ? L2_PROMOTION_128_BYTES : 0;
        HopperLayer.Span x = layer.across();
        HopperLayer.Span y = layer.down();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment map = arena.allocate(128, 64);
            long imageBytes = pitchBytes * x.input() * y.input();
            long sizes = longs(arena, (long) layer.channels() * layer.groups(), x.input(), y.input(), layer.batch());
            long strides = longs(arena, pitchBytes, pitchBytes * x.input(), imageBytes);
            long steps = ints(arena, 1, x.stride(), y.stride(), 1);
            if (layer.plain()) {
                long box = ints(arena, depth, rows);
                gpu.call(
                        "cuTensorMapEncodeTiled",
                        map.address(),
                        UINT16,
                        2,
                        address,
                        sizes,
                        strides,
                        box,
                        steps,
                        0,
                        swizzle,
                        promotion,
                        0);
                return map.toArray(JAVA_LONG);
            }
            long lower = ints(arena, -x.padding(), -y.padding());
            long upper = tile.halo() ? ints(arena, 0, 0) : ints(arena, x.upperCorner(), y.upperCorner());
            gpu.call(
                    "cuTensorMapEncodeIm2col",
                    map.address(),
                    UINT16,
                    4,
                    address,
                    sizes,
                    strides,
                    lower,
                    upper,
                    depth,
                    rows,
                    steps,
                    0,
                    swizzle,
                    promotion,
                    0);
            long[] words = map.toArray(JAVA_LONG);
            if (imageBytes * layer.batch() < 1 << 17) {
                // The driver sets a bit that is wrong for small tensors; NVIDIA's CUTLASS clears it in the same way.
                words[1] &= ~(1L << 21);
            }
            return words;
        }
    }

    private static long longs(Arena arena, long... values) {
        return arena.allocateFrom(JAVA_LONG, values).address();
    }

    private static long ints(Arena arena, int... values) {
        return arena.allocateFrom(JAVA_INT, values).address();
    }
}
