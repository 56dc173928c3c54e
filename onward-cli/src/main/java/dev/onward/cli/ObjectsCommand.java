package dev.onward.cli;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.onward.vision.Box;
import dev.onward.vision.Detection;
import dev.onward.vision.OutputLayout;
import dev.onward.vision.TaskOptions;
import java.io.IOException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options and the output that detect and segment share. */
abstract class ObjectsCommand<T> extends ImageCommand<T> {
    @Option(
            names = "--layout",
            description = "How the outputs hold the boxes, if their shapes do not tell: ${COMPLETION-CANDIDATES}.")
    @Nullable
    OutputLayout layout;

    @Option(
            names = "--score",
            paramLabel = "X",
            description = "Keep scores above this. The default is 0.25 for YOLO, else 0.5.")
    @Nullable
    Double score;

    @Option(
            names = "--overlap",
            paramLabel = "X",
            description = "The IoU above which YOLO's boxes are suppressed. The default is 0.45.")
    @Nullable
    Double overlap;

    @Option(names = "--top", paramLabel = "N", description = "The most objects for an image. The default is 300.")
    @Nullable
    Integer top;

    @Override
    final TaskOptions refine(TaskOptions base) {
        TaskOptions options = layout == null ? base : base.withLayout(layout);
        options = score == null ? options : options.withScore(score);
        options = overlap == null ? options : options.withOverlap(overlap);
        return top == null ? options : options.withMost(top);
    }

    static String describeObject(Detection found) {
        Box box = found.box();
        return String.format(
                Locale.ROOT,
                "%.3f  %s  [%.0f, %.0f, %.0f, %.0f]",
                found.score(),
                found.label(),
                box.left(),
                box.top(),
                box.right(),
                box.bottom());
    }

    static void writeObject(JsonGenerator out, Detection found) throws IOException {
        writeClass(out, found.label(), found.index(), found.score());
        Box box = found.box();
        out.writeArrayFieldStart("box");
        for (float side : new float[] {box.left(), box.top(), box.right(), box.bottom()}) {
            out.writeNumber(side);
        }
        out.writeEndArray();
    }
}
