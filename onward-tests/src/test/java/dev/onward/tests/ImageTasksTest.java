package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.onward.Device;
import dev.onward.Tensor;
import dev.onward.formats.npy.Npz;
import dev.onward.vision.Box;
import dev.onward.vision.Classifier;
import dev.onward.vision.Detection;
import dev.onward.vision.Detector;
import dev.onward.vision.Image;
import dev.onward.vision.Segment;
import dev.onward.vision.Segmenter;
import dev.onward.vision.Task;
import dev.onward.vision.TaskOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** From a photograph to an answer, against Python's pipelines. */
class ImageTasksTest {
    private static final double SCORE_ERROR = 0.005;
    /** In pixels of the photograph. */
    private static final double BOX_ERROR = 0.5;

    private interface Check<T> {
        void accept(String photo, List<T> found, Map<String, Tensor> expected);
    }

    private static <T> void onEachPhoto(String name, Function<Path, Task<List<T>>> load, Check<T> check) {
        Map<String, Tensor> expected = Npz.read(ImageCases.file(name + "/expected.npz"));
        List<String> photos = expected.keySet().stream()
                .filter(key -> !key.startsWith("masks"))
                .toList();
        assertThat(photos.stream()
                        .mapToLong(photo -> expected.get(photo).size(0))
                        .sum())
                .as("results in Python")
                .isPositive();
        Path script = ImageCases.file(name).resolve("model.pt");
        try (Task<List<T>> task = load.apply(Files.exists(script) ? script : ImageCases.file(name + "/model.onnx"))) {
            List<List<T>> found = task.run(photos.stream()
                    .map(photo -> Image.read(Shared.file("models/photos/" + photo)))
                    .toList());
            for (int i = 0; i < photos.size(); i++) {
                assertThat(found.get(i)).as("%s on %s", name, photos.get(i)).hasSize((int)
                        expected.get(photos.get(i)).size(0));
                check.accept(photos.get(i), found.get(i), expected);
            }
        }
    }

    private static void assertDetections(String photo, List<Detection> found, Map<String, Tensor> expected) {
        float[] rows = expected.get(photo).toFloatArray();
        for (int i = 0; i < found.size(); i++) {
            Detection each = found.get(i);
            Box box = each.box();
            assertThat(new float[] {box.left(), box.top(), box.right(), box.bottom()})
                    .as("%s in %s", each, photo)
                    .containsExactly(Arrays.copyOfRange(rows, 6 * i, 6 * i + 4), within((float) BOX_ERROR));
            assertThat(each.score()).as("%s in %s", each, photo).isCloseTo(rows[6 * i + 4], within((float)
                    SCORE_ERROR));
            assertThat(each.index()).isEqualTo((int) rows[6 * i + 5]);
        }
    }

    /** @param share how many of all masks' pixels may be wrong, since the edges are interpolated */
    private static Check<Segment> segments(double share) {
        return (photo, found, expected) -> {
            assertDetections(photo, found.stream().map(Segment::detection).toList(), expected);
            byte[] pixels = expected.get("masks of " + photo).toByteArray();
            int wrong = 0;
            int at = 0;
            for (Segment segment : found) {
                for (int y = 0; y < segment.mask().height(); y++) {
                    for (int x = 0; x < segment.mask().width(); x++) {
                        wrong += segment.mask().contains(x, y) == (pixels[at++] != 0) ? 0 : 1;
                    }
                }
            }
            assertThat(at).isEqualTo(pixels.length);
            int area = found.stream().mapToInt(segment -> segment.mask().area()).sum();
            assertThat((double) wrong / area).as("wrong pixels in %s", photo).isLessThan(share);
        };
    }

    /** The batch is of three, so five photographs of four sizes make a full one and one that is padded. */
    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void yoloIsDecodedAsUltralyticsDoes(Device device) {
        TaskOptions options = TaskOptions.on(Devices.on(device));
        onEachPhoto("yolov5", model -> Detector.load(model, options), ImageTasksTest::assertDetections);
        onEachPhoto("yolov8", model -> Detector.load(model, options.withBatch(3)), ImageTasksTest::assertDetections);
        onEachPhoto("rows", model -> Detector.load(model, options), ImageTasksTest::assertDetections);
        onEachPhoto("yolov8_masks", model -> Segmenter.load(model, options.withBatch(2)), segments(0.002));
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void trainedDetrFindsWhatItDoesInPython(Device device) {
        TaskOptions options = TaskOptions.on(Devices.on(device));
        onEachPhoto("detr", model -> Detector.load(model, options), (photo, found, expected) -> {
            assertDetections(photo, found, expected);
            assertThat(!photo.equals("chelsea.png") || found.getFirst().label().equals("cat"))
                    .isTrue();
        });
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void trainedResNetRanksAsItDoesInPython(Device device) {
        TaskOptions options = TaskOptions.on(Devices.on(device)).withBatch(2);
        onEachPhoto("resnet50", model -> Classifier.load(model, options), (photo, found, expected) -> {
            float[] rows = expected.get(photo).toFloatArray();
            for (int i = 0; i < found.size(); i++) {
                assertThat(found.get(i).index()).as("%s in %s", found, photo).isEqualTo((int) rows[2 * i + 1]);
                assertThat(found.get(i).score()).isCloseTo(rows[2 * i], within((float) SCORE_ERROR));
            }
            assertThat(!photo.equals("chelsea.png") || found.getFirst().label().contains("cat"))
                    .isTrue();
        });
    }

    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void masksCoverThePixelsThatTheyDoInPython(Device device) {
        TaskOptions options = TaskOptions.on(Devices.on(device));
        onEachPhoto(
                "mask_rcnn", model -> Segmenter.load(model, options.withScore(0).withMost(10)), segments(0.002));
        // torchvision rounds each box to whole pixels before it pastes a mask.
        onEachPhoto("scripted", model -> Segmenter.load(model, options), segments(0.03));
        onEachPhoto("deeplab", model -> Segmenter.load(model, options), segments(0.002));
    }
}
