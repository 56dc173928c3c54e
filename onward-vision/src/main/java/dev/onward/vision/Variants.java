package dev.onward.vision;

import dev.onward.DeviceOutputs;
import dev.onward.DeviceTensor;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One compiled graph for each kind of pixels, made when the first such image comes. No size is part of a kind. */
final class Variants implements AutoCloseable {
    record Kind(ElementType type, PixelFormat format) {
        static Kind of(Image image) {
            return new Kind(image.type(), image.format());
        }

        Port port(String name) {
            return Port.tensor(name, type, -1, -1, format.channels());
        }
    }

    private final Function<Kind, Model> compiler;
    private final Map<Kind, Model> models = new ConcurrentHashMap<>();
    /** For the kinds that start with a resize that may leave rows unread. */
    private final Map<Kind, Grids> grids = new HashMap<>();

    private boolean closed;

    /** @param compiler makes a model that reads images only through the steps */
    Variants(Steps steps, LoadOptions options, Function<Kind, Model> compiler) {
        this.compiler = compiler;
        for (PixelFormat format : PixelFormat.values()) {
            Recipe recipe = steps.recipe(format);
            if (options.passes() && recipe.sizing().isPresent()) {
                grids.put(new Kind(ElementType.UINT8, format), new Grids(recipe));
            }
        }
    }

    private Tensor input(Image image) {
        Grids known = grids.get(Kind.of(image));
        return known == null ? image.pixels() : image.pixels().readingOnly(known.of(image).rowsRead);
    }

    Model get(Kind kind) {
        Model known = models.get(kind);
        return known != null ? known : add(kind);
    }

    private synchronized Model add(Kind kind) {
        if (closed) {
            throw new IllegalStateException("the model is closed");
        }
        return models.computeIfAbsent(kind, compiler);
    }

    /** Runs on images of one kind, wherever each is, and brings the results to the host. */
    List<Tensor> run(List<Image> images) {
        if (images.stream().allMatch(image -> image.devicePixels().isEmpty())) {
            return run(Kind.of(images.getFirst()), images.stream().map(this::input));
        }
        try (DeviceOutputs outputs = runOnDevice(images)) {
            return outputs.tensors().stream().map(DeviceTensor::download).toList();
        }
    }

    List<Tensor> run(Kind kind, Stream<Tensor> inputs) {
        Outputs outputs = get(kind).run(inputs.toArray(Value[]::new));
        return IntStream.range(0, outputs.size()).mapToObj(outputs::tensor).toList();
    }

    DeviceOutputs runOnDevice(List<Image> images) {
        Model model = get(Kind.of(images.getFirst()));
        List<DeviceTensor> inputs = new ArrayList<>();
        List<DeviceTensor> uploaded = new ArrayList<>();
        try {
            for (Image image : images) {
                if (image.devicePixels().isEmpty()) {
                    uploaded.add(model.upload(image.pixels()));
                }
                inputs.add(image.devicePixels().orElseGet(uploaded::getLast));
            }
            return model.run(inputs.getFirst(), inputs.stream().skip(1).toArray(DeviceTensor[]::new));
        } finally {
            uploaded.forEach(DeviceTensor::close);
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        models.values().forEach(Model::close);
    }
}
