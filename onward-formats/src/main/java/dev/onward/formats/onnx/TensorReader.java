package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.files.Message;
import dev.onward.ir.Cell;
import dev.onward.ir.Elements;
import dev.onward.ir.Limit;
import dev.onward.ir.Sizes;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Decodes {@code TensorProto} and {@code SparseTensorProto}. Whole-byte raw data stays where it is in the file. */
final class TensorReader {
    private static final int DIMS = 1;
    private static final int DATA_TYPE = 2;
    private static final int SEGMENT = 3;
    private static final int FLOAT_DATA = 4;
    private static final int INT32_DATA = 5;
    private static final int STRING_DATA = 6;
    private static final int INT64_DATA = 7;
    private static final int NAME = 8;
    private static final int RAW_DATA = 9;
    private static final int DOUBLE_DATA = 10;
    private static final int UINT64_DATA = 11;
    private static final int EXTERNAL_DATA = 13;
    private static final int DATA_LOCATION = 14;

    private static final int SPARSE_VALUES = 1;
    private static final int SPARSE_INDICES = 2;
    private static final int SPARSE_DIMS = 3;

    /** A few bytes of a file must not be able to ask for all of the heap. */
    private static final long MOST_SPARSE_ELEMENTS = 1 << 27;

    private final MappedFiles files;
    private long sparseElements;

    TensorReader(MappedFiles files) {
        this.files = files;
    }

    static String name(Message tensor) {
        return tensor.string(NAME);
    }

    static String sparseName(Message sparse) {
        return name(sparse.message(SPARSE_VALUES));
    }

    Tensor dense(Message tensor) {
        try {
            return decode(tensor);
        } catch (OnwardException e) {
            throw name(tensor).isEmpty()
                    ? e
                    : new OnwardException("the tensor '" + name(tensor) + "': " + e.getMessage(), e);
        }
    }

    private Tensor decode(Message tensor) {
        if (!tensor.has(DATA_TYPE) || tensor.has(SEGMENT)) {
            throw new OnwardException("expected an ONNX tensor, but found "
                    + (tensor.has(DATA_TYPE) ? "a segment of one" : "no element type"));
        }
        ElementType type = DataTypes.of(tensor.integer(DATA_TYPE));
        long[] shape = tensor.integers(DIMS);
        long count = Sizes.count(shape);
        Limit.TENSOR.require(files.limits, count * type.bytes(), type + Arrays.toString(shape));
        if (type == ElementType.STRING) {
            return Tensor.of(tensor.strings(STRING_DATA), shape);
        }
        long length = Math.ceilDiv(count * type.bits(), 8);
        MemorySegment bytes = bytes(tensor, type, length);
        if (bytes.byteSize() != length) {
            throw new OnwardException("expected " + length + " bytes for " + type + Arrays.toString(shape)
                    + ", but found " + bytes.byteSize());
        }
        return Tensor.wrap(type, type.bits() < 8 ? unpack(bytes, type, count) : bytes, shape);
    }

    private MemorySegment bytes(Message tensor, ElementType type, long length) {
        if (tensor.integer(DATA_LOCATION) == 1) {
            Map<String, String> entries = new HashMap<>();
            tensor.messages(EXTERNAL_DATA).forEach(entry -> entries.put(entry.string(1), entry.string(2)));
            return files.external(entries, length);
        }
        if (tensor.has(RAW_DATA)) {
            return tensor.byteStrings(RAW_DATA).getLast();
        }
        return switch (type) {
            case FLOAT32 -> tensor.fixed(FLOAT_DATA, type);
            case FLOAT64 -> tensor.fixed(DOUBLE_DATA, type);
            case INT64 -> cells(tensor.integers(INT64_DATA), type);
            case UINT32, UINT64 -> cells(tensor.integers(UINT64_DATA), type);
            default -> cells(tensor.integers(INT32_DATA), type);
        };
    }

    /** Each integer holds the bits of one element, or of one byte of packed elements. */
    private static MemorySegment cells(long[] values, ElementType type) {
        MemorySegment bytes = Elements.allocate(type, values.length);
        Cell cell = Cell.of(type);
        for (int i = 0; i < values.length; i++) {
            cell.write(bytes, i, values[i]);
        }
        return bytes;
    }

    /** The first element of a byte is in its lowest bits. */
    private static MemorySegment unpack(MemorySegment packed, ElementType type, long count) {
        MemorySegment bytes = Elements.allocate(type, count);
        int mask = (1 << type.bits()) - 1;
        for (long i = 0; i < count; i++) {
            long bit = i * type.bits();
            Cell.BYTE.write(bytes, i, (Cell.BYTE.read(packed, bit / 8) >> (bit % 8)) & mask);
        }
        return bytes;
    }

    Tensor sparse(Message sparse) {
        Tensor values = dense(sparse.message(SPARSE_VALUES));
        long[] shape = sparse.integers(SPARSE_DIMS);
        int count = Sizes.count(shape);
        Limit.TENSOR.require(files.limits, (long) count * values.type().bytes(), "a sparse tensor");
        sparseElements += count;
        if (sparseElements > MOST_SPARSE_ELEMENTS) {
            throw new OnwardException("expected sparse tensors of at most " + MOST_SPARSE_ELEMENTS
                    + " elements in all, but found " + sparseElements);
        }
        int[] positions = positions(dense(sparse.message(SPARSE_INDICES)), values, shape);
        if (values.type() == ElementType.STRING) {
            List<String> strings = new ArrayList<>(Collections.nCopies(count, ""));
            for (int i = 0; i < positions.length; i++) {
                strings.set(positions[i], values.strings().get(i));
            }
            return Tensor.of(strings, shape);
        }
        MemorySegment bytes = Elements.allocate(values.type(), count);
        Cell cell = Cell.of(values.type());
        for (int i = 0; i < positions.length; i++) {
            cell.write(bytes, positions[i], cell.read(values.data(), i));
        }
        return Tensor.wrap(values.type(), bytes, shape);
    }

    /** Indices are row-major positions, or one row of coordinates for each value. */
    private static int[] positions(Tensor indices, Tensor values, long[] shape) {
        long[] extents = indices.rank() == 1 ? new long[] {Sizes.count(shape)} : shape;
        long[] coordinates = indices.toLongArray();
        if (coordinates.length != (long) values.count() * extents.length) {
            throw new OnwardException("the sparse values " + values + " do not suit the indices " + indices);
        }
        int[] positions = new int[values.count()];
        for (int i = 0; i < coordinates.length; i++) {
            long extent = extents[i % extents.length];
            if (coordinates[i] < 0 || coordinates[i] >= extent) {
                throw new OnwardException("expected a sparse index below " + extent + ", but found " + coordinates[i]);
            }
            positions[i / extents.length] = (int) (positions[i / extents.length] * extent + coordinates[i]);
        }
        return positions;
    }
}
