package dev.onward.vision;

import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Images;
import dev.onward.ops.Resizes;
import dev.onward.ops.Sampler;
import java.util.Locale;

/** A way to resize, named for the library whose pixels it gives. */
public enum Resampler {
    OPENCV_NEAREST,
    OPENCV_LINEAR,
    OPENCV_CUBIC,
    OPENCV_AREA,
    PILLOW_NEAREST,
    /** Unlike OpenCV's, Pillow's filters widen when shrinking. So do torchvision's, with {@code antialias}. */
    PILLOW_LINEAR,
    PILLOW_CUBIC,
    /** Pillow's {@code BOX}. */
    PILLOW_AREA;

    Val resize(GraphBuilder g, Val x, Dim height, Dim width) {
        return switch (this) {
            case OPENCV_NEAREST -> Images.openCvNearest(g, x, height, width);
            case OPENCV_LINEAR -> Images.interpolate(g, x, height, width, Sampler.Kernel.LINEAR);
            case OPENCV_CUBIC -> Images.interpolate(g, x, height, width, Sampler.Kernel.CUBIC);
            case OPENCV_AREA -> Images.openCvArea(g, x, height, width);
            case PILLOW_NEAREST -> Images.pillowNearest(g, x, height, width);
            case PILLOW_LINEAR -> Images.pillow(g, x, height, width, Resizes.Filter.linear(true, true));
            case PILLOW_CUBIC -> Images.pillow(g, x, height, width, Resizes.Filter.cubic(-0.5, true, true));
            case PILLOW_AREA -> Images.pillowBox(g, x, height, width);
        };
    }

    /** Such as {@code opencv-linear}. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
