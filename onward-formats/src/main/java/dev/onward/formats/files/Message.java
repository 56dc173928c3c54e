package dev.onward.formats.files;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.ir.Cell;
import dev.onward.ir.Elements;
import dev.onward.ir.Limit;
import dev.onward.ir.Sizes;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** One level of a protobuf message. Nested messages and byte strings stay slices of the file until they are asked for. */
public final class Message {
    /** No schema that is read numbers a field higher, so the others are skipped. */
    private static final int HIGHEST_NUMBER = 63;

    /** A tag and the number or length after it. */
    private static final int LONGEST_HEADER = 20;

    private static final int SHORT_FLOAT_FIELD = 1 + Float.BYTES;

    public static final Message EMPTY = new Message(MemorySegment.NULL, Limits.DEFAULT);

    /** A number, or with {@code bytes} a string, a message or packed numbers. */
    private record Field(int number, long bits, @Nullable MemorySegment bytes, long end) {}

    /** Where the fields of one number lie. Nothing is kept for each, since a field may take as little as two bytes. */
    private static final class Span {
        private final long start;
        private final Field first;
        private long end;
        private long count;

        Span(long start, Field first) {
            this.start = start;
            this.first = first;
        }
    }

    private final Map<Integer, Span> spans = new HashMap<>();
    private final MemorySegment source;
    private final Limits limits;
    private final int depth;

    public Message(MemorySegment bytes, Limits limits) {
        this(bytes, limits, 0);
    }

    private Message(MemorySegment bytes, Limits limits, int depth) {
        Limit.NESTING.require(limits, depth, "a protobuf message");
        this.source = bytes;
        this.limits = limits;
        this.depth = depth;
        for (long position = 0; position < bytes.byteSize(); ) {
            Field field = fieldAt(position, false);
            if (field.number <= HIGHEST_NUMBER) {
                long start = position;
                Span span = spans.computeIfAbsent(field.number, _ -> new Span(start, field));
                span.end = field.end;
                span.count++;
            }
            position = field.end;
        }
    }

    /** Only the field's header is streamed, since a stream copies its bytes and ends at 2 GB. */
    private Field fieldAt(long position, boolean packs) {
        CodedInputStream in = stream(source.asSlice(position, Math.min(source.byteSize() - position, LONGEST_HEADER)));
        int tag;
        long bits;
        try {
            tag = in.readTag();
            bits = switch (WireFormat.getTagWireType(tag)) {
                case WireFormat.WIRETYPE_VARINT, WireFormat.WIRETYPE_LENGTH_DELIMITED -> in.readRawVarint64();
                case WireFormat.WIRETYPE_FIXED32 -> in.readRawLittleEndian32();
                case WireFormat.WIRETYPE_FIXED64 -> in.readRawLittleEndian64();
                default -> throw Cursor.damaged("a protobuf field", "wire type " + WireFormat.getTagWireType(tag));
            };
        } catch (IOException e) {
            throw damaged(e);
        }
        int number = WireFormat.getTagFieldNumber(tag);
        long end = position + in.getTotalBytesRead();
        if (WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_FIXED32 && end - position == SHORT_FLOAT_FIELD) {
            MemorySegment run = runAt(position);
            return new Field(number, bits, packs ? packed(run) : null, position + run.byteSize());
        }
        if (WireFormat.getTagWireType(tag) != WireFormat.WIRETYPE_LENGTH_DELIMITED) {
            return new Field(number, bits, null, end);
        }
        if (bits < 0 || bits > source.byteSize() - end) {
            throw Cursor.damaged(Long.toUnsignedString(bits) + " more bytes", source.byteSize() - end);
        }
        return new Field(number, bits, source.asSlice(end, bits), end + bits);
    }

    /** Floats that each repeat a one-byte tag, which is how Caffe2 stores its millions of weights. */
    private MemorySegment runAt(long start) {
        byte tag = source.get(ValueLayout.JAVA_BYTE, start);
        long end = start + SHORT_FLOAT_FIELD;
        while (end <= source.byteSize() - SHORT_FLOAT_FIELD && source.get(ValueLayout.JAVA_BYTE, end) == tag) {
            end += SHORT_FLOAT_FIELD;
        }
        return source.asSlice(start, end - start);
    }

    private static MemorySegment packed(MemorySegment run) {
        long count = run.byteSize() / SHORT_FLOAT_FIELD;
        MemorySegment packed = Elements.allocate(ElementType.FLOAT32, count);
        for (long i = 0; i < count; i++) {
            packed.setAtIndex(
                    ValueLayout.JAVA_INT, i, run.get(ValueLayout.JAVA_INT_UNALIGNED, i * SHORT_FLOAT_FIELD + 1));
        }
        return packed;
    }

    private static CodedInputStream stream(MemorySegment bytes) {
        return CodedInputStream.newInstance(copy(bytes));
    }

    private static byte[] copy(MemorySegment bytes) {
        if (bytes.byteSize() > Sizes.LIMIT) {
            throw Cursor.damaged("text or integers of less than 2 GB", bytes.byteSize() + " bytes");
        }
        return bytes.toArray(ValueLayout.JAVA_BYTE);
    }

    private static OnwardException damaged(IOException cause) {
        return new OnwardException("the file is cut off or damaged: a protobuf field is incomplete", cause);
    }

    public boolean has(int number) {
        return spans.containsKey(number);
    }

    /** How often a field occurs, which takes no time to tell. */
    public long count(int number) {
        Span span = spans.get(number);
        return span == null ? 0 : span.count;
    }

    private void forEach(int number, Consumer<Field> action) {
        Span span = spans.get(number);
        if (span == null) {
            return;
        }
        for (long position = span.start; position < span.end; ) {
            Field field = position == span.start && span.first.bytes != null ? span.first : fieldAt(position, true);
            if (field.number == number) {
                action.accept(field);
            }
            position = field.end;
        }
    }

    private <T> List<T> each(int number, Function<MemorySegment, T> reader) {
        List<T> result = new ArrayList<>();
        forEach(number, field -> {
            if (field.bytes == null) {
                throw Cursor.damaged("bytes in field " + number, "a number");
            }
            result.add(reader.apply(field.bytes));
        });
        return Collections.unmodifiableList(result);
    }

    public List<MemorySegment> byteStrings(int number) {
        return each(number, bytes -> bytes);
    }

    public List<Message> messages(int number) {
        Limit.NODES.require(limits, count(number), "a protobuf message", 1, "nodes or other parts");
        return each(number, bytes -> new Message(bytes, limits, depth + 1));
    }

    /** An absent message is an empty one. */
    public Message message(int number) {
        return has(number) ? messages(number).getLast() : EMPTY;
    }

    public List<String> strings(int number) {
        return each(number, bytes -> new String(copy(bytes), StandardCharsets.UTF_8));
    }

    public String string(int number) {
        return has(number) ? strings(number).getLast() : "";
    }

    public long integer(int number) {
        long[] values = integers(number);
        return values.length == 0 ? 0 : values[values.length - 1];
    }

    /** Varints, packed or not. */
    public long[] integers(int number) {
        LongStream.Builder values = LongStream.builder();
        forEach(number, field -> {
            if (field.bytes == null) {
                values.add(field.bits);
                return;
            }
            try {
                for (CodedInputStream in = stream(field.bytes); !in.isAtEnd(); ) {
                    values.add(in.readRawVarint64());
                }
            } catch (IOException e) {
                throw damaged(e);
            }
        });
        return values.build().toArray();
    }

    /** The bytes of floats or doubles, packed or not. One packed run is not copied. */
    public MemorySegment fixed(int number, ElementType type) {
        List<Field> parts = new ArrayList<>();
        forEach(number, parts::add);
        long size = 0;
        for (Field part : parts) {
            size += part.bytes == null ? type.bytes() : part.bytes.byteSize();
            if (size % type.bytes() != 0) {
                throw Cursor.damaged("whole " + type + " values", size + " bytes");
            }
        }
        MemorySegment packed = parts.size() == 1 ? parts.getFirst().bytes : null;
        if (packed != null) {
            return packed;
        }
        MemorySegment joined = Elements.allocate(type, size / type.bytes());
        MemorySegment rest = joined;
        for (Field part : parts) {
            if (part.bytes == null) {
                Cell.of(type).write(rest, 0, part.bits);
            } else {
                rest.copyFrom(part.bytes);
            }
            rest = rest.asSlice(part.bytes == null ? type.bytes() : part.bytes.byteSize());
        }
        return joined;
    }

    public float[] floats(int number) {
        return fixed(number, ElementType.FLOAT32).toArray(ValueLayout.JAVA_FLOAT_UNALIGNED);
    }
}
