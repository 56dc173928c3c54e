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

@Command(name = "detect", description = "Prints the objects in images, with their left, top, right and bottom.")
final class DetectCommand extends ObjectsCommand<Detection> {
    @Override
    Detector load(Path model, TaskOptions options) {
        return Detector.load(model, options);
    }

    @Override
    String describe(Detection result) {
        return describeObject(result);
    }

    @Override
    void write(JsonGenerator out, Detection result) throws IOException {
        writeObject(out, result);
    }

    @Override
    Drawing draw(Drawing drawing, List<Detection> results) {
        return drawing.boxes(results);
    }
}
