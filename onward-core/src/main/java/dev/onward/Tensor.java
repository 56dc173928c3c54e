package dev.onward;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.onward.backend.HostBytes;
import dev.onward.ir.Elements;
import dev.onward.ir.Sizes;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A dense row-major array in host memory. It is garbage-collected and needs no closing. The {@code of} factories copy
 * their data; {@link #wrap} does not. A tensor holds fewer than 2<sup>31</sup> elements.
 */
public final class Tensor implements Value {
    private final ElementType type;
    private final long[] shape;
    private final int count;
    private final List<MemorySegment> parts;
    private final List<String> strings;
    private final @Nullable BitSet rowsRead;
    private volatile @Nullable MemorySegment joined;

    private Tensor(
            ElementType type,
            long[] shape,
            List<MemorySegment> parts,
            List<String> strings,
            @Nullable BitSet rowsRead) {
        this.rowsRead = rowsRead;
        this.type = type;
        this.shape = shape.clone();
        this.count = Sizes.count(this.shape);
        this.parts = parts;
        this.strings = strings;
        long bytes = 0;
        for (MemorySegment part : parts) {
            bytes += part.byteSize();
        }
        if (type == ElementType.STRING ? strings.size() != count : bytes != (long) count * type.bytes()) {
            long found = type == ElementType.STRING ? strings.size() : bytes / type.bytes();
            throw new OnwardException("a " + this + " tensor needs " + count + " elements, but found " + found);
        }
    }

    public static Tensor of(float[] values, long... shape) {
        return wrap(ElementType.FLOAT32, MemorySegment.ofArray(values.clone()), shape);
    }

    public static Tensor of(double[] values, long... shape) {
        return wrap(ElementType.FLOAT64, MemorySegment.ofArray(values.clone()), shape);
    }

    public static Tensor of(int[] values, long... shape) {
        return wrap(ElementType.INT32, MemorySegment.ofArray(values.clone()), shape);
    }

    public static Tensor of(long[] values, long... shape) {
        return wrap(ElementType.INT64, MemorySegment.ofArray(values.clone()), shape);
    }

    public static Tensor of(boolean[] values, long... shape) {
        byte[] bytes = new byte[values.length];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) (values[i] ? 1 : 0);
        }
        return wrap(ElementType.BOOL, MemorySegment.ofArray(bytes), shape);
    }

    public static Tensor of(List<String> values, long... shape) {
        return new Tensor(ElementType.STRING, shape, List.of(), List.copyOf(values), null);
    }

    /** A tensor of any numeric type from the little-endian bytes of its elements. */
    public static Tensor of(ElementType type, byte[] bytes, long... shape) {
        return wrap(type, MemorySegment.ofArray(bytes.clone()), shape);
    }

    /** A tensor that reads the caller's memory in place. It is usable for as long as that memory is. */
    public static Tensor wrap(ElementType type, MemorySegment data, long... shape) {
        if (type == ElementType.STRING) {
            throw new OnwardException("a string tensor is made from strings, not from bytes");
        }
        return new Tensor(type, shape, List.of(data.asReadOnly()), List.of(), null);
    }

    /**
     * Tensors of one type and equal other sizes, one after another along their first axis. Nothing is copied: a model
     * reads each where it lies, which makes this the cheapest way to form a batch.
     */
    public static Tensor concatenate(List<Tensor> tensors) {
        if (tensors.isEmpty() || tensors.getFirst().rank() == 0) {
            throw new OnwardException("expected tensors with a first axis to concatenate, but found " + tensors);
        }
        Tensor first = tensors.getFirst();
        long[] shape = first.shape();
        shape[0] = 0;
        List<MemorySegment> parts = new ArrayList<>();
        List<String> strings = new ArrayList<>();
        for (Tensor tensor : tensors) {
            if (tensor.type != first.type
                    || tensor.rank() != shape.length
                    || !Arrays.equals(tensor.shape, 1, shape.length, shape, 1, shape.length)) {
                throw new OnwardException(
                        "expected tensors that differ only in their first size, but found " + first + " and " + tensor);
            }
            shape[0] += tensor.shape[0];
            parts.addAll(tensor.parts);
            strings.addAll(tensor.strings);
        }
        return new Tensor(first.type, shape, List.copyOf(parts), List.copyOf(strings), null);
    }

    public ElementType type() {
        return type;
    }

    public long[] shape() {
        return shape.clone();
    }

    public int rank() {
        return shape.length;
    }

    public long size(int axis) {
        return shape[axis];
    }

    /** The number of elements. */
    public int count() {
        return count;
    }

    /** The elements' little-endian bytes, read-only. Only those of a concatenation are copied, the first time. */
    public MemorySegment data() {
        if (parts().size() == 1) {
            return parts.getFirst();
        }
        MemorySegment whole = joined;
        if (whole == null) {
            MemorySegment copy = Elements.allocate(type, count);
            new HostBytes(parts)
                    .slices(0, copy.byteSize(), (slice, at) -> copy.asSlice(at).copyFrom(slice));
            whole = copy.asReadOnly();
            joined = whole;
        }
        return whole;
    }

    /** The bytes of {@link #data} where they lie, which is in one place unless this is a concatenation. */
    public List<MemorySegment> parts() {
        if (type == ElementType.STRING) {
            throw new OnwardException("expected a numeric tensor, but found " + this);
        }
        return parts;
    }

    public List<String> strings() {
        if (type != ElementType.STRING) {
            throw new OnwardException("expected a string tensor, but found " + this);
        }
        return strings;
    }

    /** The same elements in another shape, not copied. */
    public Tensor reshape(long... newShape) {
        return new Tensor(type, newShape, parts, strings, null);
    }

    /**
     * The same tensor, with a promise to the model that it is given to: no result depends on other slices along the
     * first axis than these. The others are then not copied to the device, and hold arbitrary values there.
     */
    public Tensor readingOnly(BitSet rows) {
        if (rank() == 0 || rows.length() > shape[0]) {
            throw new OnwardException("expected rows of " + this + ", but found row " + (rows.length() - 1));
        }
        return new Tensor(type, shape, parts(), strings, (BitSet) rows.clone());
    }

    /** What {@link #readingOnly} has promised. */
    public Optional<BitSet> rowsRead() {
        return Optional.ofNullable(rowsRead).map(rows -> (BitSet) rows.clone());
    }

    /** This tensor in another numeric type. Floats round to nearest, and truncate towards an integer type. */
    public Tensor convert(ElementType target) {
        return target == type ? this : wrap(target, Elements.convert(type, data(), target), shape);
    }

    /** The elements, converted as by {@link #convert}. */
    public float[] toFloatArray() {
        return convert(ElementType.FLOAT32).data().toArray(JAVA_FLOAT_UNALIGNED);
    }

    /** The elements, converted as by {@link #convert}. */
    public double[] toDoubleArray() {
        return convert(ElementType.FLOAT64).data().toArray(JAVA_DOUBLE_UNALIGNED);
    }

    /** The elements, converted as by {@link #convert}. */
    public int[] toIntArray() {
        return convert(ElementType.INT32).data().toArray(JAVA_INT_UNALIGNED);
    }

    /** The elements, converted as by {@link #convert}. */
    public long[] toLongArray() {
        return convert(ElementType.INT64).data().toArray(JAVA_LONG_UNALIGNED);
    }

    /** A copy of {@link #data}. */
    public byte[] toByteArray() {
        return data().toArray(JAVA_BYTE);
    }

    /** True for the same type, shape and bits. */
    @Override
    public boolean equals(Object other) {
        return other instanceof Tensor that
                && type == that.type
                && Arrays.equals(shape, that.shape)
                && strings.equals(that.strings)
                && (type == ElementType.STRING || data().mismatch(that.data()) < 0);
    }

    @Override
    public int hashCode() {
        return 31 * type.hashCode() + Arrays.hashCode(shape);
    }

    /** The type and shape, such as {@code float32[1, 3, 224, 224]}. */
    @Override
    public String toString() {
        return type + Arrays.toString(shape);
    }
}
