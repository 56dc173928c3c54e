package dev.onward.server;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import dev.onward.Tensor;
import java.io.CharConversionException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Reads the body of an inference request: JSON, and after it the inputs that are binary, in order. */
final class QueryReader {
    private static final int MOST_AXES = 64;
    /** About what Java needs for a string, besides its letters. */
    private static final int STRING_BYTES = 48;

    private final byte[] body;
    private final MemorySegment rest;
    private final int jsonBytes;
    private final LongConsumer reserve;
    private final Map<String, Tensor> inputs = new LinkedHashMap<>();
    private long binaryAt;
    private @Nullable String id;
    private List<Query.Wanted> outputs = List.of();
    private boolean binary;
    private @Nullable Duration timeout;

    private QueryReader(byte[] body, int jsonBytes, MemorySegment rest, LongConsumer reserve) {
        this.body = body;
        this.rest = rest;
        this.jsonBytes = jsonBytes;
        this.reserve = reserve;
    }

    /**
     * Reads the JSON at the start of an array. Binary inputs stay where they are, in the rest of the body.
     *
     * @param reserve is told of memory before it is taken, and may refuse
     */
    static Query read(byte[] body, int jsonBytes, MemorySegment rest, LongConsumer reserve) throws IOException {
        try {
            return new QueryReader(body, jsonBytes, rest, reserve).query();
        } catch (JsonProcessingException | CharConversionException e) {
            String reason = e instanceof JsonProcessingException json ? json.getOriginalMessage() : e.getMessage();
            throw Refusal.bad("the request is not valid JSON: " + reason);
        }
    }

    private Query query() throws IOException {
        try (JsonParser in = parser()) {
            in.nextToken();
            Json.fields(in, "the request", field -> {
                switch (field) {
                    case "id" -> id = Json.text(in, "the id");
                    case "parameters" -> Json.fields(in, field, name -> parameter(in, name));
                    case "inputs" -> Json.list(in, field, _ -> new Input().read(in));
                    case "outputs" -> outputs = Json.list(in, field, _ -> new Output().read(in));
                    default -> {}
                }
            });
            Json.require(in, in.nextToken() == null, "the end of the JSON");
        }
        if (binaryAt != rest.byteSize()) {
            throw Refusal.expected(binaryAt + " bytes after the JSON", rest.byteSize());
        }
        return new Query(id, inputs, outputs, binary, timeout);
    }

    private JsonParser parser() throws IOException {
        return Json.FACTORY.createParser(body, 0, jsonBytes);
    }

    /** Other parameters are the client's own business, or hints such as a priority. */
    private void parameter(JsonParser in, String name) throws IOException {
        switch (name) {
            case "binary_data_output" -> binary = Json.flag(in, name);
            case "timeout" -> {
                long micros = Json.count(in, "the timeout in microseconds");
                timeout = micros == 0 ? null : Duration.of(micros, ChronoUnit.MICROS);
            }
            case "sequence_id" -> {
                if (!in.getText().matches("0?")) {
                    throw Refusal.bad("sequences are not supported: the server keeps no state between requests");
                }
            }
            default -> {}
        }
    }

    private static void refuseSharedMemory(String parameter) {
        if (parameter.startsWith("shared_memory_")) {
            throw Refusal.bad("shared memory is not supported; send the tensors in the body");
        }
    }

    private static <T> T required(@Nullable T value, String what) {
        if (value == null) {
            throw Refusal.expected(what, "none");
        }
        return value;
    }

    private final class Input {
        private @Nullable String name;
        private @Nullable Datatype datatype;
        private long @Nullable [] shape;
        private @Nullable Tensor tensor;
        private long dataAt = -1;
        private long binaryBytes = -1;

        Tensor read(JsonParser in) throws IOException {
            Tensor result;
            try {
                Json.fields(in, "an input", field -> field(in, field));
                if ((dataAt < 0) == (binaryBytes < 0)) {
                    throw Refusal.expected("either data or binary_data_size", dataAt < 0 ? "neither" : "both");
                }
                result = tensor != null ? tensor : dataAt >= 0 ? earlierData() : binaryData();
            } catch (Refusal e) {
                throw name == null ? e : new Refusal(e.status(), "the input '" + name + "': " + e.getMessage());
            }
            if (inputs.put(required(name, "a name for each input"), result) != null) {
                throw Refusal.bad("the input '" + name + "' is given twice");
            }
            return result;
        }

        private void field(JsonParser in, String field) throws IOException {
            switch (field) {
                case "name" -> name = Json.text(in, "the name");
                case "datatype" -> datatype = Datatype.parse(Json.text(in, "the datatype"));
                case "shape" ->
                    shape = Json.list(in, "the shape", _ -> Json.count(in, "a size")).stream()
                            .mapToLong(Long::longValue)
                            .toArray();
                case "parameters" ->
                    Json.fields(in, field, parameter -> {
                        refuseSharedMemory(parameter);
                        binaryBytes = parameter.equals("binary_data_size") ? Json.count(in, parameter) : binaryBytes;
                    });
                case "data" -> {
                    dataAt = in.currentTokenLocation().getByteOffset();
                    Json.require(in, dataAt >= 0, "JSON in UTF-8");
                    tensor = datatype == null || shape == null ? null : data(in);
                }
                default -> {}
            }
        }

        /** Goes back to data that came before its shape or type. */
        private Tensor earlierData() throws IOException {
            try (JsonParser in = Json.FACTORY.createParser(body, (int) dataAt, jsonBytes - (int) dataAt)) {
                in.nextToken();
                return data(in);
            }
        }

        private Tensor data(JsonParser in) throws IOException {
            Datatype type = required(datatype, "a datatype");
            int count = count(jsonBytes);
            long bytes = (long) count * JsonTensors.parsedType(type).bytes();
            if (bytes > Integer.MAX_VALUE) {
                throw Refusal.expected("at most 2 GiB of elements in JSON", bytes + " bytes");
            }
            reserve.accept(type == Datatype.BYTES ? (long) count * STRING_BYTES : bytes);
            return JsonTensors.read(in, type, required(shape, "a shape"), count);
        }

        private Tensor binaryData() {
            Datatype type = required(datatype, "a datatype");
            if (binaryBytes > rest.byteSize() - binaryAt) {
                throw Refusal.expected(binaryBytes + " bytes of binary data", rest.byteSize() - binaryAt);
            }
            MemorySegment data = rest.asSlice(binaryAt, binaryBytes);
            binaryAt += binaryBytes;
            int count = count(jsonBytes + rest.byteSize());
            reserve.accept(type == Datatype.BYTES ? (long) count * STRING_BYTES : 0);
            return BinaryTensors.read(data, type, required(shape, "a shape"), count);
        }

        /** Each element takes a byte at least, so a shape alone cannot make the server allocate. */
        private int count(long availableBytes) {
            long[] sizes = required(shape, "a shape");
            if (sizes.length > MOST_AXES) {
                throw Refusal.expected("at most " + MOST_AXES + " axes", sizes.length);
            }
            double count = 1;
            for (long size : sizes) {
                count = Math.min(count * size, Long.MAX_VALUE);
            }
            if (count > availableBytes) {
                throw Refusal.expected("data for the shape " + Arrays.toString(sizes), "too little");
            }
            return (int) count;
        }
    }

    private static final class Output {
        private @Nullable String name;
        private @Nullable Boolean binary;
        private long classes;

        Query.Wanted read(JsonParser in) throws IOException {
            Json.fields(in, "an output", field -> {
                switch (field) {
                    case "name" -> name = Json.text(in, "an output's name");
                    case "parameters" -> Json.fields(in, field, parameter -> parameter(in, parameter));
                    default -> {}
                }
            });
            return new Query.Wanted(required(name, "a name for each output"), binary, classes);
        }

        private void parameter(JsonParser in, String parameter) throws IOException {
            switch (parameter) {
                case "binary_data" -> binary = Json.flag(in, parameter);
                case "classification" -> classes = Json.count(in, parameter);
                default -> refuseSharedMemory(parameter);
            }
        }
    }
}
