package dev.onward.formats.mxnet;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.files.Cursor;
import dev.onward.ir.Sizes;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The arrays of a {@code .params} file, in any of its four layouts.
 *
 * @param arrays null for one that was saved empty
 * @param names none, or one for each array
 */
public record ArrayFile(List<@Nullable Tensor> arrays, List<String> names) {
    private static final long MAGIC = 0x112;
    private static final int WIDE_SIZES = 0xF993FAC8;
    private static final int STORAGE_TYPES = 0xF993FAC9;
    private static final int SCALARS = 0xF993FACA;
    private static final int MOST_AXES = 32;

    /** In the order of their numbers. */
    static final List<ElementType> TYPES = List.of(
            ElementType.FLOAT32,
            ElementType.FLOAT64,
            ElementType.FLOAT16,
            ElementType.UINT8,
            ElementType.INT32,
            ElementType.INT8,
            ElementType.INT64,
            ElementType.BOOL);

    static boolean recognises(MemorySegment bytes) {
        return bytes.byteSize() >= Long.BYTES && new Cursor(bytes).int64() == MAGIC;
    }

    /** The tensors read the given bytes in place. */
    public static ArrayFile read(MemorySegment bytes) {
        Cursor in = new Cursor(bytes);
        if (in.int64() != MAGIC) {
            throw new OnwardException("expected MXNet arrays, but found another kind of file");
        }
        in.take(1, Long.BYTES);
        List<@Nullable Tensor> arrays = new ArrayList<>();
        for (long left = count(in); left > 0; left--) {
            arrays.add(array(in));
        }
        List<String> names = new ArrayList<>();
        for (long left = count(in); left > 0; left--) {
            names.add(in.string(in.int64()));
        }
        if (!names.isEmpty() && names.size() != arrays.size()) {
            throw Cursor.damaged(arrays.size() + " names", names.size());
        }
        return new ArrayFile(arrays, names);
    }

    private static long count(Cursor in) {
        long count = in.int64();
        in.require(count, Integer.BYTES);
        return count;
    }

    private static @Nullable Tensor array(Cursor in) {
        int version = in.int32();
        boolean typed = version == STORAGE_TYPES || version == SCALARS;
        if (typed && in.int32() > 0) {
            throw new OnwardException("expected dense arrays, but found a sparse one");
        }
        boolean wide = typed || version == WIDE_SIZES;
        int rank = wide ? in.int32() : version;
        if (rank == (version == SCALARS ? -1 : 0)) {
            return null;
        }
        if (rank < 0 || rank > MOST_AXES) {
            throw Cursor.damaged("at most " + MOST_AXES + " axes", Integer.toUnsignedString(rank));
        }
        long[] shape = new long[rank];
        Arrays.setAll(shape, _ -> wide ? in.int64() : Integer.toUnsignedLong(in.int32()));
        // The device from which it was saved.
        in.take(2, Integer.BYTES);
        ElementType type = type(in.int32());
        return Tensor.wrap(type, in.take(Sizes.count(shape), type.bytes()), shape);
    }

    static ElementType type(int number) {
        if (number < 0 || number >= TYPES.size()) {
            throw new OnwardException("expected one of the element types " + TYPES + ", but found number " + number);
        }
        return TYPES.get(number);
    }

    /** The arrays under the names of the variables that they fill. */
    Map<String, Tensor> byName() {
        Map<String, Tensor> named = new HashMap<>();
        for (int i = 0; i < names.size(); i++) {
            Tensor array = arrays.get(i);
            if (array != null) {
                named.put(names.get(i).replaceFirst("^(arg|aux):", ""), array);
            }
        }
        return named;
    }
}
