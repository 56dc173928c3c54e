package dev.onward.formats.files;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Cell;
import dev.onward.ir.Elements;
import dev.onward.ir.Sizes;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** One level of a protobuf message. Nested messages and byte strings stay slices of the file until they are asked for. */
public final class Message {
    /** Messages nest at most this deep, as in protobuf's own parsers. That is 32 levels of subgraphs. */
    private static final int DEEPEST = 100;

    /** A tag and the number or length after it. */
    private static final int LONGEST_HEADER = 20;

    private static final int SHORT_FLOAT_FIELD = 1 + Float.BYTES;

    /** A number, or with {@code bytes} a string, a message or packed numbers. */
    private record Field(long bits, @Nullable MemorySegment bytes) {}

    private final Map<Integer, List<Field>> fields = new HashMap<>();
    private final int depth;

    public Message(MemorySegment bytes) {
        this(bytes, 0);
    }

    private Message(MemorySegment bytes, int depth) {
        if (depth > DEEPEST) {
            throw new OnwardException("expected messages nested at most " + DEEPEST + " deep, but found more");
        }
        this.depth = depth;
        try {
            for (long position = 0; position < bytes.byteSize(); ) {
                position += readField(bytes.asSlice(position));
            }
        } catch (IOException e) {
            throw damaged(e);
        }
    }

    /** Returns the field's length. Only its header is streamed, since a stream copies its bytes and ends at 2 GB. */
    private long readField(MemorySegment rest) throws IOException {
        CodedInputStream in = stream(rest.asSlice(0, Math.min(rest.byteSize(), LONGEST_HEADER)));
        int tag = in.readTag();
        long bits = switch (WireFormat.getTagWireType(tag)) {
            case WireFormat.WIRETYPE_VARINT, WireFormat.WIRETYPE_LENGTH_DELIMITED -> in.readRawVarint64();
            case WireFormat.WIRETYPE_FIXED32 -> in.readRawLittleEndian32();
            case WireFormat.WIRETYPE_FIXED64 -> in.readRawLittleEndian64();
            default -> throw Cursor.damaged("a protobuf field", "wire type " + WireFormat.getTagWireType(tag));
        };
        long length = in.getTotalBytesRead();
        MemorySegment bytes = null;
        if (WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_FIXED32 && length == SHORT_FLOAT_FIELD) {
            bytes = packedRun(rest);
            length *= bytes.byteSize() / Float.BYTES;
        }
        if (WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_LENGTH_DELIMITED) {
            long left = rest.byteSize() - length;
            if (bits < 0 || bits > left) {
                throw Cursor.damaged(Long.toUnsignedString(bits) + " more bytes", Long.toString(left));
            }
            bytes = rest.asSlice(length, bits);
            length += bits;
        }
        fields.computeIfAbsent(WireFormat.getTagFieldNumber(tag), _ -> new ArrayList<>())
                .add(new Field(bits, bytes));
        return length;
    }

    /** Joins floats that each repeat a one-byte tag, which is how Caffe2 stores its millions of weights. */
    private static MemorySegment packedRun(MemorySegment rest) {
        byte tag = rest.get(ValueLayout.JAVA_BYTE, 0);
        long count = 1;
        while (count < rest.byteSize() / SHORT_FLOAT_FIELD
                && rest.get(ValueLayout.JAVA_BYTE, count * SHORT_FLOAT_FIELD) == tag) {
            count++;
        }
        MemorySegment packed = Elements.allocate(ElementType.FLOAT32, count);
        for (long i = 0; i < count; i++) {
            packed.setAtIndex(
                    ValueLayout.JAVA_INT, i, rest.get(ValueLayout.JAVA_INT_UNALIGNED, i * SHORT_FLOAT_FIELD + 1));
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
        return fields.containsKey(number);
    }

    private List<Field> all(int number) {
        return fields.getOrDefault(number, List.of());
    }

    public List<MemorySegment> byteStrings(int number) {
        List<MemorySegment> result = new ArrayList<>();
        for (Field field : all(number)) {
            if (field.bytes == null) {
                throw Cursor.damaged("bytes in field " + number, "a number");
            }
            result.add(field.bytes);
        }
        return result;
    }

    public List<Message> messages(int number) {
        return byteStrings(number).stream()
                .map(bytes -> new Message(bytes, depth + 1))
                .toList();
    }

    /** An absent message is an empty one. */
    public Message message(int number) {
        return new Message(has(number) ? byteStrings(number).getLast() : MemorySegment.NULL, depth + 1);
    }

    public List<String> strings(int number) {
        return byteStrings(number).stream()
                .map(bytes -> new String(copy(bytes), StandardCharsets.UTF_8))
                .toList();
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
        try {
            for (Field field : all(number)) {
                if (field.bytes == null) {
                    values.add(field.bits);
                    continue;
                }
                for (CodedInputStream in = stream(field.bytes); !in.isAtEnd(); ) {
                    values.add(in.readRawVarint64());
                }
            }
        } catch (IOException e) {
            throw damaged(e);
        }
        return values.build().toArray();
    }

    /** The bytes of floats or doubles, packed or not. One packed run is not copied. */
    public MemorySegment fixed(int number, ElementType type) {
        List<Field> parts = all(number);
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
