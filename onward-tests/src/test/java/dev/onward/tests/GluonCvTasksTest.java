package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.onward.Device;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.formats.onnx.OnnxValues;
import dev.onward.vision.Box;
import dev.onward.vision.Detection;
import dev.onward.vision.Detector;
import dev.onward.vision.Image;
import dev.onward.vision.Mask;
import dev.onward.vision.Pipeline;
import dev.onward.vision.PixelFormat;
import dev.onward.vision.Resampler;
import dev.onward.vision.Segment;
import dev.onward.vision.Segmenter;
import dev.onward.vision.Steps;
import dev.onward.vision.TaskOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The tasks on GluonCV's seeded Mask R-CNN, against its raw outputs read in plain Java. */
class GluonCvTasksTest {
    private static final int WIDTH = 144;
    private static final int HEIGHT = 128;
    /** Levels of the image for each unit of the model's input. */
    private static final double LEVELS = 48;

    private static final Steps STEPS = Steps.start()
            .resize(WIDTH, HEIGHT, Resampler.OPENCV_LINEAR)
            .normalise(0.5, LEVELS / 255)
            .channelsFirst();

    /** Ids, scores, corners and masks over each box, for an image. */
    private record Raw(Outputs outputs, Image image) {
        /** The rows that are not filling, best first. */
        List<Integer> rows() {
            float[] ids = outputs.tensor(0).toFloatArray();
            float[] scores = outputs.tensor(1).toFloatArray();
            return IntStream.range(0, ids.length)
                    .filter(row -> ids[row] >= 0)
                    .boxed()
                    .sorted(Comparator.comparingDouble(row -> -scores[row]))
                    .toList();
        }

        /** In pixels of the image, and not cut to it. */
        float[] corners(int row) {
            float[] all = outputs.tensor(2).toFloatArray();
            float across = (float) image.width() / WIDTH;
            float down = (float) image.height() / HEIGHT;
            return new float[] {
                all[4 * row] * across, all[4 * row + 1] * down, all[4 * row + 2] * across, all[4 * row + 3] * down
            };
        }

        void assertSame(List<Detection> found) {
            List<Integer> rows = rows();
            assertThat(found).hasSameSizeAs(rows);
            for (int i = 0; i < found.size(); i++) {
                int row = rows.get(i);
                float[] corners = corners(row);
                for (int side = 0; side < 4; side++) {
                    corners[side] = Math.clamp(corners[side], 0, side % 2 == 0 ? image.width() : image.height());
                }
                Box box = found.get(i).box();
                assertThat(new float[] {box.left(), box.top(), box.right(), box.bottom()})
                        .containsExactly(corners, within(0.1f));
                assertThat(found.get(i).index()).isEqualTo(outputs.tensor(0).toIntArray()[row]);
                assertThat(found.get(i).score()).isCloseTo(outputs.tensor(1).toFloatArray()[row], within(1e-4f));
            }
        }

        /** How many pixels differ from the row's probabilities, stretched over its box and cut at a half. */
        int wrongPixels(int row, Mask mask, float[] probabilities) {
            int side = (int) outputs.tensor(3).size(3);
            float[] box = corners(row);
            int wrong = 0;
            for (int y = 0; y < image.height(); y++) {
                for (int x = 0; x < image.width(); x++) {
                    double u = (x + 0.5 - box[0]) / (box[2] - box[0]);
                    double v = (y + 0.5 - box[1]) / (box[3] - box[1]);
                    boolean inside = u >= 0 && u < 1 && v >= 0 && v < 1;
                    boolean set = inside && linear(probabilities, row * side * side, side, u, v) > 0.5;
                    wrong += set == mask.contains(x, y) ? 0 : 1;
                }
            }
            return wrong;
        }

        private static double linear(float[] values, int start, int side, double u, double v) {
            double x = Math.clamp(u * side - 0.5, 0, side - 1);
            double y = Math.clamp(v * side - 0.5, 0, side - 1);
            double sum = 0;
            for (int row = (int) y; row <= Math.ceil(y); row++) {
                for (int column = (int) x; column <= Math.ceil(x); column++) {
                    sum += values[start + row * side + column] * (1 - Math.abs(row - y)) * (1 - Math.abs(column - x));
                }
            }
            return sum;
        }
    }

    /** An image, three times as wide and twice as high, from which the steps make nearly a recorded input. */
    private static Image enlarged(Value input) {
        float[] planes = ((Tensor) input).toFloatArray();
        int stride = 3 * WIDTH * 3;
        byte[] pixels = new byte[2 * HEIGHT * stride];
        for (int i = 0; i < pixels.length; i++) {
            pixels[i] = (byte) Math.round(
                    127.5 + LEVELS * planes[(i % 3 * HEIGHT + i / stride / 2) * WIDTH + i % stride / 9]);
        }
        return Image.frame(pixels, 3 * WIDTH, 2 * HEIGHT, stride, PixelFormat.RGB);
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void rowsAndMasksComeBackInTheImagesCoordinates(Device device, @TempDir Path folder) throws IOException {
        TaskOptions options =
                TaskOptions.on(Devices.on(device)).withSteps(STEPS).withScore(0).withMost(2000);
        Path file = Shared.require(Path.of(
                System.getenv().getOrDefault("ONWARD_RETIRED_CASES", "../build/retired"),
                "mxnet_networks/gluoncv_mask_rcnn_slim/model.json"));
        Raw raw;
        try (Pipeline steps = STEPS.compile(Devices.on(device));
                Model model = Model.load(file, Devices.on(device))) {
            Image image = enlarged(OnnxValues.read(
                    file.resolveSibling("test_data_set_0/input_0.pb"),
                    model.inputs().getFirst()));
            raw = new Raw(model.run(steps.run(image).reshape(1, 3, HEIGHT, WIDTH)), image);
        }
        Image image = raw.image;
        Tensor ids = raw.outputs.tensor(0);
        assertThat(raw.rows()).as("rows that are not filling").hasSizeBetween(2, ids.count() - 1);

        try (Segmenter segmenter = Segmenter.load(file, options)) {
            List<Segment> found = segmenter.run(image);
            raw.assertSame(found.stream().map(Segment::detection).toList());
            List<Integer> rows = raw.rows();
            float[] probabilities = raw.outputs.tensor(3).toFloatArray();
            int area = found.stream().mapToInt(segment -> segment.mask().area()).sum();
            int wrong = IntStream.range(0, found.size())
                    .map(i -> raw.wrongPixels(rows.get(i), found.get(i).mask(), probabilities))
                    .sum();
            assertThat((double) wrong / area).isLessThan(0.002);
        }

        // Without its last head the graph gives what GluonCV's SSD and YOLO do.
        String graph = Files.readString(file);
        String threeHeads =
                graph.replaceFirst("(\"heads\":\\s*\\[(\\s*\\[[^]]*],){2}\\s*\\[[^]]*]),\\s*\\[[^]]*]", "$1");
        assertThat(threeHeads.length()).isLessThan(graph.length());
        Files.copy(file.resolveSibling("model.params"), folder.resolve("model.params"));
        try (Detector detector = Detector.load(Files.writeString(folder.resolve("model.json"), threeHeads), options)) {
            raw.assertSame(detector.run(image));
        }
    }
}
