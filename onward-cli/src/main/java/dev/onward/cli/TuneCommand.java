package dev.onward.cli;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Value;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import picocli.CommandLine.Command;

@Command(
        name = "tune",
        description = "Finds the fastest GPU kernels for a model and its input shapes, and saves them in the cache.")
final class TuneCommand extends InputsCommand {
    @Override
    public Integer call() {
        LoadOptions options = loadOptions();
        Path file = locate(location);
        Map<String, Value> inputs = new LinkedHashMap<>();
        try (Model model = Model.load(file, options)) {
            withInputs(model, file, named -> {
                model.run(named.values().toArray(Value[]::new));
                inputs.putAll(named);
            });
        }
        if (device.kind() != Device.Kind.CUDA) {
            out().println("There is nothing to tune on " + device + ". Pass --device cuda to tune for a GPU.");
            return 0;
        }
        long start = System.nanoTime();
        Model.tune(file, options, inputs.values().toArray(Value[]::new));
        out().printf(
                        "Tuned in %d s. Later loads on this kind of GPU use the result.%n",
                        Math.round(Timings.millisSince(start) / 1000));
        return 0;
    }
}
