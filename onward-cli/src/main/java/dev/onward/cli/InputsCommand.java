package dev.onward.cli;

import dev.onward.ElementType;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Value;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A command that runs a model, on random inputs where no file is given. */
abstract class InputsCommand extends Subcommand {
    @Parameters(index = "0", paramLabel = "MODEL", description = MODEL_HELP)
    String location = "";

    @Parameters(index = "1..*", paramLabel = "[NAME=]FILE", description = InputFiles.HELP)
    List<String> files = new ArrayList<>();

    @Option(names = "--shape", paramLabel = "NAME=1x3x640x640", description = "The shape of a random input.")
    List<NamedShape> shapes = new ArrayList<>();

    /** Uses inputs by name. TorchScript declares no types, so a model that refuses floats gets token numbers next. */
    final void withInputs(Model model, Path file, Consumer<Map<String, Value>> use) {
        Map<String, Value> given = InputFiles.read(model, file, files);
        try {
            use.accept(RandomInputs.complete(model.inputs(), given, shapes, model.floatType()));
        } catch (OnwardException refusal) {
            if (model.inputs().stream().allMatch(port -> port.type() != null || given.containsKey(port.name()))) {
                throw refusal;
            }
            try {
                use.accept(RandomInputs.complete(model.inputs(), given, shapes, ElementType.INT64));
            } catch (OnwardException _) {
                throw refusal;
            }
        }
    }
}
