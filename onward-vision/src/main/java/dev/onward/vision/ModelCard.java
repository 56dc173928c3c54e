package dev.onward.vision;

import static dev.onward.ElementType.UINT8;

import dev.onward.OnwardException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a model besides its graph: from the options, else from the hub's files beside it, else from the
 * metadata that Ultralytics writes. What none of them says is asked for.
 */
final class ModelCard {
    private static final double LETTERBOX_GREY = 114;
    private static final Set<String> NORMALISED_TO_ONE = Set.of("detect", "segment", "classify");

    private final TaskOptions options;
    private final ImagePort port;
    private final Json metadata;
    private final Optional<HubProcessor> processor;
    private final List<String> labels;

    ModelCard(Path file, Map<String, String> stored, ImagePort port, TaskOptions options) {
        this.options = options;
        this.port = port;
        String source = file + ": the metadata";
        // In a TorchScript archive, all of it is one JSON file.
        String packed = stored.getOrDefault("config.txt", "");
        this.metadata = packed.startsWith("{") ? Json.of(source, Json.parse(source, packed)) : new Json(source, stored);
        this.processor = beside(file, "preprocessor_config.json").map(HubProcessor::new);
        this.labels = options.labels != null
                ? options.labels
                : metadata.parsed("names")
                        .or(() -> beside(file, "config.json").flatMap(config -> config.get("id2label")))
                        .map(Labels::of)
                        .orElse(List.of());
        boolean piecemeal = Stream.of(options.size, options.fit, options.resampler, options.normalisation)
                .anyMatch(Objects::nonNull);
        if (options.steps != null && (piecemeal || options.bgr)) {
            throw new OnwardException(
                    "expected either steps or a size, fit, resampler and normalisation, but found both");
        }
    }

    /** The hub keeps ONNX files in a folder of their own, below the configuration. */
    private static Optional<Json> beside(Path model, String name) {
        Path file = model.toAbsolutePath();
        Path folder = Objects.requireNonNull(file.getParent());
        return Stream.of(file, folder.endsWith("onnx") ? folder : file)
                .map(place -> place.resolveSibling(name))
                .filter(Files::isRegularFile)
                .findFirst()
                .map(Json::read);
    }

    List<String> labels() {
        return labels;
    }

    /** The layout that is stated, if any is. */
    @Nullable
    OutputLayout layout() {
        return options.layout == null && metadata.flag("end2end", false) ? OutputLayout.ROWS : options.layout;
    }

    private boolean isYolo() {
        String task = metadata.string("task");
        if (metadata.has("names") && !task.isEmpty() && !NORMALISED_TO_ONE.contains(task)) {
            throw new OnwardException(
                    "expected a model that classifies, detects or segments, but its task is '" + task + "'");
        }
        return options.layout == OutputLayout.YOLOV5
                || options.layout == OutputLayout.YOLOV8
                || (metadata.has("names") && (metadata.has("stride") || metadata.has("imgsz")));
    }

    /** The hub's geometry, unless the options or the model's own sizes rule it out. */
    private Optional<HubProcessor> hubGeometry() {
        return processor.filter(
                hub -> options.fit == null && options.size == null && (port.width() < 0 || hub.fixesSize()));
    }

    /** How many images go through the model at once. */
    int batch() {
        boolean oneSize = options.steps != null
                || hubGeometry().map(HubProcessor::fixesSize).orElse(options.fit != Fit.NONE);
        return port.batch() > 0 ? port.batch() : port.batch() < 0 && oneSize ? options.batch : 1;
    }

    Steps steps() {
        if (options.steps != null) {
            return Steps.start().colour(PixelFormat.RGB).then(options.steps).then(port.finish());
        }
        boolean bgr = port.channels() == 3
                && (options.bgr || processor.filter(HubProcessor::isBgr).isPresent());
        return Steps.start()
                .colour(bgr ? PixelFormat.BGR : port.format())
                .then(geometry())
                .then(normalisation())
                .then(port.finish());
    }

    private Steps geometry() {
        if (hubGeometry().isPresent()) {
            return hubGeometry().get().geometry(resampler());
        }
        Fit fit = options.fit != null ? options.fit : isYolo() ? (isClassifier() ? Fit.CROP : Fit.LETTERBOX) : null;
        if (fit == null) {
            throw unknown("how images are fitted to it", "a fit (--fit letterbox, stretch, crop or none)");
        }
        if (fit == Fit.NONE) {
            if (options.size != null || options.resampler != null) {
                throw new OnwardException("expected no size or resampler for the fit 'none', but found one");
            }
            return Steps.start();
        }
        TaskOptions.Size size = size();
        if (fit == Fit.CROP && size.width() != size.height()) {
            throw new OnwardException(
                    "expected a square size to crop to, but found " + size.width() + "x" + size.height());
        }
        return switch (fit) {
            case LETTERBOX -> Steps.start().letterbox(size.width(), size.height(), resampler(), LETTERBOX_GREY);
            case CROP -> Steps.start().resizeShorter(size.width(), resampler()).centreCrop(size.width(), size.height());
            default -> Steps.start().resize(size.width(), size.height(), resampler());
        };
    }

    private boolean isClassifier() {
        return metadata.string("task").equals("classify");
    }

    private Resampler resampler() {
        boolean openCv = options.fit == Fit.LETTERBOX || (isYolo() && !isClassifier());
        return options.resampler != null
                ? options.resampler
                : processor
                        .map(HubProcessor::resampler)
                        .orElse(openCv ? Resampler.OPENCV_LINEAR : Resampler.PILLOW_LINEAR);
    }

    private TaskOptions.Size size() {
        if (options.size != null) {
            return options.size;
        }
        if (port.width() > 0 && port.height() > 0) {
            return new TaskOptions.Size(port.width(), port.height());
        }
        if (!metadata.has("imgsz")) {
            throw unknown("what size it takes", "one (--size WIDTHxHEIGHT)");
        }
        double[] sides = metadata.numbers("imgsz");
        return new TaskOptions.Size((int) sides[sides.length - 1], (int) sides[0]);
    }

    private Steps normalisation() {
        if (port.type() == UINT8) {
            if (options.normalisation != null) {
                throw new OnwardException("expected no normalisation, since the model takes uint8, but found one");
            }
            return Steps.start();
        }
        if (options.normalisation != null) {
            return options.normalisation;
        }
        return processor
                .map(HubProcessor::normalisation)
                .or(() -> isYolo() ? Optional.of(Steps.start().normalise(0, 1)) : Optional.empty())
                .orElseThrow(() -> unknown(
                        "what range of values it takes",
                        "a normalisation (--normalise unit, imagenet or none, or --mean and --std)"));
    }

    private static OnwardException unknown(String what, String remedy) {
        return new OnwardException("the model does not say " + what + "; state " + remedy
                + ", or put a preprocessor_config.json beside it");
    }
}
