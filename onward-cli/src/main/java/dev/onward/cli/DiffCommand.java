package dev.onward.cli;

import dev.onward.Device;
import dev.onward.Diff;
import dev.onward.Divergence;
import dev.onward.LayerError;
import dev.onward.LoadOptions;
import dev.onward.Precision;
import dev.onward.Value;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "diff",
        description = "Compares a device or a precision with a reference, and names the first node that parts ways.")
final class DiffCommand extends InputsCommand {
    @Option(names = "--against", paramLabel = "DEVICE", description = "The reference's device. The default is cpu.")
    Device referenceDevice = Device.cpu();

    @Option(
            names = "--against-precision",
            paramLabel = "PRECISION",
            description = "The reference's precision. The default is fp32.")
    Precision referencePrecision = Precision.FP32;

    @Option(
            names = "--relative-l2",
            paramLabel = "ERROR",
            description = "The largest error that counts as rounding. The default suits the precision.")
    @Nullable
    Double tolerance;

    @Option(
            names = "--save",
            paramLabel = "CASE_DIR",
            description = "Save the first node that parts ways as a case for verify. This needs an ONNX model.")
    @Nullable
    Path folder;

    @Option(names = "--json", description = "Print one JSON object.")
    boolean json;

    private Value[] inputs = {};
    private Divergence found = new Divergence(List.of(), Optional.empty(), Optional.empty());

    @Override
    public Integer call() throws IOException {
        LoadOptions tested = loadOptions();
        if (tolerance != null && !(tolerance >= 0 && Double.isFinite(tolerance))) {
            throw wrongCall("expected --relative-l2 of at least 0, but found " + tolerance);
        }
        LoadOptions reference = LoadOptions.on(referenceDevice)
                .withPrecision(referencePrecision)
                .withThreads(threads)
                .withLimits(tested.limits());
        Path file = locate(location);
        try (Diff diff = Diff.load(file, tested, reference)) {
            withInputs(diff.model(), file, named -> {
                inputs = named.values().toArray(Value[]::new);
                found = tolerance == null ? diff.run(inputs) : diff.run(tolerance, inputs);
            });
            if (json) {
                out().println(Json.of(report()));
            } else {
                print();
            }
            if (folder != null && found.first().isPresent()) {
                diff.saveCase(found.first().get(), folder, inputs);
                err().println("Saved the node in " + folder + ".");
            }
        }
        return found.agrees() ? 0 : 1;
    }

    private void print() {
        out().printf("%11s  %s%n", "relative L2", "layer");
        for (LayerError layer : found.layers()) {
            out().printf(
                            Locale.ROOT,
                            "%11.2e %s%s  %s%n",
                            layer.relativeL2(),
                            layer.partsWays() ? "!" : " ",
                            layer.stored(),
                            PlanTable.nodes(layer.node(), layer.fused()));
        }
        out().println();
        found.failure().ifPresent(failure -> out().println("The call on " + device + " failed: " + failure));
        found.first().ifPresent(layer -> {
            out().println("The first to part ways is " + PlanTable.nodes(layer.node(), layer.fused()) + ":");
            out().println("  " + reason(layer));
        });
        if (found.agrees()) {
            out().println("All " + found.layers().size() + " layers and outputs agree.");
        }
    }

    private static String reason(LayerError layer) {
        return !layer.note().isEmpty()
                ? layer.note()
                : "expected a relative L2 error of at most " + Summary.number(layer.tolerance()) + ", but found "
                        + Summary.number(layer.relativeL2());
    }

    private Map<String, Object> report() {
        Map<String, Object> report = new LinkedHashMap<>();
        report.put("agrees", found.agrees());
        found.first().ifPresent(layer -> report.put("first", fields(layer)));
        found.failure().ifPresent(failure -> report.put("failure", failure));
        report.put("layers", found.layers().stream().map(DiffCommand::fields).toList());
        return report;
    }

    private static Map<String, @Nullable Object> fields(LayerError layer) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        fields.put("node", layer.node());
        fields.put("fused", layer.fused());
        fields.put("stored", layer.stored());
        fields.put("relative_l2", Double.isFinite(layer.relativeL2()) ? layer.relativeL2() : null);
        fields.put("tolerance", layer.tolerance());
        fields.put("note", layer.note());
        return fields;
    }
}
