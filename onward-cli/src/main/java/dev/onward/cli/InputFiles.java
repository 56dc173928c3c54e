package dev.onward.cli;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.npy.Npy;
import dev.onward.formats.npy.Npz;
import dev.onward.formats.onnx.OnnxValues;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Function;

/** Turns {@code [NAME=]FILE} arguments into a model's inputs. Unnamed files fill the inputs that no name has taken. */
final class InputFiles {
    static final String HELP = "Inputs as .npy, .npz, ONNX .pb tensors or images, in the model's order unless named.";

    private final List<Port> ports;
    private final Map<String, Value> values = new LinkedHashMap<>();
    private final List<Function<Port, Value>> unnamed = new ArrayList<>();

    private InputFiles(List<Port> ports) {
        this.ports = ports;
    }

    static Map<String, Value> read(List<Port> ports, List<String> arguments) {
        InputFiles inputs = new InputFiles(ports);
        arguments.forEach(inputs::add);
        List<Port> open = ports.stream()
                .filter(port -> !inputs.values.containsKey(port.name()))
                .toList();
        if (inputs.unnamed.size() > open.size()) {
            throw new OnwardException("expected " + ports.size() + (ports.size() == 1 ? " input " : " inputs ") + ports
                    + ", but found " + (inputs.values.size() + inputs.unnamed.size()));
        }
        for (int i = 0; i < inputs.unnamed.size(); i++) {
            inputs.put(open.get(i), inputs.unnamed.get(i).apply(open.get(i)));
        }
        return inputs.values;
    }

    private void add(String argument) {
        for (Port port : ports) {
            if (argument.startsWith(port.name() + "=")) {
                put(port, value(Path.of(argument.substring(port.name().length() + 1)), port));
                return;
            }
        }
        Path file = Path.of(argument);
        if (argument.contains("=") && !Files.exists(file)) {
            throw noSuchInput(argument.substring(0, argument.indexOf('=')), ports);
        }
        if (!Npz.recognises(start(file))) {
            unnamed.add(port -> value(file, port));
            return;
        }
        SequencedMap<String, Tensor> arrays = Npz.read(file);
        List<Port> named =
                ports.stream().filter(port -> arrays.containsKey(port.name())).toList();
        named.forEach(port -> put(port, pick(arrays, file, port)));
        if (named.isEmpty()) {
            arrays.values().forEach(array -> unnamed.add(_ -> array));
        }
    }

    static OnwardException noSuchInput(String name, List<Port> ports) {
        return new OnwardException("there is no input '" + name + "'; the model takes " + ports);
    }

    private void put(Port port, Value value) {
        ElementType type = port.type();
        // NumPy cannot hold types such as bfloat16, so they come in the type that outputs are saved in.
        Value narrowed = type != null && value instanceof Tensor tensor && tensor.type() == Npy.storedType(type)
                ? tensor.convert(type)
                : value;
        if (values.put(port.name(), narrowed) != null) {
            throw new OnwardException("expected the input '" + port.name() + "' once, but found it twice");
        }
    }

    private static Value value(Path file, Port port) {
        byte[] start = start(file);
        if (Npy.recognises(start)) {
            return Npy.read(file);
        }
        if (Npz.recognises(start)) {
            return pick(Npz.read(file), file, port);
        }
        // Protocol buffers have no magic number.
        if (file.toString().endsWith(".pb")) {
            return OnnxValues.read(file, port);
        }
        Optional<Picture> picture = start.length == 0 ? Optional.empty() : Picture.read(file);
        return ImageInput.of(
                picture.orElseThrow(
                        () -> new OnwardException(file + ": expected .npy, .npz, .pb or an image, but found "
                                + (start.length == 0 ? "an empty file" : "other content"))),
                port);
    }

    private static Value pick(SequencedMap<String, Tensor> arrays, Path file, Port port) {
        if (port.kind() == Port.Kind.SEQUENCE) {
            return new Value.Sequence(List.copyOf(arrays.values()));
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
            return in.readNBytes(8);
        } catch (IOException e) {
            throw ModelFiles.unreadable(file, e);
        }
    }
}
