package dev.onward.spark;

import dev.onward.vision.Box;
import dev.onward.vision.Classifier;
import dev.onward.vision.Detection;
import dev.onward.vision.Detector;
import dev.onward.vision.Image;
import dev.onward.vision.Segment;
import dev.onward.vision.Segmenter;
import dev.onward.vision.Task;
import dev.onward.vision.TaskOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataType;

/** The tasks on images, and their results as Spark's values. */
enum ImageTask {
    CLASSIFY,
    DETECT,
    SEGMENT;

    private static final String CLASS = "label: string, index: int, score: float";
    private static final String BOX = ", box: struct<left: float, top: float, right: float, bottom: float>";
    private static final String MASK = ", mask: struct<width: int, height: int, runs: array<int>>";

    DataType type() {
        String fields = CLASS + (this == CLASSIFY ? "" : BOX) + (this == SEGMENT ? MASK : "");
        return DataType.fromDDL("array<struct<" + fields + ">>");
    }

    Engine<Image> open(Path model, TaskOptions options) {
        return switch (this) {
            case CLASSIFY ->
                new Loaded<>(
                        Classifier.load(model, options),
                        each -> RowFactory.create(each.label(), each.index(), each.score()));
            case DETECT ->
                new Loaded<>(
                        Detector.load(model, options),
                        each -> RowFactory.create(each.label(), each.index(), each.score(), row(each.box())));
            case SEGMENT -> new Loaded<>(Segmenter.load(model, options), ImageTask::row);
        };
    }

    private static Row row(Box box) {
        return RowFactory.create(box.left(), box.top(), box.right(), box.bottom());
    }

    private static Row row(Segment segment) {
        Detection found = segment.detection();
        Row mask = RowFactory.create(
                segment.mask().width(), segment.mask().height(), segment.mask().runs());
        return RowFactory.create(found.label(), found.index(), found.score(), row(found.box()), mask);
    }

    private record Loaded<R>(Task<List<R>> task, Function<R, Row> toRow) implements Engine<Image> {
        @Override
        public int batch() {
            return task.batch();
        }

        @Override
        public Image prepare(List<Object> cells) {
            return Image.decode((byte[]) cells.getFirst(), task.device());
        }

        /** A task takes any images together. */
        @Override
        public Object kind(Image image) {
            return Image.class;
        }

        @Override
        public List<List<Object>> run(List<Image> images) {
            return task.run(images).stream()
                    .map(results ->
                            List.<Object>of((Object) results.stream().map(toRow).toArray(Row[]::new)))
                    .toList();
        }

        @Override
        public void release(Image image) {
            image.close();
        }

        @Override
        public void close() {
            task.close();
        }
    }
}
