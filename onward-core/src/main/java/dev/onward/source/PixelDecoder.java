package dev.onward.source;

import dev.onward.Limits;
import dev.onward.Tensor;

/** Decodes images for a model that takes them as files. It is found through {@link java.util.ServiceLoader}. */
public interface PixelDecoder {
    /** The pixels as they are stored, not turned upright: uint8 [height, width, 3], red first. */
    Tensor decode(byte[] file, Limits limits);
}
