package dev.onward.vision.decode;

import static dev.onward.ElementType.UINT8;

import dev.onward.OnwardException;
import dev.onward.Tensor;
import java.awt.image.Raster;
import java.lang.foreign.MemorySegment;

/** Turns the components of a JPEG into grey or RGB, by the equations of JFIF in 16-bit fixed point. */
final class JpegColours {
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
        byte[] samples = (byte[]) raster.getDataElements(0, 0, raster.getWidth(), raster.getHeight(), null);
        int row = raster.getWidth() * components;
        for (int start = 0; hasChroma && start < samples.length; start += row) {
            removeChroma(samples, start, start + row, components);
        }
        byte[] bytes = components == 4 ? fromInks(samples, hasChroma) : samples;
        return Tensor.wrap(
                UINT8, MemorySegment.ofArray(bytes), raster.getHeight(), raster.getWidth(), Math.min(components, 3));
    }

    private static void removeChroma(byte[] samples, int from, int to, int components) {
        for (int i = from; i < to; i += components) {
            int luma = samples[i] & 255;
            int cb = (samples[i + 1] & 255) - 128;
            int cr = (samples[i + 2] & 255) - 128;
            samples[i] = limited(luma + ((RED_FROM_CR * cr + HALF) >> 16));
            samples[i + 1] = limited(luma + ((HALF - GREEN_FROM_CB * cb - GREEN_FROM_CR * cr) >> 16));
            samples[i + 2] = limited(luma + ((BLUE_FROM_CB * cb + HALF) >> 16));
        }
    }

    private static byte limited(int value) {
        return (byte) ((value & ~255) == 0 ? value : ~value >> 31);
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
