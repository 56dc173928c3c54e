package dev.onward.cli;

import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.npy.Npz;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "run", description = "Runs a model once, and prints a summary of its outputs or saves them.")
final class RunCommand extends Subcommand {
    @Parameters(index = "0", paramLabel = "MODEL", description = MODEL_HELP)
    String location = "";

    @Parameters(index = "1..*", paramLabel = "[NAME=]FILE", description = InputFiles.HELP)
    List<String> inputs = new ArrayList<>();

    @Option(
            names = {"-o", "--output"},
            paramLabel = "OUT.npz",
            description = "Save the outputs in order, nested ones flattened depth first.")
    @Nullable
    Path output;

    @Override
    public Integer call() {
        LoadOptions options = loadOptions();
        Outputs outputs;
        Path file = locate(location);
        try (Model model = Model.load(file, options)) {
            outputs = model.run(InputFiles.read(model, file, inputs));
        }
        Map<String, Tensor> arrays = outputs.flattened();
        for (int i = 0; i < outputs.size(); i++) {
            String name = outputs.names().get(i);
            if (output == null && outputs.get(i).tensors().isEmpty()) {
                out().println(name + ": " + (outputs.get(i) instanceof Value.None ? "none" : "empty"));
            }
        }
        if (output == null) {
            arrays.forEach((name, tensor) -> out().println(name + ": " + Summary.of(tensor)));
        } else {
            Npz.write(output, arrays);
        }
        return 0;
    }
}
