package dev.onward.server;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.onward.ElementType;
import dev.onward.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/** The body of an inference response: JSON, and after it the outputs that are binary. */
record Answer(MemorySegment json, List<MemorySegment> binary) {
    static Answer of(ServedModel model, Query query, Map<String, Tensor> results) {
        List<Query.Wanted> outputs = query.outputs().isEmpty()
                ? results.keySet().stream()
                        .map(name -> new Query.Wanted(name, null, 0))
                        .toList()
                : query.outputs();
        if (outputs.stream().map(Query.Wanted::name).distinct().count() < outputs.size()) {
            throw Refusal.bad("an output is asked for twice");
        }
        List<MemorySegment> binary = new ArrayList<>();
        byte[] json = Json.object(out -> {
            out.writeStringField("model_name", model.name());
            out.writeStringField("model_version", Metadata.VERSION);
            if (query.id() != null) {
                out.writeStringField("id", query.id());
            }
            out.writeArrayFieldStart("outputs");
            for (Query.Wanted wanted : outputs) {
                Tensor result = results.get(wanted.name());
                if (result == null) {
                    throw Refusal.bad(
                            "there is no output '" + wanted.name() + "'; the outputs are " + results.keySet());
                }
                Tensor tensor = wanted.classes() > 0
                        ? classes(result, wanted.classes(), model.batches())
                        : result.convert(Datatype.carrying(result.type()).type);
                write(out, wanted.name(), tensor, Objects.requireNonNullElse(wanted.binary(), query.binary()), binary);
            }
            out.writeEndArray();
        });
        return new Answer(MemorySegment.ofArray(json), binary);
    }

    private static void write(
            JsonGenerator out, String name, Tensor tensor, boolean asBinary, List<MemorySegment> parts)
            throws IOException {
        out.writeStartObject();
        out.writeStringField("name", name);
        out.writeStringField("datatype", Datatype.carrying(tensor.type()).name());
        out.writeFieldName("shape");
        out.writeArray(tensor.shape(), 0, tensor.rank());
        if (asBinary) {
            parts.add(BinaryTensors.write(tensor));
            out.writeObjectFieldStart("parameters");
            out.writeNumberField("binary_data_size", parts.getLast().byteSize());
            out.writeEndObject();
        } else {
            out.writeFieldName("data");
            JsonTensors.write(out, tensor);
        }
        out.writeEndObject();
    }

    /** The largest elements as {@code VALUE:INDEX}: of each row if the model batches, else of the whole tensor. */
    private static Tensor classes(Tensor scores, long wanted, boolean hasRows) {
        if (scores.type() == ElementType.STRING) {
            throw Refusal.expected("numbers to classify", scores);
        }
        double[] values = scores.toDoubleArray();
        int rows = hasRows && scores.rank() > 0 ? (int) scores.size(0) : 1;
        int width = values.length / Math.max(1, rows);
        List<String> best = new ArrayList<>();
        for (int start = 0; start < values.length; start += width) {
            int first = start;
            IntStream.range(first, first + width)
                    .boxed()
                    .sorted(Comparator.comparingDouble(i -> -values[i]))
                    .limit(wanted)
                    .forEach(i -> best.add(number(values[i], scores.type()) + ":" + (i - first)));
        }
        long count = Math.min(wanted, width);
        return hasRows ? Tensor.of(best, rows, count) : Tensor.of(best, count);
    }

    private static String number(double value, ElementType type) {
        if (!type.isFloat()) {
            return Long.toString((long) value);
        }
        return type == ElementType.FLOAT64 ? Double.toString(value) : Float.toString((float) value);
    }

    long bytes() {
        return json.byteSize()
                + binary.stream().mapToLong(MemorySegment::byteSize).sum();
    }
}
