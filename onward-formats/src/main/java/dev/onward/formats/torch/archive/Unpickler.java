package dev.onward.formats.torch.archive;

import dev.onward.OnwardException;
import dev.onward.ir.Limit;
import dev.onward.ir.Sizes;
import java.lang.foreign.MemorySegment;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Optional;

/** Reads the pickles that PyTorch writes into plain data. What a global stands for is up to {@link Globals}. */
public final class Unpickler {
    private static final int MOST_STEPS = 1 << 24;

    private static final int OBJECTS_OF_A_NODE = 8;

    private final Zip zip;
    private final String storages;
    private final Globals globals;
    private final ByteBuffer in;
    private final List<Object> stack = new ArrayList<>();
    private final Deque<Integer> marks = new ArrayDeque<>();
    private final Map<Integer, Object> memo = new HashMap<>();
    private long containers;

    private Unpickler(Zip zip, String entry, String storages, List<StoredTensor> table) {
        this.zip = zip;
        this.storages = storages;
        this.globals = new Globals(table);
        MemorySegment bytes = zip.bytes(entry);
        this.in = bytes.asSlice(0, Math.min(bytes.byteSize(), Sizes.LIMIT))
                .asByteBuffer()
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Reads {@code name.pkl}, whose storages are in the folder {@code name}. */
    public static Object read(Zip zip, String name) {
        return read(zip, name, List.of());
    }

    /** Reads one of the oldest pickles, which refer to tensors by their places in a table. */
    public static Object read(Zip zip, String name, List<StoredTensor> table) {
        try {
            return new Unpickler(zip, name + ".pkl", name + "/", table).run();
        } catch (OnwardException e) {
            throw new OnwardException(name + ".pkl: " + e.getMessage(), e);
        } catch (BufferUnderflowException
                | IndexOutOfBoundsException
                | NoSuchElementException
                | ClassCastException
                | ArithmeticException e) {
            throw new OnwardException(name + ".pkl is cut off or damaged", e);
        }
    }

    private Object run() {
        for (int step = 0; step < MOST_STEPS; step++) {
            int code = Byte.toUnsignedInt(in.get());
            if (code == '.') {
                return stack.removeLast();
            }
            step(code);
            Limit.NODES.require(
                    zip.limits(), Math.max(containers, memo.size()), "the pickle", OBJECTS_OF_A_NODE, "objects");
        }
        throw new OnwardException("it is longer than the limit of " + MOST_STEPS + " steps");
    }

    private void step(int code) {
        switch (code) {
            case 0x80 -> in.get();
            case '(' -> marks.push(stack.size());
            case 'q' -> memo.put(unsignedByte(), stack.getLast());
            case 'r' -> memo.put(in.getInt(), stack.getLast());
            case 'a' -> append(pop(1));
            case 'e' -> append(popToMark());
            case 's' -> putAll(pop(2));
            case 'u' -> putAll(popToMark());
            case 'b' -> build(stack.removeLast());
            default -> {
                Object value = value(code);
                containers += value instanceof Number || value instanceof Boolean ? 0 : 1;
                stack.add(value);
            }
        }
    }

    private Object value(int code) {
        return switch (code) {
            case 'N' -> Pickled.None.NONE;
            case 0x88, 0x89 -> code == 0x88;
            case 'K' -> (long) unsignedByte();
            case 'M' -> Short.toUnsignedLong(in.getShort());
            case 'J' -> (long) in.getInt();
            case 0x8a -> littleEndian(unsignedByte());
            case 'G' -> Double.longBitsToDouble(Long.reverseBytes(in.getLong()));
            case 'X', 'T' -> text(in.getInt());
            case 'U' -> text(unsignedByte());
            case ']' -> new ArrayList<>();
            case '}' -> new LinkedHashMap<>();
            case ')' -> new Pickled.Tuple(List.of());
            case 0x85, 0x86, 0x87 -> new Pickled.Tuple(pop(code - 0x84));
            case 't' -> new Pickled.Tuple(popToMark());
            case 'h' -> recall(unsignedByte());
            case 'j' -> recall(in.getInt());
            case 'c' -> Globals.allow(line() + "." + line());
            case 'Q' -> storage(((Pickled.Tuple) stack.removeLast()).items());
            case 'R', 0x81 -> {
                List<Object> call = pop(2);
                // An enum's member is made from its value alone.
                List<Object> arguments =
                        call.getLast() instanceof Pickled.Tuple(var items) ? items : call.subList(1, 2);
                yield globals.make((Pickled.Global) call.getFirst(), arguments);
            }
            default ->
                throw new OnwardException(
                        "the opcode 0x" + Integer.toHexString(code) + " is not one that PyTorch writes");
        };
    }

    private int unsignedByte() {
        return Byte.toUnsignedInt(in.get());
    }

    private long littleEndian(int length) {
        if (length > Long.BYTES) {
            throw new OnwardException("expected an integer of at most 8 bytes, but found one of " + length);
        }
        long value = 0;
        for (int i = 0; i < length; i++) {
            value |= (i == length - 1 ? (long) in.get() : (long) unsignedByte()) << (8 * i);
        }
        return value;
    }

    private String text(int length) {
        String text =
                StandardCharsets.UTF_8.decode(in.slice(in.position(), length)).toString();
        in.position(in.position() + length);
        return text;
    }

    private String line() {
        int length = 0;
        while (in.get(in.position() + length) != '\n') {
            length++;
        }
        String line = text(length);
        in.get();
        return line;
    }

    private Object recall(int key) {
        return Optional.ofNullable(memo.get(key)).orElseThrow();
    }

    private List<Object> popToMark() {
        return pop(stack.size() - marks.pop());
    }

    private List<Object> pop(int count) {
        Objects.checkFromIndexSize(stack.size() - count, count, stack.size());
        List<Object> top = stack.subList(stack.size() - count, stack.size());
        List<Object> items = List.copyOf(top);
        top.clear();
        return items;
    }

    @SuppressWarnings("unchecked") // Every list of a pickle is made here, to hold any object.
    private void append(List<Object> items) {
        ((ArrayList<Object>) stack.getLast()).addAll(items);
    }

    @SuppressWarnings("unchecked") // As for lists.
    private void putAll(List<Object> pairs) {
        for (int i = 0; i < pairs.size(); i += 2) {
            Object key = pairs.get(i);
            if (!(key instanceof String || key instanceof Number || key instanceof Boolean)) {
                throw new OnwardException("expected strings or numbers as the keys of a dictionary");
            }
            ((Map<Object, Object>) stack.getLast()).put(key, pairs.get(i + 1));
        }
    }

    /** A state dictionary has a state of its own, which holds only version numbers. */
    private void build(Object state) {
        if (!(stack.getLast() instanceof Map<?, ?>)) {
            ((Pickled.Instance) stack.getLast()).setState(state);
        }
    }

    /** The identifier is "storage", the class, the key, the device and the length. */
    private Pickled.Storage storage(List<Object> id) {
        String name = ((Pickled.Global) id.get(1)).name().replaceAll("^torch\\.|Storage$", "");
        return new Pickled.Storage(Dtype.ofName(name), zip.bytes(storages + (String) id.get(2)));
    }
}
