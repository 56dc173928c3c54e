package dev.onward;

import java.util.Locale;

/**
 * The precision of convolutions and matrix products. Sums are always accumulated in fp32, and a model's inputs and
 * outputs keep the types that it declares.
 */
public enum Precision {
    /** The model's own types, where fp32 means full fp32 accuracy. */
    MODEL,
    /** Full fp32 accuracy, even for a model that was saved in half precision. */
    FP32,
    TF32,
    FP16,
    BF16;

    /** Refuses a reduced precision on a device that has none, rather than running in another. */
    public void requireFull(Device device) {
        if (this != MODEL && this != FP32) {
            throw new OnwardException(this + " is not available on the device " + device + ", which computes in fp32");
        }
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
