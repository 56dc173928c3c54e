package dev.onward.cli;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.onward.OnwardException;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How far an output may be from what is expected. */
sealed interface Tolerance {
    Elementwise SUITE = new Elementwise(1e-3, 1e-7);

    /** NumPy's {@code allclose}: each element is within {@code absolute + relative * |expected|}. */
    record Elementwise(double relative, double absolute) implements Tolerance {}

    /**
     * For whole networks, where rounding leaves no element near zero relatively close: a float tensor's error has at
     * most this share of its length. Other tensors are equal.
     */
    record RelativeL2(double limit) implements Tolerance {}

    /** Reads a case's {@code data.json}. */
    static Tolerance read(Path file) {
        Map<String, Double> limits = new HashMap<>();
        try (JsonParser json = new JsonFactory().createParser(file.toFile())) {
            if (json.nextToken() != JsonToken.START_OBJECT) {
                throw new OnwardException(file + ": expected a JSON object");
            }
            for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
                json.nextToken();
                if (List.of("rtol", "atol", "relative_l2").contains(key)) {
                    limits.put(key, json.getDoubleValue());
                }
                json.skipChildren();
            }
        } catch (JsonProcessingException e) {
            throw new OnwardException(file + ": " + e.getOriginalMessage(), e);
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        }
        Double relativeL2 = limits.get("relative_l2");
        return relativeL2 != null
                ? new RelativeL2(relativeL2)
                : new Elementwise(
                        limits.getOrDefault("rtol", SUITE.relative()), limits.getOrDefault("atol", SUITE.absolute()));
    }
}
