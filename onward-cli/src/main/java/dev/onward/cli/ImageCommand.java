package dev.onward.cli;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.onward.Device;
import dev.onward.formats.hub.Hub;
import dev.onward.vision.Drawing;
import dev.onward.vision.Image;
import dev.onward.vision.Outcome;
import dev.onward.vision.Task;
import dev.onward.vision.TaskOptions;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** What classify, detect and segment share: finding the images, and printing and drawing the results. */
abstract class ImageCommand<T> extends Subcommand {
    /** Enough to fill a GPU, and little enough to compile quickly. */
    private static final int GPU_BATCH = 8;

    private static final double LONGEST_WARMING_SECONDS = 10;
    private static final JsonFactory JSON = new JsonFactory();

    @Parameters(index = "0", paramLabel = "MODEL", description = MODEL_HELP)
    String location = "";

    @Parameters(index = "1..*", arity = "1..*", paramLabel = "IMAGE", description = "Image files, or folders of them.")
    List<Path> paths = new ArrayList<>();

    @Option(names = "--json", description = "Print a line of JSON for each image.")
    boolean json;

    @Option(
            names = "--draw",
            paramLabel = "PATH",
            description = "Draw the results: to a .png or .jpg for one image, or into a folder.")
    @Nullable
    Path draw;

    @Option(
            names = "--batch",
            paramLabel = "N",
            description = "Images to run at once. The default is 1, or up to 8 on a GPU.")
    @Nullable
    Integer batch;

    @Option(
            names = "--time",
            paramLabel = "S",
            description =
                    "Instead, time the first image for S seconds once warm, from decoded pixels in host memory to results.")
    @Nullable
    Double time;

    @Mixin
    PreparationOptions preparation = new PreparationOptions();

    private boolean failed;

    /** Adds the command's own options. */
    abstract TaskOptions refine(TaskOptions options);

    abstract Task<List<T>> load(Path model, TaskOptions options);

    abstract String describe(T result);

    abstract void write(JsonGenerator out, T result) throws IOException;

    abstract Drawing draw(Drawing drawing, List<T> results);

    @Override
    public Integer call() {
        ImageFiles files = new ImageFiles(paths, draw, this::wrongCall);
        TaskOptions options;
        try {
            int count = batch != null
                    ? batch
                    : device.kind() == Device.Kind.CUDA
                            ? Math.min(GPU_BATCH, files.all().size())
                            : 1;
            options = refine(preparation.applyTo(TaskOptions.on(loadOptions()).withBatch(count)));
        } catch (IllegalArgumentException e) {
            throw wrongCall(String.valueOf(e.getMessage()));
        }
        if (time != null && !(time > 0 && Double.isFinite(time) && draw == null)) {
            throw wrongCall("expected --time above 0, and no --draw with it");
        }
        try (Task<List<T>> task = load(locateWithConfiguration(location), options)) {
            if (time != null) {
                time(task, files.all().getFirst(), time);
                return 0;
            }
            try (ImageProgress progress = new ImageProgress(files.all().size(), err())) {
                task.runAll(files.all(), outcome -> progress.step(() -> report(outcome, files)));
            }
        }
        return failed ? 1 : 0;
    }

    private void time(Task<List<T>> task, Path file, double seconds) {
        Image image = Image.read(file, Device.cpu(), loadOptions().limits());
        int results = task.run(image).size();
        Timings.warm(() -> task.run(image), LONGEST_WARMING_SECONDS);
        double median = Timings.of(() -> task.run(image), seconds).millis(0.5);
        if (json) {
            printJson(file, out -> {
                out.writeNumberField("results", results);
                out.writeNumberField("median_ms", median);
            });
        } else {
            out().println(String.format(Locale.ROOT, "%s: %d results in a median of %.3f ms", file, results, median));
        }
    }

    private Path locateWithConfiguration(String model) {
        Path file = locate(model);
        if (Hub.isLocation(model)) {
            Hub.fromEnvironment().fetchConfiguration(model);
        }
        return file;
    }

    private void report(Outcome<List<T>> outcome, ImageFiles files) {
        switch (outcome) {
            case Outcome.Done<List<T>> done -> {
                if (json) {
                    printJson(done.file(), out -> writeResults(out, done));
                } else {
                    out().println(done.file() + (done.result().isEmpty() ? ": nothing found" : ":"));
                    done.result().forEach(result -> out().println("  " + describe(result)));
                }
                files.save(done.file(), () -> draw(Drawing.on(done.image()), done.result()));
            }
            case Outcome.Failed<List<T>> failure -> {
                failed = true;
                err().println("onward: " + failure.error().getMessage());
                if (json) {
                    printJson(
                            failure.file(),
                            out -> out.writeStringField("error", failure.error().getMessage()));
                }
            }
        }
    }

    private void writeResults(JsonGenerator out, Outcome.Done<List<T>> done) throws IOException {
        out.writeNumberField("width", done.image().width());
        out.writeNumberField("height", done.image().height());
        out.writeArrayFieldStart("results");
        for (T result : done.result()) {
            out.writeStartObject();
            write(out, result);
            out.writeEndObject();
        }
        out.writeEndArray();
    }

    private interface Fields {
        void write(JsonGenerator out) throws IOException;
    }

    private void printJson(Path file, Fields fields) {
        StringWriter line = new StringWriter();
        try (JsonGenerator out = JSON.createGenerator(line)) {
            out.writeStartObject();
            out.writeStringField("file", file.toString());
            fields.write(out);
            out.writeEndObject();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        out().println(line);
    }

    static void writeClass(JsonGenerator out, String label, int index, float score) throws IOException {
        out.writeStringField("label", label);
        out.writeNumberField("index", index);
        out.writeNumberField("score", score);
    }
}
