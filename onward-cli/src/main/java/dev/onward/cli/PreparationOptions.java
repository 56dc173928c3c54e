package dev.onward.cli;

import dev.onward.vision.Fit;
import dev.onward.vision.Labels;
import dev.onward.vision.Resampler;
import dev.onward.vision.TaskOptions;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say what a model's files do not, or overrule them. */
final class PreparationOptions {
    private static final double[] IMAGENET_MEAN = {0.485, 0.456, 0.406};
    private static final double[] IMAGENET_DEVIATION = {0.229, 0.224, 0.225};

    @Option(names = "--labels", paramLabel = "FILE", description = "The names of the classes, one on each line.")
    @Nullable
    Path labels;

    @Option(
            names = "--size",
            paramLabel = "WxH",
            description = "The size that the model takes, such as 640x480 or 224.")
    @Nullable
    String size;

    @Option(names = "--fit", description = "How images reach that size: ${COMPLETION-CANDIDATES}.")
    @Nullable
    Fit fit;

    @Option(names = "--resampler", paramLabel = "NAME", description = "One of ${COMPLETION-CANDIDATES}.")
    @Nullable
    Resampler resampler;

    @Option(names = "--normalise", paramLabel = "NAME", description = "unit (0 to 1), imagenet, or none (0 to 255).")
    @Nullable
    String normalise;

    @Option(names = "--mean", split = ",", paramLabel = "X", description = "Subtracted from values of 0 to 1.")
    double[] mean = {};

    @Option(names = "--std", split = ",", paramLabel = "X", description = "Divides them after that.")
    double[] deviation = {};

    @Option(names = "--bgr", description = "The model takes blue first.")
    boolean bgr;

    /** @throws IllegalArgumentException for a wrong call */
    TaskOptions applyTo(TaskOptions base) {
        TaskOptions options = normalised(base);
        if (size != null) {
            if (!size.matches("[1-9][0-9]{0,4}(x[1-9][0-9]{0,4})?")) {
                throw new IllegalArgumentException("expected a size such as 640x480 or 224, but found '" + size + "'");
            }
            String[] sides = size.split("x", -1);
            options = options.withSize(Integer.parseInt(sides[0]), Integer.parseInt(sides[sides.length - 1]));
        }
        options = labels == null ? options : options.withLabels(Labels.read(labels));
        options = fit == null ? options : options.withFit(fit);
        options = resampler == null ? options : options.withResampler(resampler);
        return bgr ? options.withBgr() : options;
    }

    private TaskOptions normalised(TaskOptions options) {
        boolean numbers = mean.length > 0 || deviation.length > 0;
        if (numbers && (normalise != null || mean.length == 0 || deviation.length == 0)) {
            throw new IllegalArgumentException("expected either --normalise, or both --mean and --std");
        }
        return switch (normalise) {
            case null -> numbers ? options.withNormalisation(mean, deviation) : options;
            case "unit" -> options.withNormalisation(new double[] {0}, new double[] {1});
            case "imagenet" -> options.withNormalisation(IMAGENET_MEAN, IMAGENET_DEVIATION);
            case "none" -> options.withoutNormalisation();
            default ->
                throw new IllegalArgumentException("expected unit, imagenet or none, but found '" + normalise + "'");
        };
    }
}
