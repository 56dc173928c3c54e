package dev.onward.formats.onnx;

import static dev.onward.ElementType.UINT8;

import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.ops.Texts;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.MemoryCacheImageInputStream;

/** The ImageDecoder operator, which runs ImageIO on the host. */
final class ImageDecoding {
    private static final long MOST_PIXELS = 1 << 27;

    private ImageDecoding() {}

    static Val decode(NodeContext n) {
        String format = n.choice("pixel_format", "RGB", "BGR", "Grayscale");
        int channels = format.equals("Grayscale") ? 1 : 3;
        List<Dim> shape =
                List.of(Symbol.size("height").dim(), Symbol.size("width").dim(), Dim.of(channels));
        return Texts.onHost(n.g(), List.of(n.input(0)), UINT8, shape, inputs -> {
            try {
                return pixels(read(inputs.getFirst().toByteArray()), channels, format.equals("BGR"));
            } catch (IOException | RuntimeException e) {
                // ImageIO's readers report damage with many kinds of exception.
                throw new OnwardException("cannot decode the image: " + e.getMessage(), e);
            }
        });
    }

    private static BufferedImage read(byte[] file) throws IOException {
        try (var stream = new MemoryCacheImageInputStream(new ByteArrayInputStream(file))) {
            Iterator<ImageReader> readers = ImageIO.getImageReaders(stream);
            if (!readers.hasNext()) {
                throw new IOException("expected a format that ImageIO reads, such as JPEG, PNG, BMP or TIFF");
            }
            ImageReader reader = readers.next();
            try {
                reader.setInput(stream);
                long pixels = (long) reader.getWidth(0) * reader.getHeight(0);
                if (pixels > MOST_PIXELS) {
                    throw new IOException("expected at most " + MOST_PIXELS + " pixels, but found " + pixels);
                }
                return reader.read(0);
            } finally {
                reader.dispose();
            }
        }
    }

    private static Tensor pixels(BufferedImage image, int channels, boolean blueFirst) {
        byte[] bytes = new byte[image.getHeight() * image.getWidth() * channels];
        int at = 0;
        for (int y = 0; y < image.getHeight(); y++) {
            for (int x = 0; x < image.getWidth(); x++) {
                int rgb = rgb(image, x, y);
                for (int channel = 0; channel < channels; channel++) {
                    bytes[at++] = (byte) (channels == 1 ? luma(rgb) : rgb >> (8 * (blueFirst ? channel : 2 - channel)));
                }
            }
        }
        return Tensor.of(UINT8, bytes, image.getHeight(), image.getWidth(), channels);
    }

    /** Java takes grey samples to be linear, and would brighten them on the way to RGB. */
    private static int rgb(BufferedImage image, int x, int y) {
        if (image.getColorModel().getColorSpace().getType() != ColorSpace.TYPE_GRAY) {
            return image.getRGB(x, y);
        }
        long largest = (1L << image.getColorModel().getComponentSize(0)) - 1;
        return (int) (image.getRaster().getSample(x, y, 0) * 255L / largest) * 0x010101;
    }

    /** By the weights of ITU-R BT.601. */
    private static int luma(int rgb) {
        return (int) Math.round(0.299 * ((rgb >> 16) & 0xff) + 0.587 * ((rgb >> 8) & 0xff) + 0.114 * (rgb & 0xff));
    }
}
