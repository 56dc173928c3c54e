package dev.onward.cli;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.onward.vision.Classification;
import dev.onward.vision.Classifier;
import dev.onward.vision.Drawing;
import dev.onward.vision.TaskOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "classify", description = "Prints the likeliest classes of images.")
final class ClassifyCommand extends ImageCommand<Classification> {
    @Option(names = "--top", paramLabel = "N", description = "How many classes. The default is 5.")
    @Nullable
    Integer top;

    @Override
    TaskOptions refine(TaskOptions options) {
        return top == null ? options : options.withMost(top);
    }

    @Override
    Classifier load(Path model, TaskOptions options) {
        return Classifier.load(model, options);
    }

    @Override
    String describe(Classification result) {
        return String.format(Locale.ROOT, "%.3f  %s", result.score(), result.label());
    }

    @Override
    void write(JsonGenerator out, Classification result) throws IOException {
        writeClass(out, result.label(), result.index(), result.score());
    }

    @Override
    Drawing draw(Drawing drawing, List<Classification> results) {
        return drawing.classes(results);
    }
}
