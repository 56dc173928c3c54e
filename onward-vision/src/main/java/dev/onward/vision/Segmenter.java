package dev.onward.vision;

import dev.onward.Device;
import dev.onward.Tensor;
import dev.onward.ir.Val;
import dev.onward.vision.graph.Detections;
import dev.onward.vision.graph.Masks;
import dev.onward.vision.graph.Predictions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the pixels of each object, best first; or with a semantic model those of each class, in the classes' order. */
public final class Segmenter extends Task<List<Segment>> {
    private Segmenter(Path model, TaskOptions options) {
        super(model, options, Detector.MOST, batch -> 1 + batch, Segmenter::head);
    }

    /** Loads a model for the CPU. */
    public static Segmenter load(Path model) {
        return load(model, TaskOptions.on(Device.cpu()));
    }

    public static Segmenter load(Path model, TaskOptions options) {
        return new Segmenter(model, options);
    }

    /** The table of detections, which for a semantic model is an empty vector, and then each image's masks. */
    private static List<Val> head(Predictions predictions, Detections.Settings settings) {
        Stream<Integer> images =
                IntStream.range(0, predictions.geometries().size()).boxed();
        if (settings.layout() == null && Masks.isSemantic(predictions)) {
            Val none = Val.constant(Tensor.of(new float[0], 0));
            return Stream.concat(Stream.of(none), images.map(image -> Masks.semantic(predictions, image)))
                    .toList();
        }
        Detections detections = new Detections(predictions, settings);
        return Stream.concat(Stream.of(detections.table()), images.map(detections::masks))
                .toList();
    }

    @Override
    List<Segment> read(List<Tensor> outputs, int position, Image image) {
        int[] found = outputs.get(1 + position).toIntArray();
        int row = Math.ceilDiv(image.width(), Integer.SIZE);
        if (outputs.getFirst().rank() == 1) {
            return byClass(found, image, row);
        }
        List<Detection> detections = Detector.read(outputs.getFirst(), position, labels());
        int words = row * image.height();
        return IntStream.range(0, detections.size())
                .mapToObj(i -> new Segment(
                        detections.get(i),
                        new Mask(image.width(), image.height(), Arrays.copyOfRange(found, i * words, (i + 1) * words))))
                .toList();
    }

    private List<Segment> byClass(int[] classes, Image image, int row) {
        Map<Integer, Region> regions = new TreeMap<>();
        for (int y = 0; y < image.height(); y++) {
            for (int x = 0, end; x < image.width(); x = end) {
                int index = classes[y * image.width() + x];
                end = x + 1;
                while (end < image.width() && classes[y * image.width() + end] == index) {
                    end++;
                }
                if (index >= 0) {
                    regions.computeIfAbsent(index, _ -> new Region(row, image.height()))
                            .add(y, x, end);
                }
            }
        }
        List<Segment> segments = new ArrayList<>();
        regions.forEach((index, region) -> segments.add(new Segment(
                new Detection(
                        Labels.name(labels(), index),
                        index,
                        1,
                        new Box(region.left, region.top, region.right, region.bottom)),
                new Mask(image.width(), image.height(), region.words))));
        return Collections.unmodifiableList(segments);
    }

    /** The pixels of one class so far. */
    private static final class Region {
        final int row;
        final int[] words;
        int left = Integer.MAX_VALUE;
        int top = Integer.MAX_VALUE;
        int right;
        int bottom;

        Region(int row, int height) {
            this.row = row;
            this.words = new int[row * height];
        }

        void add(int y, int from, int to) {
            for (int x = from; x < to; x++) {
                words[y * row + x / Integer.SIZE] |= 1 << (x % Integer.SIZE);
            }
            left = Math.min(left, from);
            right = Math.max(right, to);
            top = Math.min(top, y);
            bottom = y + 1;
        }
    }
}
