package dev.onward.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.onward.Device;
import dev.onward.DeviceJpegs;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.formats.npy.Npz;
import dev.onward.vision.Drawing;
import dev.onward.vision.Image;
import dev.onward.vision.Labels;
import dev.onward.vision.PixelFormat;
import dev.onward.vision.decode.Rasters;
import dev.onward.vision.decode.StoredPixels;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ImageDecodingTest {
    private static Tensor every(int step, Tensor pixels) {
        int[] all = pixels.toIntArray();
        int width = (int) pixels.size(1);
        int channels = (int) pixels.size(2);
        int[] kept = IntStream.range(0, all.length)
                .filter(i -> i / channels % width % step == 0 && i / channels / width % step == 0)
                .map(i -> all[i])
                .toArray();
        long[] shape = {Math.ceilDiv(pixels.size(0), step), Math.ceilDiv(width, step), channels};
        return Tensor.of(kept, shape).convert(pixels.type());
    }

    @Test
    void everySharedImageDecodesAsInPython() throws IOException {
        Map<String, Tensor> arrays = Npz.read(Shared.file("models/images/expected.npz"));
        assertThat(arrays).hasSize(ImageCases.list(Shared.file("models/images")).size() - 1);
        SoftAssertions all = new SoftAssertions();
        arrays.forEach((name, expected) -> {
            Tensor pixels = Image.read(Shared.file("models/images/" + name)).pixels();
            Tensor wanted = expected.rank() == 2 ? expected.reshape(expected.size(0), expected.size(1), 1) : expected;
            Tensor found = name.endsWith(".png")
                    ? pixels
                    : every(name.startsWith("Portrait") ? 24 : 4, pixels.size(2) == 1 ? Rasters.rgb(pixels) : pixels);
            var errors = ImageCases.differences(found, wanted).summaryStatistics();
            all.assertThat(errors.getMax()).as(name).isLessThanOrEqualTo(name.endsWith(".jpg") ? 1 : 0);
        });
        all.assertAll();
    }

    /** Lossy and lossless, with and without alpha and colour profiles, at every quality and awkward sizes. */
    @Test
    void webPsDecodeToExactlyPillowsPixels() {
        Map<String, Tensor> expected = Npz.read(ImageCases.file("webp/expected.npz"));
        assertThat(expected).hasSizeGreaterThan(40);
        SoftAssertions all = new SoftAssertions();
        expected.forEach((name, pixels) -> all.assertThat(
                        Image.read(ImageCases.file("webp/" + name)).pixels())
                .as(name)
                .isEqualTo(pixels));
        all.assertAll();
    }

    @Test
    void xmpAheadOfExifDoesNotHideTheOrientation() throws IOException {
        byte[] plain = Files.readAllBytes(Shared.file("models/images/hopper_orientation_6.jpg"));
        byte[] xmp = "http://ns.adobe.com/xap/1.0/\0<x:xmpmeta xmlns:x='adobe:ns:meta/'/>".getBytes(UTF_8);
        ByteBuffer both = ByteBuffer.allocate(plain.length + xmp.length + 4);
        both.put(plain, 0, 2)
                .putShort((short) 0xffe1)
                .putShort((short) (xmp.length + 2))
                .put(xmp)
                .put(plain, 2, plain.length - 2);
        assertThat(Image.decode(both.array()).pixels())
                .isEqualTo(Image.decode(plain).pixels())
                .isNotEqualTo(new StoredPixels().decode(plain, Limits.DEFAULT));
    }

    @ParameterizedTest
    @ValueSource(strings = {"bmp", "tiff", "png", "pnm"})
    void losslessFormatsKeepEveryPixel(String format) throws IOException {
        byte[] rgb = new byte[5 * 3 * 3];
        new Random(0).nextBytes(rgb);
        Image image = Image.frame(rgb, 5, 3, 15, PixelFormat.RGB);
        Drawing copy = Drawing.on(image);
        assertThat(Image.of(copy.picture()).pixels()).isEqualTo(image.pixels());
        assertThat(Image.decode(copy.encode(format)).pixels()).isEqualTo(image.pixels());
    }

    @Test
    void aFileThatIsCutOffIsRefused() throws IOException {
        for (String name : List.of(
                "hopper.jpg", "progressive_cat.jpg", "basn2c08.png", "hopper.webp", "blue-purple-pink.lossless.webp")) {
            byte[] whole = Files.readAllBytes(Shared.file("models/images/" + name));
            for (int length : new int[] {0, 3, 30, whole.length / 2}) {
                assertThatThrownBy(() -> Image.decode(Arrays.copyOf(whole, length)), "%s bytes of %s", length, name)
                        .isInstanceOf(OnwardException.class);
            }
        }
        assertThatThrownBy(() -> Image.decode("P5 60000 60000 255 ".getBytes(UTF_8)))
                .hasMessageContaining("60000x60000 is past the limit 'pixels'");
    }

    @Test
    void labelsReadAlikeHoweverTheyWereSaved(@TempDir Path folder) throws IOException {
        for (String text : List.of("café\nñandú\n", "café\r\nñandú\r\n\r\n", "\uFEFFcafé\r\nñandú")) {
            assertThat(Labels.read(Files.writeString(folder.resolve("labels.txt"), text)))
                    .containsExactly("café", "ñandú");
        }
        Path latin = Files.writeString(folder.resolve("labels.txt"), "café", StandardCharsets.ISO_8859_1);
        assertThatThrownBy(() -> Labels.read(latin)).hasMessageContaining("UTF-8");
    }

    /** The two decoders round differently, and a wrong order of channels or rows would differ by tens of levels. */
    @Test
    void nvjpegAgreesWithTheHost() throws IOException {
        Device gpu = Devices.on(Device.cuda(0)).device();
        assumeTrue(DeviceJpegs.isAvailable(gpu), "nvJPEG is not installed");
        List<String> onDevice = List.of("images/hopper.jpg", "images/progressive_cat.jpg", "photos/rocket.jpg");
        List<String> onHost =
                List.of("images/hopper_orientation_6.jpg", "images/hopper_gray.jpg", "images/pil_sample_cmyk.jpg");
        Stream.concat(onDevice.stream(), onHost.stream()).parallel().forEach(name -> {
            Path file = Shared.file("models/" + name);
            try (Image image = Image.read(file, gpu)) {
                assertThat(image.devicePixels().isPresent()).as(name).isEqualTo(onDevice.contains(name));
                var errors = ImageCases.differences(
                                image.pixels(), Image.read(file).pixels())
                        .summaryStatistics();
                assertThat(errors.getAverage()).as("%s %s", name, errors).isLessThan(1);
            }
        });
        byte[] whole = Files.readAllBytes(Shared.file("models/photos/rocket.jpg"));
        assertThatThrownBy(() -> Image.decode(Arrays.copyOf(whole, whole.length / 2), gpu))
                .hasMessageContaining("cut off");
    }
}
