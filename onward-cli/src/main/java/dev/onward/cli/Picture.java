package dev.onward.cli;

import dev.onward.OnwardException;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.IndexColorModel;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.FileImageInputStream;
import javax.imageio.stream.ImageInputStream;

/** An image as one grey plane or three planes of red, green and blue, each row-major with values from 0 to 1. */
record Picture(int height, int width, List<float[]> planes) {
    static final long MOST_PIXELS = 1 << 26;

    /** The pixels as stored, without alpha; empty if the file is in no format that ImageIO knows. */
    static Optional<Picture> read(Path file) {
        try (ImageInputStream in = new FileImageInputStream(file.toFile())) {
            Iterator<ImageReader> readers = ImageIO.getImageReaders(in);
            return readers.hasNext() ? Optional.of(of(decode(readers.next(), in))) : Optional.empty();
        } catch (IOException | RuntimeException e) {
            throw new OnwardException(file + ": the image cannot be decoded: " + e.getMessage(), e);
        }
    }

    private static BufferedImage decode(ImageReader reader, ImageInputStream in) throws IOException {
        try {
            reader.setInput(in, true, true);
            requireSize(reader.getHeight(0), reader.getWidth(0));
            // The JPEG reader only warns of a missing end, and paints the rest grey.
            reader.addIIOReadWarningListener((_, warning) -> {
                if (warning.contains("Truncated")) {
                    throw new OnwardException("the file is cut off");
                }
            });
            return reader.read(0);
        } finally {
            reader.dispose();
        }
    }

    static void requireSize(long height, long width) {
        if (height < 1 || width < 1 || height > MOST_PIXELS / width) {
            throw new OnwardException("expected 1 to " + MOST_PIXELS + " pixels, but found " + width + "x" + height);
        }
    }

    private static Picture of(BufferedImage image) {
        int height = image.getHeight();
        int width = image.getWidth();
        ColorSpace space = image.getColorModel().getColorSpace();
        // getRGB would change the gamma of grey samples, and drop the low bits of deep ones.
        boolean direct = !(image.getColorModel() instanceof IndexColorModel)
                && (space.getType() == ColorSpace.TYPE_GRAY || space.getType() == ColorSpace.TYPE_RGB);
        int[] packed = direct ? new int[0] : image.getRGB(0, 0, width, height, null, 0, width);
        List<float[]> planes = new ArrayList<>();
        for (int band = 0; band < (direct ? space.getNumComponents() : 3); band++) {
            float[] plane = new float[height * width];
            if (direct) {
                image.getRaster().getSamples(0, 0, width, height, band, plane);
            }
            float most = direct ? (1L << image.getColorModel().getComponentSize(band)) - 1 : 255;
            for (int i = 0; i < plane.length; i++) {
                plane[i] = (direct ? plane[i] : (packed[i] >> (16 - 8 * band)) & 255) / most;
            }
            planes.add(plane);
        }
        return new Picture(height, width, planes);
    }

    /** With one or three planes. Grey is the luma of ITU-R BT.601. */
    Picture withChannels(int channels) {
        float[] first = planes.getFirst();
        if (channels == planes.size()) {
            return this;
        }
        if (channels == 3) {
            return new Picture(height, width, List.of(first, first, first));
        }
        float[] grey = new float[first.length];
        for (int i = 0; i < grey.length; i++) {
            grey[i] = 0.299f * first[i] + 0.587f * planes.get(1)[i] + 0.114f * planes.get(2)[i];
        }
        return new Picture(height, width, List.of(grey));
    }

    /** Stretched by a bilinear filter, which widens when shrinking so that every pixel counts. */
    Picture resized(int newHeight, int newWidth) {
        return new Picture(
                newHeight,
                newWidth,
                planes.stream()
                        .map(plane -> resizeAndTranspose(resizeAndTranspose(plane, width, newWidth), height, newHeight))
                        .toList());
    }

    private static float[] resizeAndTranspose(float[] plane, int length, int newLength) {
        int rows = plane.length / length;
        float[] result = new float[Math.multiplyExact(rows, newLength)];
        double scale = (double) length / newLength;
        double radius = Math.max(1, scale);
        for (int column = 0; column < newLength; column++) {
            double centre = (column + 0.5) * scale - 0.5;
            int first = Math.max(0, (int) Math.ceil(centre - radius));
            int last = Math.min(length - 1, (int) Math.floor(centre + radius));
            for (int row = 0; row < rows; row++) {
                double sum = 0;
                double weights = 0;
                for (int source = first; source <= last; source++) {
                    double weight = 1 - Math.abs(source - centre) / radius;
                    sum += weight * plane[row * length + source];
                    weights += weight;
                }
                result[column * rows + row] = (float) (sum / weights);
            }
        }
        return result;
    }
}
