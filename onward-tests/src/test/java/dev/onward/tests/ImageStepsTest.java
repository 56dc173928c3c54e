package dev.onward.tests;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.UINT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.onward.Device;
import dev.onward.DeviceTensor;
import dev.onward.LoadOptions;
import dev.onward.Tensor;
import dev.onward.formats.npy.Npz;
import dev.onward.vision.Image;
import dev.onward.vision.Pipeline;
import dev.onward.vision.PixelFormat;
import dev.onward.vision.Resampler;
import dev.onward.vision.Steps;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ImageStepsTest {
    private static final double GREY = 114;

    private static Steps parse(String[] words) {
        Steps none = Steps.start();
        IntFunction<Integer> n = i -> Integer.parseInt(words[i]);
        return switch (words[0]) {
            case "resize" -> none.resize(n.apply(2), n.apply(3), Resampler.valueOf(words[1]));
            case "colour" -> none.colour(PixelFormat.valueOf(words[1]));
            case "letterbox" -> none.letterbox(n.apply(1), n.apply(2), Resampler.OPENCV_LINEAR, GREY);
            case "shorter" -> none.resizeShorter(n.apply(1), Resampler.PILLOW_LINEAR);
            case "crop" -> none.crop(n.apply(1), n.apply(2), n.apply(3), n.apply(4));
            case "pad" -> none.pad(n.apply(1), n.apply(2), n.apply(3), n.apply(4), GREY);
            case "flipHorizontally" -> none.flipHorizontally();
            case "flipVertically" -> none.flipVertically();
            case "warp" ->
                none.warp(
                        Arrays.stream(words)
                                .skip(3)
                                .mapToDouble(Double::parseDouble)
                                .toArray(),
                        n.apply(1),
                        n.apply(2),
                        GREY);
            case "nv12" -> none;
            default -> throw new AssertionError(words[0]);
        };
    }

    private static Tensor run(Steps steps, Device device, Image image) {
        try (Pipeline pipeline = steps.compile(Devices.on(device))) {
            return pipeline.run(image);
        }
    }

    /** Steps that only pick pixels have to pick the same ones. */
    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void eachStepIsWithinOneLevelOfPython(Device device) throws IOException {
        LoadOptions options = Devices.on(device);
        List<Path> files = ImageCases.list(ImageCases.file("steps"));
        assertThat(files).hasSizeGreaterThan(25);
        SoftAssertions all = new SoftAssertions();
        for (Path file : files) {
            String name = file.getFileName().toString().replace(".npz", "");
            Map<String, Tensor> arrays = Npz.read(file);
            try (Pipeline pipeline = parse(name.split(" ", -1)).compile(options)) {
                for (int i = 0; i < arrays.size() / 2; i++) {
                    Image image =
                            Image.of(arrays.get("input" + i), name.equals("nv12") ? PixelFormat.NV12 : PixelFormat.RGB);
                    all.assertThat(ImageCases.differences(pipeline.run(image), arrays.get("expected" + i))
                                    .max()
                                    .orElseThrow())
                            .as("%s of %s", name, image)
                            .isLessThanOrEqualTo(name.matches(".*(NEAREST|crop|pad|flip|BGR|RGBA).*") ? 0 : 1);
                }
            }
        }
        all.assertAll();
    }

    /** With the passes on, rows that are never read are not copied, and the CPU has a faster way for some chains. */
    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void commonChainsGiveTheBitsOfTheirDefinition(Device device) {
        Steps none = Steps.start();
        Steps boxed = none.letterbox(333, 250, Resampler.OPENCV_LINEAR, GREY);
        Steps scaled = none.normalise(new double[] {0.485, 0.456, 0.406}, new double[] {0.229, 0.224, 0.225});
        List<Steps> chains = List.of(
                boxed,
                boxed.colour(PixelFormat.RGB).then(scaled).channelsFirst(),
                boxed.then(scaled).colour(PixelFormat.RGB),
                none.colour(PixelFormat.RGB)
                        .resize(37, 41, Resampler.OPENCV_LINEAR)
                        .channelsFirst(),
                none.resize(90, 50, Resampler.OPENCV_LINEAR).flipVertically(),
                none.flipVertically().resize(90, 50, Resampler.OPENCV_LINEAR),
                boxed.convert(FLOAT32).then(scaled),
                none.convert(FLOAT32).channelsFirst());
        Random random = new Random(0);
        // A GPU's first image is larger than its staging memory.
        int shrink = device.kind() == Device.Kind.CUDA ? 9 : 3;
        for (Steps steps : chains) {
            try (Pipeline fast = steps.compile(Devices.on(device));
                    Pipeline plain = steps.compile(Devices.on(device).withPasses(false))) {
                for (int i = 0; i < 12; i++) {
                    int width = i == 0 ? 333 * shrink : 1 + random.nextInt(i % 3 == 0 ? 3 : 700);
                    int height = i == 0 ? 250 * shrink : 1 + random.nextInt(i % 4 == 0 ? 3 : 700);
                    byte[] noise = new byte[width * height * 3];
                    random.nextBytes(noise);
                    Image image = Image.frame(noise, width, height, width * 3, PixelFormat.BGR);
                    Tensor expected = plain.run(image);
                    assertThat(fast.run(image)).as("%s", image).isEqualTo(expected);
                    if (expected.type() == FLOAT32) {
                        float[] target = new float[expected.count()];
                        assertThat(fast.run(image, target)).isEqualTo(expected);
                        assertThat(Tensor.of(target, expected.shape())).isEqualTo(expected);
                    }
                }
            }
        }
    }

    @Test
    void aPipelineTakesOneThreadsMemoryAndRefusesAWrongTarget() {
        Steps steps = Steps.start().resize(400, 400, Resampler.OPENCV_LINEAR);
        Image dot = Image.frame(new byte[3], 1, 1, 3, PixelFormat.RGB);
        Pipeline floats = steps.normalise(0, 1).compile(Devices.on(Device.cpu()));
        try (floats;
                Pipeline bytes = steps.compile(Devices.on(Device.cpu()));
                Arena arena = Arena.ofConfined()) {
            Image white = Image.frame(arena.allocate(12).fill((byte) 255), 2, 2, 6, PixelFormat.RGB);
            assertThat(floats.run(white).toFloatArray()).containsOnly(1);
            assertThatThrownBy(() -> floats.run(dot, new float[5]))
                    .hasMessageContaining("480000 elements, but found 5");
            assertThatThrownBy(() -> bytes.run(dot, new float[480_000])).hasMessageContaining("they give uint8");
        }
        assertThatThrownBy(() -> floats.run(dot)).hasMessageContaining("closed");
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void linearResizingPutsCentresAtQuarters(Device device) {
        Image row = Image.frame(new byte[] {0, 100}, 2, 1, 2, PixelFormat.GREY);
        for (Resampler linear : List.of(Resampler.OPENCV_LINEAR, Resampler.PILLOW_LINEAR)) {
            assertThat(run(Steps.start().resize(4, 1, linear), device, row).toIntArray())
                    .containsExactly(0, 25, 75, 100);
        }
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aStridedFrameIsNormalisedIntoPlanes(Device device) {
        Image frame = Image.frame(new byte[] {0, 51, 102, 9, 9, -1, -52, -103}, 1, 2, 5, PixelFormat.BGR);
        Steps steps = Steps.start()
                .colour(PixelFormat.RGB)
                .normalise(new double[] {0.4, 0, 1}, new double[] {0.1, 1, 0.5})
                .channelsFirst();
        Tensor planes = run(steps, device, frame);
        assertThat(planes.shape()).containsExactly(3, 2, 1);
        assertThat(planes.toFloatArray()).containsExactly(new float[] {0, 2, 0.2f, 0.8f, -2, 0}, within(1e-6f));
    }

    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void convertingRoundsAndLimits(Device device) {
        Image image = Image.of(Tensor.of(new float[] {-3, 1.6f, 300}, 1, 3, 1), PixelFormat.GREY);
        assertThat(run(Steps.start().convert(UINT8), device, image).toIntArray())
                .containsExactly(0, 2, 255);
    }

    @Test
    void whatDoesNotFitIsRefused() {
        Image dot = Image.frame(new byte[3], 1, 1, 3, PixelFormat.RGB);
        assertThatThrownBy(() -> run(Steps.start().crop(0, 0, 2, 1), Device.cpu(), dot))
                .hasMessageContaining("at least 2x1 to crop, but found 1x1");
        assertThatThrownBy(() -> run(Steps.start().normalise(new double[2], new double[] {1}), Device.cpu(), dot))
                .hasMessageContaining("3 channels, but found 2");
        assertThatThrownBy(() -> Steps.start().resize(0, 5, Resampler.OPENCV_AREA))
                .hasMessageContaining("found 0x5");
        assertThatThrownBy(() -> Steps.start().warp(new double[6], 1, 1, 0)).hasMessageContaining("invertible");
        assertThatThrownBy(() -> Image.frame(new byte[11], 2, 2, 6, PixelFormat.RGB))
                .hasMessageContaining("at least 12 bytes, but found 11");
        assertThatThrownBy(() -> Image.frame(new byte[99], 3, 2, 4, PixelFormat.NV12))
                .hasMessageContaining("even sizes");
    }

    /** Nine results in ten are closed, and the others left to the collector. A CPU does the same in small. */
    @ParameterizedTest
    @MethodSource(Devices.FAST)
    void resizingOnTheDeviceAgainAndAgainKeepsMemoryFlat(Device device) throws InterruptedException {
        LoadOptions options = Devices.on(device);
        boolean gpu = device.kind() == Device.Kind.CUDA;
        int rounds = gpu ? 100 : 4;
        int calls = gpu ? 1000 : 20;
        float[] noise = new float[480 * 640 * 3];
        Random random = new Random(0);
        IntStream.range(0, noise.length).forEach(i -> noise[i] = random.nextFloat());
        long before = settled(device, Long.MAX_VALUE);
        try (Pipeline upload = Steps.start().compile(options);
                Pipeline resize =
                        Steps.start().resize(1024, 768, Resampler.OPENCV_LINEAR).compile(options);
                Image image = Image.of(
                        upload.runOnDevice(Image.of(Tensor.of(noise, 480, 640, 3), PixelFormat.RGB)),
                        PixelFormat.RGB)) {
            Tensor first = resize.run(image);
            // No more may be held than one round drops, and a few results that are in use.
            long ceiling = device.memory().used()
                    + (calls / 10 + 4) * 2L * first.data().byteSize();
            for (int round = 0; round < rounds; round++) {
                for (int call = 0; call < calls; call++) {
                    DeviceTensor result = resize.runOnDevice(image);
                    if (call % 10 != 0) {
                        result.close();
                    }
                }
                assertThat(settled(device, ceiling))
                        .as("bytes after round %s", round)
                        .isLessThanOrEqualTo(ceiling);
            }
            assertThat(resize.run(image)).isEqualTo(first);
        }
        assertThat(settled(device, before)).isLessThanOrEqualTo(before);
    }

    /** The bytes in use once the collector has run, and has had some seconds to get them down to a goal. */
    private static long settled(Device device, long goal) throws InterruptedException {
        for (int tries = 0; tries == 0 || (tries < 200 && device.memory().used() > goal); tries++) {
            System.gc();
            Thread.sleep(20);
        }
        return device.memory().used();
    }
}
