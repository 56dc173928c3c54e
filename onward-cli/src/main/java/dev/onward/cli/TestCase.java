package dev.onward.cli;

import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Outputs;
import dev.onward.Port;
import dev.onward.Session;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.onnx.OnnxValues;
import dev.onward.source.ModelFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** A folder in ONNX's test layout: a model, data sets of inputs and expected outputs, and perhaps a tolerance. */
record TestCase(Path folder) {
    private static final String MODEL = "model\\..+";
    private static final String DATA_SET = "test_data_set.*";
    private static final int DEEPEST = 4;

    /** The cases in or below a folder. A folder that has none is returned itself, to fail when it is run. */
    static List<TestCase> under(Path folder) {
        List<TestCase> cases = new ArrayList<>();
        collect(folder, 0, cases);
        return cases.isEmpty() ? List.of(new TestCase(folder)) : cases;
    }

    private static void collect(Path folder, int depth, List<TestCase> cases) {
        if (!Files.isDirectory(folder) || depth > DEEPEST) {
            return;
        }
        if (!Files.isReadable(folder)
                || !entries(folder, MODEL + "|" + DATA_SET).isEmpty()) {
            cases.add(new TestCase(folder));
            return;
        }
        entries(folder, "[^.].*").stream().sorted().forEach(child -> collect(child, depth + 1, cases));
    }

    /** Shorter names first, which puts 2 before 10, and a model before its external data. */
    private static List<Path> entries(Path folder, String pattern) {
        try (Stream<Path> all = Files.list(folder)) {
            return all.filter(entry -> entry.getFileName().toString().matches(pattern))
                    .sorted(Comparator.comparingInt(
                                    (Path entry) -> entry.toString().length())
                            .thenComparing(Comparator.naturalOrder()))
                    .toList();
        } catch (IOException e) {
            throw ModelFiles.unreadable(folder, e);
        }
    }

    Tolerance tolerance() {
        Path file = folder.resolve("data.json");
        return Files.exists(file) ? Tolerance.read(file) : Tolerance.SUITE;
    }

    /** Runs every data set on one loaded model. Returns the largest relative L2 error, or throws the first difference. */
    double verify(LoadOptions options, Tolerance tolerance) {
        if (!Files.isDirectory(folder)) {
            throw new OnwardException("expected a folder, but found " + (Files.exists(folder) ? "a file" : "nothing"));
        }
        List<Path> models = entries(folder, MODEL);
        List<Path> dataSets = entries(folder, DATA_SET);
        if (models.isEmpty() || dataSets.isEmpty()) {
            throw new OnwardException(
                    "expected model.* and test_data_set_N/, but found no " + (models.isEmpty() ? "model" : "data set"));
        }
        Comparison comparison = new Comparison(tolerance);
        try (Model model = Model.load(models.getFirst(), options);
                Session session = model.newSession()) {
            boolean flattened = InputFiles.isZip(models.getFirst());
            for (Path dataSet : dataSets) {
                try {
                    if (flattened) {
                        verifyFlattened(
                                session.run(InputFiles.read(model, models.getFirst(), files(dataSet, "input"))),
                                dataSet,
                                comparison);
                    } else {
                        verify(model, dataSet, comparison);
                    }
                } catch (OnwardException e) {
                    throw dataSets.size() == 1
                            ? e
                            : new OnwardException(dataSet.getFileName() + ": " + e.getMessage(), e);
                }
            }
        }
        return comparison.largestError();
    }

    private static List<String> files(Path dataSet, String role) {
        return entries(dataSet, role + "_\\d{1,9}\\..*").stream()
                .sorted(Comparator.comparingInt(file ->
                        Integer.parseInt(String.valueOf(file.getFileName()).replaceAll("^\\D+|\\..*", ""))))
                .map(Path::toString)
                .toList();
    }

    /** PyTorch's values nest in ways that ONNX's files cannot, so their cases hold the tensors depth first. */
    private static void verifyFlattened(Outputs outputs, Path dataSet, Comparison comparison) {
        List<Tensor> found = new Value.Sequence(outputs.values()).tensors();
        List<String> expected = files(dataSet, "output");
        if (expected.size() != found.size()) {
            throw new OnwardException("expected " + expected.size() + " output tensors, but found " + found.size());
        }
        for (int i = 0; i < found.size(); i++) {
            comparison.check("the output tensor " + i, OnnxValues.readTensor(Path.of(expected.get(i))), found.get(i));
        }
    }

    private static void verify(Model model, Path dataSet, Comparison comparison) {
        Outputs outputs = model.run(values(dataSet, "input", model.inputs()).toArray(Value[]::new));
        List<Value> expected = values(dataSet, "output", model.outputs());
        for (int i = 0; i < expected.size(); i++) {
            comparison.check("the output '" + outputs.names().get(i) + "'", expected.get(i), outputs.get(i));
        }
    }

    private static List<Value> values(Path dataSet, String role, List<Port> ports) {
        int count = entries(dataSet, role + "_.*\\.pb").size();
        if (count != ports.size()) {
            throw new OnwardException(
                    "expected " + ports.size() + " " + role + " files for " + ports + ", but found " + count);
        }
        List<Value> values = new ArrayList<>();
        for (Port port : ports) {
            values.add(OnnxValues.read(dataSet.resolve(role + "_" + values.size() + ".pb"), port));
        }
        return values;
    }
}
