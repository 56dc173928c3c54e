package dev.onward.vision.decode;

import dev.onward.Limits;
import dev.onward.Tensor;
import dev.onward.source.PixelDecoder;

/** Lends the decoder to models that decode images themselves. */
public final class StoredPixels implements PixelDecoder {
    @Override
    public Tensor decode(byte[] file, Limits limits) {
        return Rasters.rgb(Decoder.decode(file, limits).pixels());
    }
}
