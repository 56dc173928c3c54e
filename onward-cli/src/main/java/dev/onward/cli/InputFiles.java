package dev.onward.cli;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.npy.Npy;
import dev.onward.formats.npy.Npz;
import dev.onward.formats.onnx.OnnxValues;
import dev.onward.source.ModelFiles;
import dev.onward.vision.Image;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.Function;

/** Turns {@code [NAME=]FILE} arguments into a model's inputs. Unnamed files fill the inputs that no name has taken, and a list takes as many as the others leave over. */
final class InputFiles {
    static final String HELP =
            "Inputs as .npy, .npz, ONNX .pb tensors, images or numbers, in the model's order unless named.";
    private static final String NUMBER = "-?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?|true|false";
    private static final int START_BYTES = 64;

    private final List<Port> ports;
    private final ElementType floatType;
    private final boolean fromPyTorch;
    private final Limits limits;
    private final Map<String, Value> values = new LinkedHashMap<>();
    private final List<Function<Port, Value>> unnamed = new ArrayList<>();

    private InputFiles(Model model, Path source) {
        this.fromPyTorch = isZip(source);
        this.limits = model.limits();
        this.ports = model.inputs();
        this.floatType = model.floatType();
    }

    static Map<String, Value> read(Model model, Path source, List<String> arguments) {
        InputFiles inputs = new InputFiles(model, source);
        List<Port> ports = inputs.ports;
        arguments.forEach(inputs::add);
        List<Port> open = new ArrayList<>(ports);
        open.removeIf(port -> inputs.values.containsKey(port.name()));
        open.stream().filter(InputFiles::isOpenList).findFirst().ifPresent(list -> {
            int at = open.indexOf(list);
            long later =
                    open.stream().skip(at + 1L).filter(port -> !port.optional()).count();
            open.addAll(at, Collections.nCopies((int) Math.max(0, inputs.unnamed.size() - at - 1 - later), list));
        });
        if (inputs.unnamed.size() > open.size()) {
            throw new OnwardException("expected " + ports.size() + (ports.size() == 1 ? " input " : " inputs ") + ports
                    + ", but found " + (inputs.values.size() + inputs.unnamed.size()));
        }
        for (int i = 0; i < inputs.unnamed.size(); i++) {
            inputs.put(open.get(i), inputs.unnamed.get(i).apply(open.get(i)));
        }
        return inputs.values;
    }

    /** A list that declares nothing of its items, as in TorchScript, is given one item at a time. */
    static boolean isOpenList(Port port) {
        return port.kind() == Port.Kind.SEQUENCE && port.type() == null;
    }

    private void add(String argument) {
        for (Port port : ports) {
            if (argument.startsWith(port.name() + "=")) {
                put(port, value(argument.substring(port.name().length() + 1), port));
                return;
            }
        }
        Path file = Path.of(argument);
        if (argument.contains("=") && !Files.exists(file)) {
            throw noSuchInput(argument.substring(0, argument.indexOf('=')), ports);
        }
        if ((argument.matches(NUMBER) && !Files.exists(file)) || !isZip(file)) {
            unnamed.add(port -> value(argument, port));
            return;
        }
        SequencedMap<String, Tensor> arrays = Npz.read(file, limits);
        List<Port> named =
                ports.stream().filter(port -> arrays.containsKey(port.name())).toList();
        named.forEach(port -> put(port, pick(arrays, file, port)));
        if (named.isEmpty() && ports.stream().anyMatch(port -> port.kind() == Port.Kind.OTHER && !port.optional())) {
            unnamed.add(port -> pick(arrays, file, port));
        } else if (named.isEmpty()) {
            arrays.values().forEach(array -> unnamed.add(_ -> array));
        }
    }

    static boolean isZip(Path file) {
        return Npz.recognises(start(file));
    }

    static OnwardException noSuchInput(String name, List<Port> ports) {
        return new OnwardException("there is no input '" + name + "'; the model takes " + ports);
    }

    private void put(Port port, Value value) {
        if (isOpenList(port)) {
            List<Value> items = new ArrayList<>(
                    values.getOrDefault(port.name(), Value.list()).tensors());
            items.addAll(value.tensors());
            values.put(port.name(), new Value.Sequence(items));
            return;
        }
        ElementType type = port.type();
        // NumPy cannot hold types such as bfloat16, so they come in the type that outputs are saved in.
        Value narrowed = type != null && value instanceof Tensor tensor && tensor.type() == Npy.storedType(type)
                ? tensor.convert(type)
                : value;
        if (values.put(port.name(), narrowed) != null) {
            throw new OnwardException("expected the input '" + port.name() + "' once, but found it twice");
        }
    }

    private Value value(String argument, Port port) {
        Path file = Path.of(argument);
        ElementType type = port.type();
        if (type == null || !List.of().equals(port.shape()) || Files.exists(file)) {
            return value(file, port);
        }
        if (type == ElementType.STRING) {
            return Value.of(argument);
        }
        if (type == ElementType.BOOL ? argument.matches("true|false") : argument.matches("-?\\d{1,18}")) {
            return type == ElementType.BOOL
                    ? Value.of(argument.equals("true"))
                    : Value.of(Long.parseLong(argument)).convert(type);
        }
        if (type.isFloat() && argument.matches(NUMBER) && !argument.matches("true|false")) {
            return Value.of(Double.parseDouble(argument)).convert(type);
        }
        throw new OnwardException(
                "the input '" + port.name() + "': expected a file or a value of " + type + ", but found " + argument);
    }

    private Value value(Path file, Port port) {
        byte[] start = start(file);
        if (Npy.recognises(start)) {
            return Npy.read(file, limits);
        }
        if (Npz.recognises(start)) {
            return pick(Npz.read(file, limits), file, port);
        }
        // Protocol buffers have no magic number.
        if (file.toString().endsWith(".pb")) {
            return fromPyTorch ? OnnxValues.readTensor(file, limits) : OnnxValues.read(file, port, limits);
        }
        if (!Image.recognises(start)) {
            throw new OnwardException(file + ": expected .npy, .npz, .pb or an image, but found "
                    + (start.length == 0 ? "an empty file" : "other content"));
        }
        return ImageInput.of(Image.read(file, Device.cpu(), limits), port.type() != null ? port : usualImage(port));
    }

    /** Where a file declares nothing, an image is as torchvision has it: channels first, and in a batch unless in a list. */
    private Port usualImage(Port port) {
        return isOpenList(port)
                ? Port.tensor(port.name(), floatType, 3, -1, -1)
                : Port.tensor(port.name(), floatType, 1, 3, -1, -1);
    }

    private static Value pick(SequencedMap<String, Tensor> arrays, Path file, Port port) {
        if (port.kind() == Port.Kind.SEQUENCE) {
            return new Value.Sequence(List.copyOf(arrays.values()));
        }
        if (port.kind() == Port.Kind.OTHER) {
            return new Value.Dictionary(new LinkedHashMap<>(arrays));
        }
        Tensor array = arrays.size() == 1 ? arrays.firstEntry().getValue() : arrays.get(port.name());
        if (array == null) {
            throw new OnwardException(
                    file + ": expected one array, or one named '" + port.name() + "', but found " + arrays.keySet());
        }
        return array;
    }

    private static byte[] start(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            return in.readNBytes(START_BYTES);
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        }
    }
}
