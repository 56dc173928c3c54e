package dev.onward.server;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/** JSON as Triton and its clients write it, with a bare NaN and Infinity. */
final class Json {
    /** The most items of a list that is not a tensor's data, and the deepest nesting. */
    static final int MOST_ITEMS = 1024;

    private static final int SHOWN_LETTERS = 40;

    static final JsonFactory FACTORY = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
            .disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxNestingDepth(MOST_ITEMS).build())
            .build();

    interface Writer {
        void write(JsonGenerator out) throws IOException;
    }

    interface Reader<T> {
        T read(JsonParser in) throws IOException;
    }

    interface FieldReader {
        void read(String name) throws IOException;
    }

    private Json() {}

    static byte[] write(Writer value) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (JsonGenerator out = FACTORY.createGenerator(bytes)) {
            value.write(out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    static byte[] object(Writer fields) {
        return write(out -> {
            out.writeStartObject();
            fields.write(out);
            out.writeEndObject();
        });
    }

    /** Calls the reader with the parser at each field's value. A null, or a value that it leaves, is skipped. */
    static void fields(JsonParser in, String what, FieldReader reader) throws IOException {
        require(in, in.hasToken(JsonToken.START_OBJECT), "an object for " + what);
        for (int count = 0; in.nextToken() == JsonToken.FIELD_NAME; count++) {
            requireFew(count, what);
            String name = in.currentName();
            if (in.nextToken() != JsonToken.VALUE_NULL) {
                reader.read(name);
                in.skipChildren();
            }
        }
    }

    static <T> List<T> list(JsonParser in, String what, Reader<T> item) throws IOException {
        require(in, in.hasToken(JsonToken.START_ARRAY), "a list for " + what);
        List<T> items = new ArrayList<>();
        while (in.nextToken() != JsonToken.END_ARRAY) {
            requireFew(items.size(), what);
            items.add(item.read(in));
        }
        return items;
    }

    private static void requireFew(int before, String what) {
        if (before == MOST_ITEMS) {
            throw Refusal.expected("at most " + MOST_ITEMS + " items in " + what, "more");
        }
    }

    static String text(JsonParser in, String what) throws IOException {
        require(in, in.hasToken(JsonToken.VALUE_STRING), "a string for " + what);
        return in.getText();
    }

    static boolean flag(JsonParser in, String what) throws IOException {
        require(in, in.currentToken().isBoolean(), "true or false for " + what);
        return in.getBooleanValue();
    }

    static long count(JsonParser in, String what) throws IOException {
        require(in, isLong(in) && in.getLongValue() >= 0, "a whole number from 0 for " + what);
        return in.getLongValue();
    }

    static boolean isLong(JsonParser in) throws IOException {
        return in.hasToken(JsonToken.VALUE_NUMBER_INT) && in.getNumberType() != JsonParser.NumberType.BIG_INTEGER;
    }

    static void require(JsonParser in, boolean holds, String expected) throws IOException {
        if (!holds) {
            throw unexpected(in, expected);
        }
    }

    static Refusal unexpected(JsonParser in, String expected) throws IOException {
        String text = in.hasCurrentToken() ? in.getText() : "nothing";
        String shown = text.length() > SHOWN_LETTERS ? text.substring(0, SHOWN_LETTERS) + "..." : text;
        return Refusal.expected(expected, in.hasToken(JsonToken.VALUE_STRING) ? '"' + shown + '"' : shown);
    }
}
