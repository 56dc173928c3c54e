package dev.onward.server;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.onward.ElementType;
import dev.onward.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A tensor's elements as a JSON list, which is flat or nested as the shape is. */
final class JsonTensors {
    private final JsonParser in;
    private final Datatype datatype;
    private final long[] shape;
    private final ElementType parsed;
    private final ByteBuffer numbers;
    private final List<String> strings = new ArrayList<>();

    private JsonTensors(JsonParser in, Datatype datatype, long[] shape, int count) {
        this.in = in;
        this.datatype = datatype;
        this.shape = shape;
        this.parsed = parsedType(datatype);
        this.numbers = ByteBuffer.allocate(datatype == Datatype.BYTES ? 0 : Math.multiplyExact(count, parsed.bytes()))
                .order(LITTLE_ENDIAN);
    }

    /** Short floats are parsed as doubles, so that they are rounded only once. */
    static ElementType parsedType(Datatype datatype) {
        return datatype == Datatype.FP16 || datatype == Datatype.BF16 ? ElementType.FLOAT64 : datatype.type;
    }

    /** Reads the list at which the parser stands. */
    static Tensor read(JsonParser in, Datatype datatype, long[] shape, int count) throws IOException {
        Json.require(in, in.hasToken(JsonToken.START_ARRAY), "a list for the data");
        JsonTensors reader = new JsonTensors(in, datatype, shape, count);
        boolean nested = in.nextToken() == JsonToken.START_ARRAY && shape.length > 1;
        reader.items(nested ? shape : new long[] {count}, 0);
        return datatype == Datatype.BYTES
                ? Tensor.of(reader.strings, shape)
                : Tensor.wrap(reader.parsed, MemorySegment.ofArray(reader.numbers.array()), shape)
                        .convert(datatype.type);
    }

    /** Reads from a list's first item to its end. */
    private void items(long[] lengths, int axis) throws IOException {
        long found = 0;
        for (; !in.hasToken(JsonToken.END_ARRAY); found++, in.nextToken()) {
            if (found >= lengths[axis]) {
                in.skipChildren();
            } else if (axis == lengths.length - 1) {
                element();
            } else {
                Json.require(in, in.hasToken(JsonToken.START_ARRAY), "a nested list");
                in.nextToken();
                items(lengths, axis + 1);
            }
        }
        if (found != lengths[axis]) {
            throw Refusal.expected(
                    lengths[axis] + (lengths.length > 1 ? " items on axis " + axis : " elements") + " for the shape "
                            + Arrays.toString(shape),
                    found);
        }
    }

    private void element() throws IOException {
        switch (parsed) {
            case STRING -> strings.add(Json.text(in, "an element"));
            case BOOL -> numbers.put((byte) (Json.flag(in, "an element") ? 1 : 0));
            case FLOAT32 -> numbers.putFloat(number().getFloatValue());
            case FLOAT64 -> numbers.putDouble(number().getDoubleValue());
            default -> {
                long value = integer();
                for (int shift = 0; shift < parsed.bits(); shift += Byte.SIZE) {
                    numbers.put((byte) (value >> shift));
                }
            }
        }
    }

    private JsonParser number() throws IOException {
        Json.require(in, in.currentToken().isNumeric(), "a number");
        return in;
    }

    private long integer() throws IOException {
        if (parsed == ElementType.UINT64 && in.hasToken(JsonToken.VALUE_NUMBER_INT)) {
            BigInteger value = in.getBigIntegerValue();
            if (value.signum() >= 0 && value.bitLength() <= Long.SIZE) {
                return value.longValue();
            }
        } else if (Json.isLong(in)) {
            long value = in.getLongValue();
            int spare = Long.SIZE - parsed.bits();
            if (value == (parsed.isUnsigned() ? (value << spare) >>> spare : (value << spare) >> spare)) {
                return value;
            }
        }
        throw Json.unexpected(in, "a whole number that " + datatype + " holds");
    }

    /** Writes a flat list. */
    static void write(JsonGenerator out, Tensor tensor) throws IOException {
        out.writeStartArray();
        switch (tensor.type()) {
            case STRING -> {
                for (String value : tensor.strings()) {
                    out.writeString(value);
                }
            }
            case BOOL -> {
                for (byte value : tensor.toByteArray()) {
                    out.writeBoolean(value != 0);
                }
            }
            case FLOAT64 -> {
                for (double value : tensor.toDoubleArray()) {
                    out.writeNumber(value);
                }
            }
            case FLOAT32, FLOAT16, BFLOAT16 -> {
                for (float value : tensor.toFloatArray()) {
                    out.writeNumber(value);
                }
            }
            default -> {
                for (long value : tensor.toLongArray()) {
                    if (value < 0 && tensor.type().isUnsigned()) {
                        out.writeNumber(Long.toUnsignedString(value));
                    } else {
                        out.writeNumber(value);
                    }
                }
            }
        }
        out.writeEndArray();
    }
}
