package dev.onward.server;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onward.ElementType;
import dev.onward.Tensor;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A tensor's elements in the binary extension: little-endian numbers, or strings that each follow their length. */
final class BinaryTensors {
    private BinaryTensors() {}

    /** A numeric tensor reads the bytes in place. */
    static Tensor read(MemorySegment data, Datatype datatype, long[] shape, int count) {
        if (datatype == Datatype.BYTES) {
            return Tensor.of(strings(data.asByteBuffer().order(LITTLE_ENDIAN), count), shape);
        }
        long expected = (long) count * datatype.type.bytes();
        if (data.byteSize() != expected) {
            throw Refusal.expected(expected + " bytes for " + datatype + Arrays.toString(shape), data.byteSize());
        }
        for (long i = 0; datatype == Datatype.BOOL && i < count; i++) {
            if ((data.get(JAVA_BYTE, i) & ~1) != 0) {
                throw Refusal.expected("a byte of 0 or 1 for BOOL", Byte.toUnsignedInt(data.get(JAVA_BYTE, i)));
            }
        }
        return Tensor.wrap(datatype.type, data, shape);
    }

    private static List<String> strings(ByteBuffer data, int count) {
        List<String> strings = new ArrayList<>();
        while (strings.size() < count) {
            int length = data.remaining() < Integer.BYTES ? -1 : data.getInt();
            if (length < 0 || length > data.remaining()) {
                throw Refusal.expected(count + " strings, each after its length in 4 bytes", strings.size());
            }
            try {
                strings.add(UTF_8.newDecoder()
                        .decode(data.slice(data.position(), length))
                        .toString());
            } catch (CharacterCodingException _) {
                throw Refusal.expected("UTF-8 text", "other bytes in element " + strings.size());
            }
            data.position(data.position() + length);
        }
        if (data.hasRemaining()) {
            throw Refusal.expected(count + " strings", data.remaining() + " more bytes after them");
        }
        return strings;
    }

    static MemorySegment write(Tensor tensor) {
        if (tensor.type() != ElementType.STRING) {
            return tensor.data();
        }
        List<byte[]> texts =
                tensor.strings().stream().map(text -> text.getBytes(UTF_8)).toList();
        long size =
                texts.stream().mapToLong(text -> Integer.BYTES + text.length).sum();
        ByteBuffer data = ByteBuffer.allocate(Math.toIntExact(size)).order(LITTLE_ENDIAN);
        texts.forEach(text -> data.putInt(text.length).put(text));
        return MemorySegment.ofArray(data.array());
    }
}
