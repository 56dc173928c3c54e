package dev.onward.cli;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ElementType.UINT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.vision.Image;
import dev.onward.vision.PixelFormat;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ImageInputTest {
    @TempDir
    Path folder;

    private Image saved(BufferedImage image) throws IOException {
        ImageIO.write(image, "png", folder.resolve("a.png").toFile());
        return Image.read(folder.resolve("a.png"));
    }

    @ParameterizedTest
    @ValueSource(ints = {BufferedImage.TYPE_INT_RGB, BufferedImage.TYPE_4BYTE_ABGR, BufferedImage.TYPE_BYTE_INDEXED})
    void theInputChoosesLayoutTypeAndChannels(int storage) throws IOException {
        BufferedImage image = new BufferedImage(2, 1, storage);
        image.setRGB(0, 0, 0xffff3300);
        image.setRGB(1, 0, 0xff0066cc);
        Image picture = saved(image);
        assertThat(ImageInput.of(picture, Port.tensor("x", FLOAT32, -1, 3, -1, -1)))
                .isEqualTo(Tensor.of(new float[] {1, 0, 0.2f, 0.4f, 0, 0.8f}, 1, 3, 1, 2));
        assertThat(ImageInput.of(picture, Port.tensor("x", UINT8, -1, -1, 3)))
                .isEqualTo(
                        Tensor.of(new int[] {255, 51, 0, 0, 102, 204}, 1, 2, 3).convert(UINT8));
        assertThat(ImageInput.of(picture, Port.tensor("x", UINT8, 1, 1, -1, -1)).toIntArray())
                .containsExactly(106, 83);
    }

    @ParameterizedTest
    @ValueSource(ints = {BufferedImage.TYPE_BYTE_GRAY, BufferedImage.TYPE_USHORT_GRAY})
    void greyKeepsItsSamples(int storage) throws IOException {
        BufferedImage image = new BufferedImage(1, 1, storage);
        image.getRaster().setSample(0, 0, 0, ((1 << image.getColorModel().getPixelSize()) - 1) / 5);
        assertThat(ImageInput.of(saved(image), Port.tensor("x", FLOAT32, 3, -1, -1))
                        .toFloatArray())
                .containsExactly(0.2f, 0.2f, 0.2f);
    }

    /** Shrinking weighs the pixels 3:3:1 at an edge, and growing puts new centres at quarters. */
    @Test
    void aFixedSizeIsReachedBilinearly() {
        Image ramp = Image.of(Tensor.of(new float[] {0, 7, 14, 21, 4, 11, 18, 25}, 2, 4, 1), PixelFormat.GREY);
        assertThat(ImageInput.of(ramp, Port.tensor("x", FLOAT32, 1, 1, 4, 2)).toFloatArray())
                .containsExactly(new float[] {5, 16, 6, 17, 8, 19, 9, 20}, within(1e-5f));
    }

    @Test
    void whatCannotBeKnownIsRefused() {
        Image dot = Image.frame(new byte[1], 1, 1, 1, PixelFormat.GREY);
        for (Port port : List.of(
                Port.tensor("x", INT64, 1, 3, 8, 8),
                Port.tensor("x", FLOAT32, 1, 784),
                Port.tensor("x", FLOAT32, 2, 3, 8, 8),
                Port.tensor("x", FLOAT32, 1, 3, 8, 3),
                Port.tensor("x", FLOAT32, -1, -1, -1, -1),
                new Port("x", Port.Kind.TENSOR, false, FLOAT32, null))) {
            assertThatThrownBy(() -> ImageInput.of(dot, port)).hasMessageContaining("but found " + port.description());
        }
    }

    @Test
    void aCutOffJpegIsRefused() throws IOException {
        BufferedImage noise = new BufferedImage(64, 64, BufferedImage.TYPE_INT_RGB);
        noise.setRGB(0, 0, 64, 64, new Random(0).ints(64 * 64).toArray(), 0, 64);
        Path file = folder.resolve("a.jpg");
        ImageIO.write(noise, "jpg", file.toFile());
        Files.write(file, Arrays.copyOf(Files.readAllBytes(file), (int) Files.size(file) - 500));
        assertThatThrownBy(() -> Image.read(file)).hasMessageContaining("cut off");
    }
}
