package dev.onward.tests.fuzz;

import static dev.onward.tests.OnnxProtos.graph;
import static dev.onward.tests.OnnxProtos.input;
import static dev.onward.tests.OnnxProtos.node;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Port;
import dev.onward.Session;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.npy.Npy;
import dev.onward.formats.npy.Npz;
import dev.onward.formats.onnx.OnnxValues;
import dev.onward.tests.OnnxProtos;
import dev.onward.tests.Proto;
import dev.onward.vision.Classifier;
import dev.onward.vision.Image;
import dev.onward.vision.Labels;
import dev.onward.vision.PixelFormat;
import dev.onward.vision.TaskOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** What is done with the files of one input. Each may end in an {@code OnwardException}, and in nothing else. */
final class Trials {
    static final Limits LIMITS = Limits.DEFAULT
            .withTensorBytes(1 << 18)
            .withMemoryBytes(64 << 20)
            .withUnpackedBytes(4 << 20)
            .withNodes(5000)
            .withImagePixels(1 << 18)
            .withTimeout(Duration.ofSeconds(1));

    private static final LoadOptions INTERPRETER = on(Device.interpreter());

    /** The interpreter checks every access. The CPU's kernels are slow to generate, so only some models go there too. */
    private static final int ONE_ON_THE_CPU_IN = 8;

    private Trials() {}

    private static LoadOptions on(Device device) {
        return LoadOptions.on(device).withThreads(1).withLimits(LIMITS);
    }

    /** Loads the first file, and runs it on those named as inputs. */
    static void model(List<Path> files) throws IOException {
        run(files, INTERPRETER);
        if (Arrays.hashCode(Files.readAllBytes(files.getFirst())) % ONE_ON_THE_CPU_IN == 0) {
            run(files, on(Device.cpu()));
        }
    }

    private static void run(List<Path> files, LoadOptions options) {
        try (Model model = Model.load(files.getFirst(), options);
                Session session = model.newSession()) {
            boolean declared = files.getFirst().toString().endsWith(".onnx");
            List<Value> inputs = new ArrayList<>();
            for (Path file : files) {
                if (file.getFileName().toString().startsWith("input")
                        && inputs.size() < model.inputs().size()) {
                    inputs.add(value(file, model.inputs().get(inputs.size()), declared));
                }
            }
            session.run(inputs.toArray(Value[]::new));
        }
    }

    private static Value value(Path file, Port port, boolean declared) {
        if (declared) {
            return OnnxValues.read(file, port, LIMITS);
        }
        Tensor tensor = OnnxValues.readTensor(file, LIMITS);
        return port.kind() == Port.Kind.SEQUENCE ? Value.list(tensor, tensor) : tensor;
    }

    static void arrays(List<Path> files) throws IOException {
        if (Npz.recognises(Files.readAllBytes(files.getFirst()))) {
            Npz.read(files.getFirst(), LIMITS);
        } else {
            Npy.read(files.getFirst(), LIMITS);
        }
    }

    static void image(List<Path> files) {
        Image.read(files.getFirst(), Device.cpu(), LIMITS).close();
    }

    /** Classifies with a model that has the files beside it, and also as its metadata. */
    static void card(List<Path> files) throws IOException {
        Proto model = OnnxProtos.model(
                21,
                graph(
                        List.of(input("x", ElementType.FLOAT32, 1, 3, "height", "width")),
                        "y",
                        node("GlobalAveragePool", "x", "means"),
                        node("Flatten", "means", "y")));
        TaskOptions options = TaskOptions.on(INTERPRETER);
        for (Path file : files) {
            model.add(14, new Proto().add(1, file.getFileName().toString()).add(2, Files.readAllBytes(file)));
            options = file.endsWith("labels.txt") ? options.withLabels(Labels.read(file)) : options;
        }
        try (Classifier classifier =
                Classifier.load(model.writeTo(files.getFirst().resolveSibling("model.onnx")), options)) {
            classifier.run(Image.of(Tensor.of(ElementType.UINT8, new byte[5 * 7 * 3], 5, 7, 3), PixelFormat.RGB));
        }
    }
}
