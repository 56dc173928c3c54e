package dev.onward.vision;

import java.util.Locale;

/** How an image is brought to the size that a model takes. */
public enum Fit {
    /** Scaled to fit, and padded with the grey 114. */
    LETTERBOX,
    STRETCH,
    /** The shorter side is scaled to fit, and the middle is taken. */
    CROP,
    /** The model takes the image at its own size. */
    NONE;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
