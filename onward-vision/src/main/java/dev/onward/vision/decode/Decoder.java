package dev.onward.vision.decode;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Limit;
import dev.onward.vision.decode.webp.WebP;
import java.awt.image.Raster;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.ImageInputStream;
import javax.imageio.stream.MemoryCacheImageInputStream;

/** Reads the first image of a file, without colour management. */
public final class Decoder {
    public static final long MOST_PIXELS = Limits.DEFAULT.imagePixels();

    /** Pixels as they are stored, and the EXIF orientation that makes them upright. */
    public record Decoded(Tensor pixels, int orientation) {}

    private Decoder() {}

    public static void requireSize(long width, long height) {
        if (width < 1 || height < 1 || height > MOST_PIXELS / width) {
            throw new OnwardException("expected 1 to " + MOST_PIXELS + " pixels, but found " + width + "x" + height);
        }
    }

    private static void requireSize(long width, long height, Limits limits) {
        Limit.PIXELS.require(limits, width * height, "an image of " + width + "x" + height);
        requireSize(width, height);
    }

    /** Whether a file that starts with these bytes is meant to be an image. */
    public static boolean recognises(byte[] start) {
        return WebP.recognises(start) || ImageIO.getImageReaders(stream(start)).hasNext();
    }

    public static Decoded decode(byte[] file, Limits limits) {
        try (ImageInputStream in = stream(file)) {
            if (WebP.recognises(file)) {
                Tensor pixels = WebP.decode(file, (width, height) -> requireSize(width, height, limits));
                return new Decoded(pixels, Orientations.of(file));
            }
            Iterator<ImageReader> readers = ImageIO.getImageReaders(in);
            if (!readers.hasNext()) {
                throw new OnwardException("expected a JPEG, PNG, WebP, BMP, TIFF, GIF or PNM image, but found "
                        + (file.length == 0 ? "an empty file" : "other content"));
            }
            ImageReader reader = readers.next();
            try {
                reader.setInput(in, true, true);
                requireSize(reader.getWidth(0), reader.getHeight(0), limits);
                return decode(reader, file);
            } finally {
                reader.dispose();
            }
        } catch (OnwardException e) {
            throw e;
        } catch (OutOfMemoryError e) {
            throw new OnwardException("the image cannot be decoded: it needs more memory than Java's heap has left", e);
        } catch (IOException | RuntimeException e) {
            // The readers report damage with many kinds of exception.
            String reason = e.getMessage() == null ? "it is damaged or cut off" : e.getMessage();
            throw new OnwardException("the image cannot be decoded: " + reason, e);
        }
    }

    private static Decoded decode(ImageReader reader, byte[] file) throws IOException {
        JpegHeader jpeg = JpegHeader.of(file).orElse(null);
        if (jpeg == null) {
            return new Decoded(Rasters.pixels(reader.read(0)), Orientations.of(file));
        }
        // The reader only warns of a missing end, and paints the rest grey.
        List<String> warnings = new ArrayList<>();
        reader.addIIOReadWarningListener((_, warning) -> warnings.add(warning));
        // Reading the raster leaves out Java's colour management, which is slow and which Python's decoders lack.
        Raster samples = reader.readRaster(0, null);
        if (warnings.stream().anyMatch(warning -> warning.contains("Truncated"))) {
            throw new OnwardException("the image cannot be decoded: the file is cut off");
        }
        return new Decoded(JpegColours.pixels(samples, jpeg.hasChroma()), jpeg.orientation());
    }

    private static ImageInputStream stream(byte[] file) {
        return new MemoryCacheImageInputStream(new ByteArrayInputStream(file));
    }
}
