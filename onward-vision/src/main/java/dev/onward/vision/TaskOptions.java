package dev.onward.vision;

import dev.onward.Device;
import dev.onward.LoadOptions;
import dev.onward.vision.decode.Decoder;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How to set up a {@link Task}. Start from {@link #on}; each {@code with} method returns a changed copy. Whatever is
 * set here goes before what the model's files say.
 */
public final class TaskOptions {
    private static final int LARGEST_BATCH = 256;

    final LoadOptions load;

    @Nullable
    Steps steps;

    @Nullable
    Size size;

    @Nullable
    Fit fit;

    @Nullable
    Resampler resampler;

    @Nullable
    Steps normalisation;

    @Nullable
    List<String> labels;

    @Nullable
    OutputLayout layout;

    @Nullable
    Double score;

    @Nullable
    Integer most;

    double overlap = 0.45;
    boolean bgr;
    int batch = 1;

    record Size(int width, int height) {}

    private TaskOptions(LoadOptions load) {
        this.load = load;
    }

    public static TaskOptions on(Device device) {
        return on(LoadOptions.on(device));
    }

    /** The task decides the shapes itself, so the options may not declare any. */
    public static TaskOptions on(LoadOptions load) {
        if (!load.shapes().isEmpty() || !load.fixedSizes()) {
            throw new IllegalArgumentException("expected options that leave the model's shapes as they are");
        }
        return new TaskOptions(load);
    }

    private TaskOptions changed(Consumer<TaskOptions> change) {
        TaskOptions copy = new TaskOptions(load);
        copy.steps = steps;
        copy.size = size;
        copy.fit = fit;
        copy.resampler = resampler;
        copy.normalisation = normalisation;
        copy.labels = labels;
        copy.layout = layout;
        copy.score = score;
        copy.most = most;
        copy.overlap = overlap;
        copy.bgr = bgr;
        copy.batch = batch;
        change.accept(copy);
        return copy;
    }

    /** All of the preparation, from RGB on. Only the type and layout of the model's input are still seen to. */
    public TaskOptions withSteps(Steps value) {
        return changed(copy -> copy.steps = value);
    }

    public TaskOptions withSize(int width, int height) {
        Decoder.requireSize(width, height);
        return changed(copy -> copy.size = new Size(width, height));
    }

    public TaskOptions withFit(Fit value) {
        return changed(copy -> copy.fit = value);
    }

    public TaskOptions withResampler(Resampler value) {
        return changed(copy -> copy.resampler = value);
    }

    /** As {@link Steps#normalise(double[], double[])}, in the model's order of channels. */
    public TaskOptions withNormalisation(double[] mean, double[] deviation) {
        Steps step = Steps.start().normalise(mean, deviation);
        return changed(copy -> copy.normalisation = step);
    }

    /** The model takes samples from 0 to 255. */
    public TaskOptions withoutNormalisation() {
        return changed(copy -> copy.normalisation = Steps.start());
    }

    /** The model takes blue first. */
    public TaskOptions withBgr() {
        return changed(copy -> copy.bgr = true);
    }

    /** The names of the classes, in order; see {@link Labels#read}. A class without one goes by its number. */
    public TaskOptions withLabels(List<String> names) {
        return changed(copy -> copy.labels = List.copyOf(names));
    }

    public TaskOptions withLayout(OutputLayout value) {
        return changed(copy -> copy.layout = value);
    }

    /** A detection has to score above this. The default is 0.25 for YOLO's layouts and 0.5 for the others. */
    public TaskOptions withScore(double least) {
        require("a score", least, 0, 1);
        return changed(copy -> copy.score = least);
    }

    /** A box goes if its intersection over union with a better one of its class is above this; by default 0.45. */
    public TaskOptions withOverlap(double limit) {
        require("an overlap", limit, 0, 1);
        return changed(copy -> copy.overlap = limit);
    }

    /** The most results for an image. The default is 5 classes or 300 detections. */
    public TaskOptions withMost(int count) {
        require("a number of results", count, 1, 1_000_000);
        return changed(copy -> copy.most = count);
    }

    /** Runs so many images at once, if the model leaves its batch free and all images are brought to one size. */
    public TaskOptions withBatch(int count) {
        require("a batch", count, 1, LARGEST_BATCH);
        return changed(copy -> copy.batch = count);
    }

    private static void require(String what, Number value, int least, int most) {
        if (!(value.doubleValue() >= least && value.doubleValue() <= most)) {
            throw new IllegalArgumentException(
                    "expected " + what + " from " + least + " to " + most + ", but found " + value);
        }
    }
}
