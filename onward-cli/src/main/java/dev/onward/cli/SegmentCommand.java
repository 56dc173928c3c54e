package dev.onward.cli;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.onward.vision.Drawing;
import dev.onward.vision.Mask;
import dev.onward.vision.Segment;
import dev.onward.vision.Segmenter;
import dev.onward.vision.TaskOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;

@Command(name = "segment", description = "Finds the pixels of each object or each class in images.")
final class SegmentCommand extends ObjectsCommand<Segment> {
    @Override
    Segmenter load(Path model, TaskOptions options) {
        return Segmenter.load(model, options);
    }

    @Override
    String describe(Segment result) {
        return describeObject(result.detection()) + "  " + result.mask().area() + " pixels";
    }

    @Override
    void write(JsonGenerator out, Segment result) throws IOException {
        writeObject(out, result.detection());
        Mask mask = result.mask();
        out.writeNumberField("area", mask.area());
        out.writeObjectFieldStart("mask");
        out.writeFieldName("size");
        out.writeArray(new int[] {mask.height(), mask.width()}, 0, 2);
        int[] runs = mask.runs();
        out.writeFieldName("counts");
        out.writeArray(runs, 0, runs.length);
        out.writeEndObject();
    }

    @Override
    Drawing draw(Drawing drawing, List<Segment> results) {
        return drawing.segments(results);
    }
}
