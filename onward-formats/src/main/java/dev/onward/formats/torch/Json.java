package dev.onward.formats.torch;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.formats.files.JsonSize;
import dev.onward.formats.torch.archive.Pickled;
import dev.onward.formats.torch.archive.Zip;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A JSON value, whose accessors fail with what was expected.  */
record Json(Object value) {
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .build();

    static Json read(Zip zip, String entry) {
        return parse(entry, zip.text(entry), zip.limits());
    }

    static Json parse(String what, String text, Limits limits) {
        try (JsonParser parser = FACTORY.createParser(text)) {
            JsonSize.require(FACTORY.createParser(text), limits);
            parser.nextToken();
            return read(parser);
        } catch (IOException e) {
            throw new OnwardException(
                    what + " is not valid JSON: "
                            + String.valueOf(e.getMessage()).lines().findFirst().orElse(""),
                    e);
        }
    }

    private static Json read(JsonParser parser) throws IOException {
        return new Json(
                switch (parser.currentToken()) {
                    case START_OBJECT -> {
                        Map<String, Json> fields = new LinkedHashMap<>();
                        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                            parser.nextToken();
                            fields.put(name, read(parser));
                        }
                        yield fields;
                    }
                    case START_ARRAY -> {
                        List<Json> items = new ArrayList<>();
                        while (parser.nextToken() != JsonToken.END_ARRAY) {
                            items.add(read(parser));
                        }
                        yield items;
                    }
                    case VALUE_STRING -> parser.getText();
                    case VALUE_NUMBER_INT -> parser.getLongValue();
                    case VALUE_NUMBER_FLOAT -> parser.getDoubleValue();
                    case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
                    case null, default -> Pickled.None.NONE;
                });
    }

    private OnwardException expected(String what) {
        Object found = value instanceof Map<?, ?> fields
                ? "an object with " + fields.keySet()
                : value instanceof List<?> ? "an array" : value;
        return new OnwardException("expected " + what + " in the model's JSON, but found " + found);
    }

    /** Whether there is such a field, and it is not null. */
    boolean has(String name) {
        return value instanceof Map<?, ?> fields
                && fields.get(name) instanceof Json field
                && field.value != Pickled.None.NONE;
    }

    Json get(String name) {
        if (value instanceof Map<?, ?> fields && fields.get(name) instanceof Json field) {
            return field;
        }
        throw expected("the field '" + name + "'");
    }

    List<String> names() {
        if (value instanceof Map<?, ?> fields) {
            return fields.keySet().stream().map(Object::toString).toList();
        }
        throw expected("an object");
    }

    /** The name of the one field that a union has set. */
    String kind() {
        return names().stream()
                .filter(name -> !name.startsWith("$") && has(name))
                .findFirst()
                .orElseThrow(() -> expected("a union"));
    }

    /** The field that a union has set. */
    Json only() {
        return get(kind());
    }

    List<Json> items() {
        if (value instanceof List<?> items) {
            return items.stream().map(Json.class::cast).toList();
        }
        throw expected("an array");
    }

    /** The items of a field, which is left out where there are none. */
    List<Json> list(String name) {
        return has(name) ? get(name).items() : List.of();
    }

    String text() {
        if (value instanceof String text) {
            return text;
        }
        throw expected("a string");
    }

    /** Protocol buffers write a 64-bit integer as a string. */
    long integer() {
        if (value instanceof String text && text.matches("-?\\d{1,18}")) {
            return Long.parseLong(text);
        }
        if (value instanceof Long number) {
            return number;
        }
        throw expected("an integer");
    }

    double real() {
        if (value instanceof String text && text.matches("-?Infinity|NaN")) {
            return Double.parseDouble(text);
        }
        if (value instanceof Number number) {
            return number.doubleValue();
        }
        throw expected("a number");
    }
}
