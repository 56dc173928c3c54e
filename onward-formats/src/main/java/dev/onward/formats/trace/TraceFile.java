package dev.onward.formats.trace;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.onward.PlanStep;
import dev.onward.Profile;
import dev.onward.formats.files.AtomicFile;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.List;

/** A profile as JSON in the Trace Event Format, which Perfetto and Chrome open. */
public final class TraceFile {
    private TraceFile() {}

    /** Writes the steps back to back, with a track for each kind. The file is written whole or not at all. */
    public static void write(Path file, Profile profile) {
        AtomicFile.save(file, out -> {
            try (JsonGenerator json = new JsonFactory().createGenerator(out)) {
                write(json, profile);
            }
        });
    }

    private static void write(JsonGenerator json, Profile profile) throws IOException {
        json.writeStartObject();
        json.writeArrayFieldStart("traceEvents");
        for (PlanStep.Kind kind : PlanStep.Kind.values()) {
            startEvent(json, "M", "thread_name", kind);
            json.writeObjectFieldStart("args");
            json.writeStringField("name", kind.toString());
            json.writeEndObject();
            json.writeEndObject();
        }
        long nanos = 0;
        for (Profile.Span span : profile.spans()) {
            PlanStep step = span.step();
            startEvent(json, "X", step.node(), step.kind());
            json.writeStringField("cat", step.kind().toString());
            json.writeNumberField("ts", BigDecimal.valueOf(nanos, 3));
            json.writeNumberField("dur", BigDecimal.valueOf(span.nanos(), 3));
            json.writeObjectFieldStart("args");
            json.writeStringField("work", step.work());
            json.writeStringField("fused", String.join(", ", step.fused()));
            json.writeNumberField("multiply_adds", step.multiplyAdds());
            json.writeEndObject();
            json.writeEndObject();
            nanos += span.nanos();
        }
        json.writeEndArray();
        json.writeEndObject();
    }

    private static void startEvent(JsonGenerator json, String phase, String name, PlanStep.Kind track)
            throws IOException {
        json.writeStartObject();
        json.writeStringField("ph", phase);
        json.writeStringField("name", name);
        json.writeNumberField("pid", 1);
        json.writeNumberField("tid", 1 + List.of(PlanStep.Kind.values()).indexOf(track));
    }
}
