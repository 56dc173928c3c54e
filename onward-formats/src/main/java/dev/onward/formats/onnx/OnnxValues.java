package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.files.Message;
import dev.onward.ir.Elements;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** Reads the {@code .pb} files in which ONNX stores inputs and outputs. */
public final class OnnxValues {
    private static final int TENSORS = 3;
    private static final int SPARSE_TENSORS = 4;
    private static final int SEQUENCES = 5;
    private static final int MAPS = 6;
    private static final int OPTIONALS = 7;

    private static final int KEY_TYPE = 2;
    private static final int INTEGER_KEYS = 3;
    private static final int STRING_KEYS = 4;
    private static final int VALUES = 5;

    private final TensorReader tensors;

    private OnnxValues(MappedFiles files) {
        this.tensors = new TensorReader(files);
    }

    /** Reads a {@code TensorProto}. */
    public static Tensor readTensor(Path file) {
        return readTensor(file, Limits.DEFAULT);
    }

    public static Tensor readTensor(Path file, Limits limits) {
        return parse(file, limits, OnnxValues::tensor);
    }

    /** Reads a value for a port, whose declaration tells which message the file holds; the file itself does not. */
    public static Value read(Path file, Port port) {
        return read(file, port, Limits.DEFAULT);
    }

    public static Value read(Path file, Port port, Limits limits) {
        return parse(file, limits, (reader, message) -> {
            if (port.optional()) {
                return reader.optional(message);
            }
            return switch (port.kind()) {
                case TENSOR -> reader.tensor(message);
                case SEQUENCE -> reader.sequence(message);
                case OTHER -> isMap(message) ? reader.map(message) : reader.sequence(message);
            };
        });
    }

    private static <T> T parse(Path file, Limits limits, BiFunction<OnnxValues, Message, T> reader) {
        return Mappings.read(mappings -> {
            MappedFiles files = new MappedFiles(file, mappings, limits);
            return files.parse(message -> reader.apply(new OnnxValues(files), message));
        });
    }

    /** A copy, since the file is closed again. */
    private Tensor tensor(Message message) {
        Tensor mapped = tensors.dense(message);
        return mapped.type() == ElementType.STRING
                ? mapped
                : Tensor.wrap(
                        mapped.type(),
                        Elements.allocate(mapped.type(), mapped.count()).copyFrom(mapped.data()),
                        mapped.shape());
    }

    /** {@code SequenceProto} and {@code OptionalProto} number their fields alike. */
    private List<Value> items(Message container) {
        List<Value> items = new ArrayList<>();
        container.messages(TENSORS).forEach(item -> items.add(tensor(item)));
        container.messages(SPARSE_TENSORS).forEach(item -> items.add(tensors.sparse(item)));
        container.messages(SEQUENCES).forEach(item -> items.add(sequence(item)));
        container.messages(MAPS).forEach(item -> items.add(map(item)));
        container.messages(OPTIONALS).forEach(item -> items.add(optional(item)));
        return items;
    }

    private Value sequence(Message sequence) {
        return new Value.Sequence(items(sequence));
    }

    private Value optional(Message optional) {
        List<Value> items = items(optional);
        return items.isEmpty() ? new Value.None() : items.getLast();
    }

    /** A sequence has items in one field only, and the codes for its kinds of item end at 5. */
    private static boolean isMap(Message message) {
        return message.integer(KEY_TYPE) > 5
                || (message.has(VALUES) && (message.has(INTEGER_KEYS) || message.has(STRING_KEYS)));
    }

    private Value map(Message map) {
        List<Object> keys = new ArrayList<>(map.strings(STRING_KEYS));
        Arrays.stream(map.integers(INTEGER_KEYS)).forEach(keys::add);
        List<Value> values = items(map.message(VALUES));
        if (keys.size() != values.size()) {
            throw new OnwardException(
                    "expected a value for each of " + keys.size() + " keys, but found " + values.size());
        }
        Map<Object, Value> entries = new LinkedHashMap<>();
        for (int i = 0; i < keys.size(); i++) {
            entries.put(keys.get(i), values.get(i));
        }
        return new Value.Dictionary(entries);
    }
}
