package dev.onward.vision;

import dev.onward.Device;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.vision.graph.Ranking;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

/** Gives the likeliest classes of an image, best first. */
public final class Classifier extends Task<List<Classification>> {
    private static final int MOST = 5;

    private Classifier(Path model, TaskOptions options) {
        super(
                model,
                options,
                MOST,
                _ -> 1,
                (predictions, settings) -> List.of(Ranking.best(predictions, settings.most())));
    }

    /** Loads a model for the CPU. */
    public static Classifier load(Path model) {
        return load(model, TaskOptions.on(Device.cpu()));
    }

    public static Classifier load(Path model, TaskOptions options) {
        if (options.layout != null || options.score != null) {
            throw new OnwardException("expected no layout or least score for a classifier, but found one");
        }
        return new Classifier(model, options);
    }

    @Override
    List<Classification> read(List<Tensor> outputs, int position, Image image) {
        float[] pairs = outputs.getFirst().toFloatArray();
        int count = (int) outputs.getFirst().size(1);
        return IntStream.range(position * count, (position + 1) * count)
                .mapToObj(i -> new Classification(
                        Labels.name(labels(), (int) pairs[2 * i + 1]), (int) pairs[2 * i + 1], pairs[2 * i]))
                .toList();
    }
}
