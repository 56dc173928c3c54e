package dev.onward.cpu;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.backend.Binding;
import dev.onward.ir.Val;
import dev.onward.kernel.View;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.function.Function;

/** A tensor of floats with its sizes fixed, and its strides in bytes. */
final class Strided {
    private static final int EXPONENT = Float.floatToRawIntBits(Float.POSITIVE_INFINITY);

    final long address;
    private final int[] sizes;
    private final long[] strides;

    private Strided(long address, int[] sizes, long[] strides) {
        this.address = address;
        this.sizes = sizes;
        this.strides = strides;
    }

    static Strided of(View view, Binding binding) {
        int[] sizes = new int[view.rank()];
        long[] strides = new long[view.rank()];
        for (int axis = 0; axis < sizes.length; axis++) {
            sizes[axis] = binding.count(view.shape().get(axis));
            strides[axis] = binding.size(view.strides().get(axis)) * Float.BYTES;
        }
        return new Strided(binding.address(view), sizes, strides);
    }

    /** An image of a view's shape that is not stored, with its pixels a pitch apart. */
    static Strided nowhere(View image, Binding binding, long pitch) {
        int[] sizes = image.shape().stream().mapToInt(binding::count).toArray();
        long line = sizes[3] * pitch;
        return new Strided(Rows.NOWHERE, sizes, new long[] {sizes[2] * line, Float.BYTES, line, pitch});
    }

    /** Lends out a constant, as float32 in native memory. */
    static <T> T borrow(Val constant, Function<Strided, T> use) {
        Tensor tensor = constant.tensor().convert(ElementType.FLOAT32);
        int[] sizes = new int[tensor.rank()];
        long[] strides = new long[tensor.rank()];
        long stride = Float.BYTES;
        for (int axis = sizes.length - 1; axis >= 0; axis--) {
            sizes[axis] = (int) tensor.size(axis);
            strides[axis] = stride;
            stride *= sizes[axis];
        }
        MemorySegment data = tensor.data();
        if (!data.scope().isAlive()) {
            throw new OnwardException("expected the weights " + tensor + " to be in memory that is still open");
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment source =
                    data.isNative() ? data : arena.allocate(data.byteSize()).copyFrom(data);
            return use.apply(new Strided(source.address(), sizes, strides));
        } finally {
            Reference.reachabilityFence(data);
        }
    }

    /** Whether a tensor without gaps has neither an infinity nor a NaN. */
    boolean isFinite() {
        int carries = 0;
        for (int i = 0, count = count(0, rank()); i < count; i++) {
            carries |= (Native.loadInt(address + (long) i * Float.BYTES) & EXPONENT) + Integer.lowestOneBit(EXPONENT);
        }
        return carries >= 0;
    }

    int rank() {
        return sizes.length;
    }

    /** A negative axis counts from the end, as in {@link #stride}. */
    int size(int axis) {
        return sizes[axis < 0 ? axis + sizes.length : axis];
    }

    long stride(int axis) {
        return strides[axis < 0 ? axis + sizes.length : axis];
    }

    /** The number of points of the axes from {@code from} to below {@code to}. */
    int count(int from, int to) {
        int count = 1;
        for (int axis = from; axis < to; axis++) {
            count *= sizes[axis];
        }
        return count;
    }

    /** The offset of a row-major position in the axes from {@code from} to below {@code to}. */
    long offset(int position, int from, int to) {
        long offset = 0;
        int rest = position;
        for (int axis = to - 1; axis >= from && rest > 0; axis--) {
            offset += rest % sizes[axis] * strides[axis];
            rest /= sizes[axis];
        }
        return offset;
    }

    /** The distance between successive points of the axes from {@code from} to below {@code to}, or -1 if it varies. */
    long evenStride(int from, int to) {
        long step = 0;
        long points = 1;
        for (int axis = to - 1; axis >= from; axis--) {
            if (sizes[axis] > 1) {
                step = points == 1 ? strides[axis] : step;
                if (strides[axis] != step * points) {
                    return -1;
                }
                points *= sizes[axis];
            }
        }
        return step;
    }
}
