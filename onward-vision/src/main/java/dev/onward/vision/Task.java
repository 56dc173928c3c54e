package dev.onward.vision;

import static dev.onward.ElementType.UINT8;

import dev.onward.Device;
import dev.onward.Limits;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.source.ModelFiles;
import dev.onward.source.Source;
import dev.onward.vision.graph.Detections;
import dev.onward.vision.graph.Network;
import dev.onward.vision.graph.Predictions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Image steps, a model and the decoding of its outputs, compiled as one graph. A task is thread-safe, and takes images
 * of any size without compiling again. Results are in the coordinates of the image that was given.
 *
 * @param <R> the result for one image
 */
public abstract sealed class Task<R> implements AutoCloseable permits Classifier, Detector, Segmenter {
    private static final Variants.Kind DECODED = new Variants.Kind(UINT8, PixelFormat.RGB);

    /** Builds the results of a batch from what the model gives. */
    @FunctionalInterface
    interface Head {
        List<Val> build(Predictions predictions, Detections.Settings settings);
    }

    private final Device device;
    final Limits limits;
    private final Variants variants;
    /** For these kinds the graph takes the result of the steps, and each image only for its size. */
    private final Map<Variants.Kind, OnePass> passes;

    private final List<String> labels;
    private final int batch;
    private final boolean inPairs;

    /** @param outputs how many tensors the head gives for a batch of some size */
    Task(Path file, TaskOptions options, int mostByDefault, IntFunction<Integer> outputs, Head head) {
        ImagePort port;
        ModelCard card;
        try (Source model = ModelFiles.open(file, options.load.limits())) {
            port = ImagePort.of(Network.of(model, options.load.method()).imagePort());
            card = new ModelCard(file, model.metadata(), port, options);
        }
        this.device = options.load.device();
        this.limits = options.load.limits();
        this.labels = card.labels();
        this.batch = card.batch();
        this.inPairs = ReadAhead.suitsPairs(options.load);
        Steps steps = card.steps();
        var settings = new Detections.Settings(
                card.layout(), options.score, options.overlap, Objects.requireNonNullElse(options.most, mostByDefault));
        List<Port> results = IntStream.range(0, outputs.apply(batch))
                .mapToObj(i -> new Port("result" + i, Port.Kind.TENSOR, false, null, null))
                .toList();
        // A graph that referred to this task would keep it reachable, and a forgotten one from being freed.
        int classes = labels.size();
        int count = batch;
        Map<Variants.Kind, OnePass> onHost = OnePass.of(steps, options.load);
        this.passes = onHost;
        this.variants = new Variants(steps, options.load, kind -> {
            if (kind.type() != UINT8) {
                throw new OnwardException("expected an image of uint8 samples, but found " + kind.type());
            }
            List<Port> images = new ArrayList<>();
            IntStream.range(0, count).forEach(i -> images.add(kind.port("image" + i)));
            OnePass pass = onHost.get(kind);
            if (pass != null) {
                IntStream.range(0, count).forEach(i -> images.add(pass.port("prepared" + i)));
            }
            Network.Whole whole = (g, inputs, network) -> {
                g.origin("the image steps");
                List<Canvas> canvases = inputs.stream()
                        .limit(count)
                        .map(image -> steps.apply(Canvas.of(g, image, kind.format())))
                        .toList();
                List<Val> prepared = pass != null
                        ? Indices.from(inputs, count)
                        : canvases.stream().map(Canvas::result).toList();
                SequencedMap<String, Val> found = network.apply(stack(g, canvases.getFirst(), prepared, port));
                g.origin("the model's outputs");
                return head.build(
                        new Predictions(
                                g,
                                found,
                                canvases.stream().map(Canvas::geometry).toList(),
                                classes),
                        settings);
            };
            return Model.compile(
                    Network.of(ModelFiles.open(file, options.load.limits()), options.load.method())
                            .within(images, results, whole),
                    options.load);
        });
        variants.get(DECODED);
    }

    /** The model's input. A size that the model fixes is checked, and from then on known. */
    private static Val stack(GraphBuilder g, Canvas first, List<Val> prepared, ImagePort port) {
        List<Val> items = new ArrayList<>();
        for (Val pixels : prepared) {
            Dim width = port.width() < 0 ? first.width() : Dim.of(port.width());
            Dim height = port.height() < 0 ? first.height() : Dim.of(port.height());
            Dim channels = Dim.of(port.channels());
            List<Dim> shape =
                    port.channelsFirst() ? List.of(channels, height, width) : List.of(height, width, channels);
            g.check(
                    Indices.same(pixels.shape(), shape),
                    "expected to give the model the shape %s, but found %s",
                    shape,
                    pixels.shape());
            Val sized = g.map(pixels.element(), shape, pixels::at);
            items.add(port.batch() == 0 ? sized : Reshapes.unsqueeze(g, sized, List.of(0)));
        }
        return Shapes.concat(g, items, 0);
    }

    /** Reads the result for the image at a position of a batch. */
    abstract R read(List<Tensor> outputs, int position, Image image);

    /** The names of the classes, or none if they are not known. */
    public List<String> labels() {
        return labels;
    }

    public Device device() {
        return device;
    }

    /** How many images go through the model at once. A call with fewer takes as long. */
    public int batch() {
        return batch;
    }

    public R run(Path file) {
        try (Image image = Image.read(file, device, limits)) {
            return run(image);
        }
    }

    public R run(Image image) {
        return run(List.of(image)).getFirst();
    }

    /** Runs images in batches. Their sizes may differ. */
    public List<R> run(List<Image> images) {
        List<Image> unified = images.stream().map(Image::unified).toList();
        List<R> results = new ArrayList<>();
        while (results.size() < images.size()) {
            Image first = unified.get(results.size());
            List<Image> group = unified.stream()
                    .skip(results.size())
                    .limit(batch)
                    .takeWhile(image -> Variants.Kind.of(image).equals(Variants.Kind.of(first)))
                    .toList();
            List<Tensor> outputs = outputs(Indices.join(group, Collections.nCopies(batch - group.size(), first)));
            IntStream.range(0, group.size()).forEach(i -> results.add(read(outputs, i, group.get(i))));
        }
        return results;
    }

    private List<Tensor> outputs(List<Image> images) {
        Variants.Kind kind = Variants.Kind.of(images.getFirst());
        OnePass pass = passes.get(kind);
        if (pass == null) {
            return variants.run(images);
        }
        Stream<Tensor> sizes = images.stream().map(image -> image.pixels().readingOnly(new BitSet()));
        return variants.run(kind, Stream.concat(sizes, images.stream().map(pass::run)));
    }

    /**
     * Runs files in batches while other threads decode the next ones, and reports each in order on this thread. A
     * file that fails does not stop the others.
     */
    public void runAll(List<Path> files, Consumer<Outcome<R>> report) {
        ReadAhead.run(this, inPairs, files, report);
    }

    @Override
    public void close() {
        variants.close();
    }
}
