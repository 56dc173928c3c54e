package dev.onward.vision;

import dev.onward.Device;
import dev.onward.Tensor;
import dev.onward.vision.graph.Detections;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Finds the objects in an image, best first.
 *
 * <pre>{@code
 * try (Detector detector = Detector.load(Path.of("yolo11n.onnx"))) {
 *     detector.run(Path.of("street.jpg")).forEach(System.out::println);
 * }
 * }</pre>
 */
public final class Detector extends Task<List<Detection>> {
    static final int MOST = 300;

    private Detector(Path model, TaskOptions options) {
        super(
                model,
                options,
                MOST,
                _ -> 1,
                (predictions, settings) -> List.of(new Detections(predictions, settings).table()));
    }

    /** Loads a model for the CPU. */
    public static Detector load(Path model) {
        return load(model, TaskOptions.on(Device.cpu()));
    }

    public static Detector load(Path model, TaskOptions options) {
        return new Detector(model, options);
    }

    @Override
    List<Detection> read(List<Tensor> outputs, int position, Image image) {
        return read(outputs.getFirst(), position, labels());
    }

    /** Reads {@link Detections#table}. */
    static List<Detection> read(Tensor table, int position, List<String> labels) {
        float[] rows = table.toFloatArray();
        int length = (int) table.size(1) * Detections.FIELDS;
        List<Detection> found = new ArrayList<>();
        for (int at = position * length; at < (position + 1) * length && rows[at + 4] >= 0; at += Detections.FIELDS) {
            int index = (int) rows[at + 5];
            found.add(new Detection(
                    Labels.name(labels, index),
                    index,
                    rows[at + 4],
                    new Box(rows[at], rows[at + 1], rows[at + 2], rows[at + 3])));
        }
        return Collections.unmodifiableList(found);
    }
}
