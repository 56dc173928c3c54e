package dev.onward.formats.torch7;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.files.Cursor;
import dev.onward.ir.Cell;
import dev.onward.ir.Elements;
import dev.onward.ir.Sizes;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The values of a Torch7 file, besides Double, String, Boolean and null. They compare by identity, and may form cycles. */
public final class Lua {
    private Lua() {}

    /** A table, or an object of some class with its fields. A function is an object that has none. */
    public static final class Table {
        private final String type;
        private Map<Object, @Nullable Object> entries = new HashMap<>();

        Table(String type) {
            this.type = type;
        }

        /** The class, such as {@code nn.Linear}, or the empty string for a plain table. */
        public String type() {
            return type;
        }

        public @Nullable Object get(Object key) {
            return entries.get(key);
        }

        /** The values under 1, 2 and so on. */
        public List<Object> items() {
            List<Object> items = new ArrayList<>();
            for (Object item = get(1.0); item != null; item = get(items.size() + 1.0)) {
                items.add(item);
            }
            return items;
        }

        Map<Object, @Nullable Object> entries() {
            return entries;
        }

        void adopt(Table fields) {
            entries = fields.entries;
        }

        Table table(String key) {
            return cast(get(key), "'" + key + "' of " + this);
        }

        List<Table> tables(String key) {
            return table(key).items().stream()
                    .map(item -> cast(item, "an item in '" + key + "' of " + this))
                    .toList();
        }

        private static Table cast(@Nullable Object value, String role) {
            if (value instanceof Table table) {
                return table;
            }
            throw new OnwardException("expected a table as " + role + ", but found " + Objects.toString(value, "nil"));
        }

        @Override
        public String toString() {
            return type.isEmpty() ? "a table" : type;
        }
    }

    /** A tensor: a strided view of a storage, which others may share. A storage itself is read as a vector. */
    public static final class View {
        /** Zero strides let a view be larger than its storage, but not by more than this. */
        private static final int MOST_REPEATS = 1 << 24;

        private final long[] sizes;
        private final long[] strides;
        private final long offset;
        private @Nullable Tensor storage;

        View(long[] sizes, long[] strides, long offset) {
            this.sizes = sizes;
            this.strides = strides;
            this.offset = offset;
        }

        void attach(@Nullable Tensor elements) {
            storage = elements;
        }

        /** Null unless it has elements. */
        @Nullable
        ElementType type() {
            return storage == null || sizes.length == 0 ? null : storage.type();
        }

        int count() {
            return Sizes.count(sizes);
        }

        /** The elements in row-major order, which are not copied if they already are. */
        public Tensor dense() {
            Tensor elements = storage;
            int count = Sizes.count(sizes);
            if (elements == null || sizes.length == 0 || count == 0) {
                return Tensor.of(new float[0], 0);
            }
            double last = offset;
            boolean contiguous = true;
            long expected = 1;
            for (int axis = sizes.length - 1; axis >= 0; axis--) {
                last += strides[axis] < 0 ? Double.POSITIVE_INFINITY : (sizes[axis] - 1.0) * strides[axis];
                contiguous &= sizes[axis] == 1 || strides[axis] == expected;
                expected *= sizes[axis];
            }
            if (offset < 0 || last >= elements.count() || count - elements.count() > MOST_REPEATS) {
                throw Cursor.damaged(
                        "a tensor inside its storage of " + elements.count(),
                        "sizes " + Arrays.toString(sizes) + " and strides " + Arrays.toString(strides) + " from "
                                + offset);
            }
            ElementType type = elements.type();
            long width = type.bytes();
            return Tensor.wrap(
                    type,
                    contiguous ? elements.data().asSlice(offset * width, count * width) : gather(elements, count),
                    sizes);
        }

        private MemorySegment gather(Tensor elements, int count) {
            MemorySegment source = elements.data();
            MemorySegment copy = Elements.allocate(elements.type(), count);
            Cell cell = Cell.of(elements.type());
            for (int i = 0; i < count; i++) {
                long position = offset;
                long rest = i;
                for (int axis = sizes.length - 1; axis >= 0; axis--) {
                    position += rest % sizes[axis] * strides[axis];
                    rest /= sizes[axis];
                }
                cell.write(copy, i, cell.read(source, position));
            }
            return copy;
        }

        @Override
        public String toString() {
            return "a tensor " + Arrays.toString(sizes);
        }
    }
}
