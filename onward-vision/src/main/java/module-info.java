/** Goes from an image to classes, boxes or masks. */
module dev.onward.vision {
    requires transitive dev.onward.core;
    requires transitive java.desktop;
    requires com.fasterxml.jackson.core;
    requires metadata.extractor;

    exports dev.onward.vision;

    provides dev.onward.source.PixelDecoder with
            dev.onward.vision.decode.StoredPixels;
}
