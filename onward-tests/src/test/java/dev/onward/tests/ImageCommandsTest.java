package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.cli.Main;
import dev.onward.vision.Box;
import dev.onward.vision.Detection;
import dev.onward.vision.Detector;
import dev.onward.vision.Image;
import dev.onward.vision.Pipeline;
import dev.onward.vision.PixelFormat;
import dev.onward.vision.Resampler;
import dev.onward.vision.Steps;
import dev.onward.vision.TaskOptions;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The commands, on the example detector and the scene that comes with it. */
class ImageCommandsTest {
    private static final Path MODEL = Path.of("../examples/shapes/detector.onnx");
    private static final Path SCENE = Path.of("../examples/shapes/scene.jpg");
    /** Where tools/train_detector.py drew the shapes. */
    private static final Map<Box, String> DRAWN = Map.of(
            new Box(385, 337, 512, 464), "square",
            new Box(177, 237, 305, 349), "triangle",
            new Box(296, 88, 416, 219), "triangle",
            new Box(566, 195, 717, 346), "square",
            new Box(25, 3, 141, 119), "circle",
            new Box(536, 40, 655, 160), "circle");

    @TempDir
    Path folder;

    private record Result(int status, String out, String err) {}

    private static Result onward(Object... args) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = Main.execute(
                new PrintWriter(out),
                new PrintWriter(err),
                Arrays.stream(args).map(String::valueOf).toArray(String[]::new));
        return new Result(status, out.toString(), err.toString());
    }

    private static void assertFindsTheShapes(List<Detection> found) {
        assertThat(found).hasSameSizeAs(DRAWN.keySet());
        DRAWN.forEach((box, label) -> assertThat(found)
                .as("a %s at %s", label, box)
                .anyMatch(each -> each.label().equals(label)
                        && Math.hypot(each.box().left() - box.left(), each.box().top() - box.top()) < 8
                        && Math.hypot(
                                        each.box().right() - box.right(),
                                        each.box().bottom() - box.bottom())
                                < 8));
    }

    /** On a GPU the file goes through nvJPEG, and shares a batch with pixels from the host. */
    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void theExampleIsFoundHoweverTheImageArrives(Device device) {
        Image scene = Image.read(SCENE);
        Steps swap = Steps.start().colour(PixelFormat.BGR);
        try (Detector detector =
                        Detector.load(MODEL, TaskOptions.on(Devices.on(device)).withBatch(2));
                Pipeline toBgr = swap.compile(Devices.on(device));
                Image bgr = Image.of(toBgr.runOnDevice(scene), PixelFormat.BGR);
                Image decoded = Image.read(SCENE, device)) {
            Image blank = Image.frame(new byte[6], 2, 2, 2, PixelFormat.NV12);
            List<List<Detection>> found = detector.run(List.of(scene, decoded, bgr, blank));
            found.subList(0, 3).forEach(ImageCommandsTest::assertFindsTheShapes);
            assertThat(found.get(2)).isEqualTo(found.get(0));
            assertThat(found.get(3)).isEmpty();
        }
    }

    @Test
    void boxesComeBackThroughCropsAndFlips() {
        Steps steps = Steps.start()
                .crop(10, 2, 760, 490)
                .flipHorizontally()
                .pad(0, 30, 20, 0, 114)
                .flipVertically()
                .letterbox(160, 160, Resampler.PILLOW_LINEAR, 114)
                .normalise(0, 1);
        try (Detector detector =
                Detector.load(MODEL, TaskOptions.on(Device.cpu()).withSteps(steps))) {
            assertFindsTheShapes(detector.run(SCENE));
        }
    }

    @Test
    void aBadImageIsNamedAndTheRestGoOn() throws IOException {
        Path images = Files.createDirectories(folder.resolve("images/inner")).getParent();
        Files.copy(SCENE, images.resolve("a.jpg"));
        Files.writeString(images.resolve("b.png"), "not an image");
        Files.writeString(images.resolve("notes.txt"), "not meant as one");
        Files.copy(SCENE, images.resolve("inner/a.jpg"));
        Result result = onward(
                "detect",
                MODEL,
                images,
                folder.resolve("gone.jpg"),
                "--json",
                "--batch",
                3,
                "--top",
                1,
                "--draw",
                folder.resolve("out"));
        assertThat(result.status).isEqualTo(1);
        assertThat(result.err).contains("b.png: expected a JPEG", "gone.jpg: there is no such file", "4/4");
        String found =
                ".*a.jpg\",\"width\":800,\"height\":500,\"results\":\\[\\{\"label\":\"\\w+\",\"index\":\\d,\"score\":[\\d.]+,\"box\":\\[[\\d.,]+]}]}\\R";
        assertThat(result.out).matches(found + ".*b.png\",\"error\".*\\R" + found + ".*gone.jpg\",\"error\".*\\R");
        assertThat(Image.read(folder.resolve("out/inner/a.jpg")).width()).isEqualTo(800);
        assertThat(ImageCases.list(folder.resolve("out"))).hasSize(2);
    }

    @Test
    void aDrawingChangesTheBoxesAndNoImageIsOverwritten() throws IOException {
        Path copy = Files.copy(SCENE, folder.resolve("scene.jpg"));
        assertThat(onward("detect", MODEL, copy, "--draw", folder).err).contains("would overwrite");
        assertThat(onward("detect", MODEL, copy, SCENE, "--draw", folder.resolve("one.png")).status)
                .isEqualTo(2);
        assertThat(onward("detect", MODEL, copy, "--draw", folder.resolve("one.png")).out)
                .contains("triangle");
        long changed = ImageCases.differences(
                        Image.read(folder.resolve("one.png")).pixels(),
                        Image.read(copy).pixels())
                .filter(level -> level > 0)
                .count();
        assertThat(changed / (3.0 * 800 * 500)).isBetween(0.02, 0.1);
    }

    @Test
    void whatCannotBeKnownIsAskedFor() throws IOException {
        Path bare = Path.of("../examples/life/model.onnx");
        assertThat(onward("classify", bare, SCENE).err).contains("--fit");
        assertThat(onward("classify", bare, SCENE, "--fit", "none").err).contains("--normalise");
        assertThat(onward("segment", MODEL, SCENE).err).contains("expected masks");
        assertThat(onward("classify", MODEL, SCENE).err).contains("expected scores [batch, classes]");
        assertThat(onward("detect", MODEL, SCENE, "--size", "320").err)
                .contains("the shape [3, 160, 160], but found [3, 320, 320]");
        Path labels = Files.writeString(folder.resolve("labels.txt"), "one\ntwo\n");
        assertThat(onward("detect", MODEL, SCENE, "--labels", labels).err)
                .contains("the 2 labels, but found 4 classes");
        for (String wrong : List.of("--score=2", "--size=0x4", "--mean=0.5", "--batch=0", "--time=0", "--fit=squash")) {
            assertThat(onward("detect", MODEL, SCENE, wrong).status).as(wrong).isEqualTo(2);
        }
    }
}
