package dev.onward.vision;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.onward.OnwardException;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A JSON object, or a Python dictionary as Ultralytics prints it. Nulls count as absent. */
record Json(String source, Map<?, ?> fields) {
    private static final long LARGEST_FILE = 1 << 26;
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_SINGLE_QUOTES, JsonReadFeature.ALLOW_UNQUOTED_FIELD_NAMES)
            .build();

    static Json read(Path file) {
        return of(file.toString(), parse(file.toString(), text(file)));
    }

    static Json of(String source, Object value) {
        if (value instanceof Map<?, ?> map) {
            return new Json(source, map);
        }
        throw new OnwardException(source + ": expected an object, but found " + value);
    }

    /** A file of UTF-8, without its byte order mark. */
    static String text(Path file) {
        try {
            if (Files.size(file) > LARGEST_FILE) {
                throw new OnwardException(
                        file + ": expected at most " + LARGEST_FILE + " bytes, but found " + Files.size(file));
            }
            return Files.readString(file).replaceFirst("^\uFEFF", "");
        } catch (CharacterCodingException e) {
            throw new OnwardException(file + ": expected text in UTF-8, but found another encoding", e);
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        }
    }

    static Object parse(String source, String text) {
        try (JsonParser parser = FACTORY.createParser(text)) {
            if (parser.nextToken() == null) {
                throw new OnwardException(source + ": expected JSON, but found nothing");
            }
            return value(parser);
        } catch (IOException e) {
            String reason = e instanceof JsonProcessingException json ? json.getOriginalMessage() : e.getMessage();
            throw new OnwardException(source + ": expected JSON: " + reason, e);
        }
    }

    private static Object value(JsonParser parser) throws IOException {
        if (parser.isExpectedStartObjectToken()) {
            Map<String, Object> fields = new LinkedHashMap<>();
            for (String name; (name = parser.nextFieldName()) != null; ) {
                if (parser.nextToken() != JsonToken.VALUE_NULL) {
                    fields.put(name, value(parser));
                }
            }
            return fields;
        }
        if (parser.isExpectedStartArrayToken()) {
            List<Object> items = new ArrayList<>();
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                items.add(value(parser));
            }
            return items;
        }
        return parser.currentToken().isNumeric() ? parser.getNumberValue() : parser.getText();
    }

    Optional<Object> get(String name) {
        return Optional.ofNullable(fields.get(name));
    }

    /** A value that may also be given as text, as all of a model's metadata is. */
    Optional<Object> parsed(String name) {
        return get(name).map(value -> value instanceof String text ? parse(source + ", '" + name + "'", text) : value);
    }

    boolean has(String name) {
        return fields.containsKey(name);
    }

    String string(String name) {
        return get(name).map(String::valueOf).orElse("");
    }

    boolean flag(String name, boolean otherwise) {
        return has(name) ? Boolean.parseBoolean(string(name)) : otherwise;
    }

    /** A number, or a list of some. */
    double[] numbers(String name) {
        Object value = parsed(name).orElse("nothing");
        List<?> items = value instanceof List<?> list ? list : List.of(value);
        if (items.isEmpty() || !items.stream().allMatch(Number.class::isInstance)) {
            throw new OnwardException(source + ": expected numbers for '" + name + "', but found " + value);
        }
        return items.stream().mapToDouble(item -> ((Number) item).doubleValue()).toArray();
    }

    int integer(String name) {
        return (int) numbers(name)[0];
    }
}
