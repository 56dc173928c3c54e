package dev.onward.cli;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.onward.vision.Detection;
import dev.onward.vision.Detector;
import dev.onward.vision.Drawing;
import dev.onward.vision.TaskOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "detect", description = "Prints the objects in images, with their left, top, right and bottom.")
final class DetectCommand extends ImageCommand<Detection> {
    @Mixin
    DetectionOptions detection = new DetectionOptions();

    @Override
    TaskOptions refine(TaskOptions options) {
        return detection.applyTo(options);
    }

    @Override
    Detector load(Path model, TaskOptions options) {
        return Detector.load(model, options);
    }

    @Override
    String describe(Detection result) {
        return DetectionOptions.describe(result);
    }

    @Override
    void write(JsonGenerator out, Detection result) throws IOException {
        DetectionOptions.write(out, result);
    }

    @Override
    Drawing draw(Drawing drawing, List<Detection> results) {
        return drawing.boxes(results);
    }
}
