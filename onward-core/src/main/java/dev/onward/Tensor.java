package dev.onward;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.onward.ir.Elements;
import dev.onward.ir.Sizes;
import java.lang.foreign.MemorySegment;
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
    private final MemorySegment data;
    private final List<String> strings;
    private final @Nullable BitSet rowsRead;

    private Tensor(ElementType type, long[] shape, MemorySegment data, List<String> strings) {
        this(type, shape, data, strings, null);
    }

    private Tensor(
            ElementType type, long[] shape, MemorySegment data, List<String> strings, @Nullable BitSet rowsRead) {
        this.rowsRead = rowsRead;
        this.type = type;
        this.shape = shape.clone();
        this.count = Sizes.count(this.shape);
        this.data = data.asReadOnly();
        this.strings = strings;
        boolean fits =
                type == ElementType.STRING ? strings.size() == count : data.byteSize() == (long) count * type.bytes();
        if (!fits) {
            long found = type == ElementType.STRING ? strings.size() : data.byteSize() / type.bytes();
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
        return new Tensor(ElementType.STRING, shape, MemorySegment.NULL, List.copyOf(values));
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
        return new Tensor(type, shape, data, List.of());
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

    /** The elements' little-endian bytes, read-only and not copied. */
    public MemorySegment data() {
        if (type == ElementType.STRING) {
            throw new OnwardException("expected a numeric tensor, but found " + this);
        }
        return data;
    }

    public List<String> strings() {
        if (type != ElementType.STRING) {
            throw new OnwardException("expected a string tensor, but found " + this);
        }
        return strings;
    }

    /** The same elements in another shape, not copied. */
    public Tensor reshape(long... newShape) {
        return new Tensor(type, newShape, data, strings);
    }

    /**
     * The same tensor, with a promise to the model that it is given to: no result depends on other slices along the
     * first axis than these. The others are then not copied to the device, and hold arbitrary values there.
     */
    public Tensor readingOnly(BitSet rows) {
        if (rank() == 0 || rows.length() > shape[0]) {
            throw new OnwardException("expected rows of " + this + ", but found row " + (rows.length() - 1));
        }
        return new Tensor(type, shape, data(), strings, (BitSet) rows.clone());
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
        return convert(ElementType.FLOAT32).data.toArray(JAVA_FLOAT_UNALIGNED);
    }

    /** The elements, converted as by {@link #convert}. */
    public double[] toDoubleArray() {
        return convert(ElementType.FLOAT64).data.toArray(JAVA_DOUBLE_UNALIGNED);
    }

    /** The elements, converted as by {@link #convert}. */
    public int[] toIntArray() {
        return convert(ElementType.INT32).data.toArray(JAVA_INT_UNALIGNED);
    }

    /** The elements, converted as by {@link #convert}. */
    public long[] toLongArray() {
        return convert(ElementType.INT64).data.toArray(JAVA_LONG_UNALIGNED);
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
                && data.mismatch(that.data) < 0;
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
