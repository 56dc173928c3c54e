package dev.onward.vision.decode;

import static dev.onward.ElementType.UINT16;
import static dev.onward.ElementType.UINT8;

import dev.onward.ElementType;
import dev.onward.Tensor;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.ComponentColorModel;
import java.awt.image.DataBuffer;
import java.awt.image.IndexColorModel;
import java.awt.image.Raster;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Takes the samples of Java's images as they are: {@code getRGB} would brighten grey ones, and cut deep ones. */
public final class Rasters {
    private Rasters() {}

    /** Grey, RGB or RGBA, as uint8 or uint16. */
    public static Tensor pixels(BufferedImage image) {
        ColorModel model = image.getColorModel();
        int space = model.getColorSpace().getType();
        boolean plain = model instanceof ComponentColorModel
                && !model.isAlphaPremultiplied()
                && (space == ColorSpace.TYPE_GRAY || space == ColorSpace.TYPE_RGB)
                && (model.getTransferType() == DataBuffer.TYPE_BYTE
                        || model.getTransferType() == DataBuffer.TYPE_USHORT);
        return plain ? samples(image) : converted(image);
    }

    private static Tensor samples(BufferedImage image) {
        Raster raster = image.getRaster();
        int width = image.getWidth();
        int bands = raster.getNumBands();
        int channels = bands == 2 ? 4 : bands;
        ElementType type = raster.getTransferType() == DataBuffer.TYPE_BYTE ? UINT8 : UINT16;
        int[] bits = image.getColorModel().getComponentSize();
        if (type == UINT8 && bands == channels && Arrays.stream(bits).allMatch(size -> size == 8)) {
            byte[] bytes = (byte[]) raster.getDataElements(0, 0, width, image.getHeight(), null);
            return Tensor.wrap(UINT8, MemorySegment.ofArray(bytes), image.getHeight(), width, channels);
        }
        byte[] bytes = new byte[image.getHeight() * width * channels * type.bytes()];
        int[] row = new int[width * bands];
        for (int y = 0, at = 0; y < image.getHeight(); y++) {
            raster.getPixels(0, y, width, 1, row);
            for (int i = 0; i < width * channels; i++) {
                int band = bands == 2 ? i % channels / 3 : i % channels;
                long value = row[i / channels * bands + band] * ((1L << type.bits()) - 1) / ((1L << bits[band]) - 1);
                for (int part = 0; part < type.bytes(); part++) {
                    bytes[at++] = (byte) (value >> (8 * part));
                }
            }
        }
        return Tensor.wrap(type, MemorySegment.ofArray(bytes), image.getHeight(), width, channels);
    }

    private static Tensor converted(BufferedImage image) {
        int width = image.getWidth();
        int channels = image.getColorModel().hasAlpha() ? 4 : isGreyPalette(image.getColorModel()) ? 1 : 3;
        byte[] bytes = new byte[image.getHeight() * width * channels];
        int[] row = new int[width];
        for (int y = 0, at = 0; y < image.getHeight(); y++) {
            image.getRGB(0, y, width, 1, row, 0, width);
            for (int argb : row) {
                for (int channel = 0; channel < channels; channel++) {
                    bytes[at++] = (byte) Integer.rotateRight(argb, 16 - 8 * channel);
                }
            }
        }
        return Tensor.wrap(UINT8, MemorySegment.ofArray(bytes), image.getHeight(), width, channels);
    }

    private static boolean isGreyPalette(ColorModel model) {
        return model instanceof IndexColorModel palette
                && IntStream.range(0, palette.getMapSize())
                        .allMatch(i -> (palette.getRGB(i) & 0xffffff) == palette.getBlue(i) * 0x010101);
    }

    /** Decoded pixels as 8-bit RGB. Alpha is dropped, and so is the low byte of a deep sample. */
    public static Tensor rgb(Tensor pixels) {
        int channels = (int) pixels.size(2);
        int depth = pixels.type().bytes();
        if (channels == 3 && depth == 1) {
            return pixels;
        }
        byte[] source = pixels.toByteArray();
        byte[] target = new byte[pixels.count() / channels * 3];
        for (int from = depth - 1, to = 0; to < target.length; from += channels * depth) {
            for (int channel = 0; channel < 3; channel++) {
                target[to++] = source[channels == 1 ? from : from + channel * depth];
            }
        }
        return Tensor.wrap(UINT8, MemorySegment.ofArray(target), pixels.size(0), pixels.size(1), 3);
    }
}
