package dev.onward.vision.decode;

import static dev.onward.ElementType.UINT8;

import dev.onward.OnwardException;
import dev.onward.Tensor;
import java.awt.image.DataBuffer;
import java.awt.image.DataBufferByte;
import java.awt.image.PixelInterleavedSampleModel;
import java.awt.image.Raster;
import java.awt.image.SampleModel;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.stream.IntStream;

/** Turns the components of a JPEG into grey or RGB, by the equations of JFIF in 16-bit fixed point. */
final class JpegColours {
    private static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final int HALF = 1 << 15;
    private static final int RED_FROM_CR = fixed(1.402);
    private static final int GREEN_FROM_CB = fixed(0.34414);
    private static final int GREEN_FROM_CR = fixed(0.71414);
    private static final int BLUE_FROM_CB = fixed(1.772);

    private JpegColours() {}

    private static int fixed(double factor) {
        return (int) Math.round(factor * (1 << 16));
    }

    static Tensor pixels(Raster raster, boolean hasChroma) {
        int components = raster.getNumBands();
        if (components != 1 && components != 3 && components != 4) {
            throw new OnwardException("expected a JPEG of 1, 3 or 4 components, but found " + components);
        }
        byte[] samples = samples(raster);
        if (hasChroma) {
            removeChroma(samples, raster.getWidth(), components);
        }
        byte[] bytes = components == 4 ? fromInks(samples, hasChroma) : samples;
        return Tensor.wrap(
                UINT8, MemorySegment.ofArray(bytes), raster.getHeight(), raster.getWidth(), Math.min(components, 3));
    }

    /** The raster's own array where that is in order. G1 takes long over each new array of a picture's size. */
    private static byte[] samples(Raster raster) {
        int bands = raster.getNumBands();
        int row = raster.getWidth() * bands;
        SampleModel dense = new PixelInterleavedSampleModel(
                DataBuffer.TYPE_BYTE,
                raster.getWidth(),
                raster.getHeight(),
                bands,
                row,
                IntStream.range(0, bands).toArray());
        return raster.getSampleModel().equals(dense)
                        && raster.getDataBuffer() instanceof DataBufferByte bytes
                        && bytes.getData().length == row * raster.getHeight()
                ? bytes.getData()
                : (byte[]) raster.getDataElements(0, 0, raster.getWidth(), raster.getHeight(), null);
    }

    /** Each pixel of a row becomes an int, so that the JIT compiler can vectorise the arithmetic. */
    private static void removeChroma(byte[] samples, int width, int components) {
        int length = width * components;
        byte[] row = new byte[length + Integer.BYTES];
        int[] stored = new int[width];
        int[] colours = new int[width];
        for (int start = 0; start < samples.length; start += length) {
            System.arraycopy(samples, start, row, 0, length);
            unpack(row, components, stored);
            redAndBlue(stored, colours);
            addGreen(stored, colours);
            pack(colours, components, row);
            System.arraycopy(row, 0, samples, start, length);
        }
    }

    private static void unpack(byte[] row, int components, int[] pixels) {
        for (int x = 0; x < pixels.length; x++) {
            pixels[x] = (int) INTS.get(row, x * components);
        }
    }

    private static void pack(int[] pixels, int components, byte[] row) {
        for (int x = 0; x < pixels.length; x++) {
            INTS.set(row, x * components, pixels[x]);
        }
    }

    private static void redAndBlue(int[] stored, int[] colours) {
        for (int x = 0; x < stored.length; x++) {
            int pixel = stored[x];
            colours[x] =
                    level(pixel, RED_FROM_CR * chroma(pixel, 2)) | level(pixel, BLUE_FROM_CB * chroma(pixel, 1)) << 16;
        }
    }

    /** The fourth byte stays. */
    private static void addGreen(int[] stored, int[] colours) {
        for (int x = 0; x < stored.length; x++) {
            int pixel = stored[x];
            int green = level(pixel, -GREEN_FROM_CB * chroma(pixel, 1) - GREEN_FROM_CR * chroma(pixel, 2));
            colours[x] |= green << 8 | (pixel & 0xff000000);
        }
    }

    private static int chroma(int pixel, int component) {
        return (pixel >> (8 * component) & 255) - 128;
    }

    private static int level(int pixel, int change) {
        return Math.min(Math.max((pixel & 255) + ((change + HALF) >> 16), 0), 255);
    }

    /** CMYK files hold the light that each ink leaves, but YCCK's first three components give the inks themselves. */
    private static byte[] fromInks(byte[] samples, boolean hasChroma) {
        byte[] rgb = new byte[samples.length / 4 * 3];
        for (int i = 0; i < rgb.length; i++) {
            int pixel = i / 3 * 4;
            int sample = samples[pixel + i % 3] & 255;
            rgb[i] = (byte) (((hasChroma ? 255 - sample : sample) * (samples[pixel + 3] & 255) + 127) / 255);
        }
        return rgb;
    }
}
