package dev.onward.formats.torch7;

import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.files.Cursor;
import dev.onward.ir.Limit;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Reads what {@code torch.save} wrote. It keeps its own stack, since an nngraph nests as deep as it is long. */
public final class LuaReader {
    private static final int NIL = 0;
    private static final int NUMBER = 1;
    private static final int STRING = 2;
    private static final int TABLE = 3;
    private static final int OBJECT = 4;
    private static final int BOOLEAN = 5;
    private static final int PLAIN_FUNCTION = 6;
    private static final int OLD_FUNCTION = 7;
    private static final int FUNCTION = 8;
    private static final int MOST_AXES = 32;
    private static final int VALUES_OF_A_NODE = 16;
    private static final Pattern NUMERIC = Pattern.compile("^torch\\.(?:Cuda)?(\\w*)(?:Tensor|Storage)$");

    /** By the names of their tensors and storages, in which Cuda alone means Float. */
    private static final Map<String, ElementType> TYPES = Map.of(
            "",
            ElementType.FLOAT32,
            "Float",
            ElementType.FLOAT32,
            "Double",
            ElementType.FLOAT64,
            "Half",
            ElementType.FLOAT16,
            "Long",
            ElementType.INT64,
            "Int",
            ElementType.INT32,
            "Short",
            ElementType.INT16,
            "Char",
            ElementType.INT8,
            "Byte",
            ElementType.UINT8);

    /** What takes the next values of the file. */
    private static final class Pending {
        private final Consumer<@Nullable Object> taker;
        private long left;

        Pending(long count, Consumer<@Nullable Object> taker) {
            this.left = count;
            this.taker = taker;
        }
    }

    private final Numbers numbers;
    private final Deque<Pending> pending = new ArrayDeque<>();
    private final Map<Integer, Object> references = new HashMap<>();
    private final Limits limits;
    private long objects;

    private LuaReader(MemorySegment bytes, Numbers.Encoding encoding, Limits limits) {
        this.limits = limits;
        this.numbers = new Numbers(new Cursor(bytes), encoding);
    }

    /** A file that holds a table or an object starts with its tag and the reference number 1. */
    static boolean recognises(byte[] start) {
        return new String(start, 0, Math.min(start.length, 8), StandardCharsets.ISO_8859_1)
                .matches("(?s)[\3\4]\0\0\0\1\0\0\0|[34]\n1\n.*");
    }

    /** The file's value. Its tensors read the given bytes in place. */
    public static @Nullable Object read(MemorySegment bytes, Limits limits) {
        if (Character.isDigit(new Cursor(bytes).int8())) {
            return new LuaReader(bytes, Numbers.Encoding.TEXT, limits).root();
        }
        try {
            return new LuaReader(bytes, Numbers.Encoding.BINARY, limits).root();
        } catch (Limit.Runaway e) {
            throw e;
        } catch (OnwardException wide) {
            // The file does not say how wide its writer's longs were.
            try {
                return new LuaReader(bytes, Numbers.Encoding.NARROW_BINARY, limits).root();
            } catch (OnwardException _) {
                throw wide;
            }
        }
    }

    private @Nullable Object root() {
        Object root = begin();
        for (Pending top = pending.peek(); top != null; top = pending.peek()) {
            if (top.left-- > 0) {
                top.taker.accept(begin());
            } else {
                pending.pop();
            }
        }
        return root;
    }

    /** Reads a value up to those inside it, which are left pending. */
    private @Nullable Object begin() {
        int tag = numbers.int32();
        return switch (tag) {
            case NIL -> null;
            case NUMBER -> numbers.real();
            case STRING -> numbers.string();
            case BOOLEAN -> numbers.int32() == 1;
            case PLAIN_FUNCTION -> function();
            case TABLE -> referenced(this::table);
            case OBJECT -> referenced(this::object);
            case OLD_FUNCTION, FUNCTION -> referenced(this::function);
            default -> throw Cursor.damaged("the tag of a Lua value", tag);
        };
    }

    private Object referenced(Supplier<Object> body) {
        Limit.NODES.require(limits, references.size(), "the file", VALUES_OF_A_NODE, "tables and tensors");
        return references.computeIfAbsent(numbers.int32(), _ -> body.get());
    }

    /** Its bytecode and its upvalues are skipped. */
    private Object function() {
        numbers.in().take(numbers.int32(), 1);
        pending.push(new Pending(1, _ -> {}));
        return new Lua.Table("function");
    }

    private Object table() {
        int count = numbers.int32();
        numbers.in().require(count, 2);
        Lua.Table table = new Lua.Table("");
        Deque<Object> key = new ArrayDeque<>(1);
        pending.push(new Pending(2L * count, value -> {
            if (!key.isEmpty()) {
                table.entries().put(key.pop(), value);
            } else if (value != null) {
                key.push(value);
            } else {
                throw Cursor.damaged("a table's key", "nil");
            }
        }));
        return table;
    }

    private Object object() {
        String first = numbers.string();
        String name = first.startsWith("V ") ? numbers.string() : first;
        ElementType type =
                name.startsWith("torch.") ? TYPES.get(NUMERIC.matcher(name).replaceFirst("$1")) : null;
        if (type != null) {
            return name.endsWith("Tensor") ? view() : numbers.vector(type, numbers.size());
        }
        Limit.NODES.require(limits, ++objects, "the network");
        Lua.Table object = new Lua.Table(name);
        pending.push(new Pending(1, fields -> {
            if (!(fields instanceof Lua.Table table)) {
                throw new OnwardException("expected a table of fields, but " + name + " writes itself in another way");
            }
            object.adopt(table);
        }));
        return object;
    }

    private Object view() {
        int rank = numbers.int32();
        if (rank < 0 || rank > MOST_AXES) {
            throw Cursor.damaged("at most " + MOST_AXES + " axes", rank);
        }
        long[] sizes = LongStream.generate(numbers::size).limit(rank).toArray();
        long[] strides = LongStream.generate(numbers::size).limit(rank).toArray();
        Lua.View view = new Lua.View(sizes, strides, numbers.size() - 1);
        pending.push(new Pending(1, storage -> {
            if (storage != null && !(storage instanceof Tensor)) {
                throw Cursor.damaged("a tensor's storage", storage);
            }
            view.attach((Tensor) storage);
        }));
        return view;
    }
}
