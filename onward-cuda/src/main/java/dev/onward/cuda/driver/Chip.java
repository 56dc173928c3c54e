package dev.onward.cuda.driver;

/**
 * What code is generated for.
 *
 * @param capability ten times the major number of the compute capability, plus the minor
 */
public record Chip(int capability, int multiprocessors) {
    /** Turing, the first with the tensor-core instructions that the portable template uses. */
    public static final int OLDEST = 75;

    /** Whether the wgmma instructions exist, which later chips have dropped again. */
    public boolean isHopper() {
        return capability == 90;
    }

    /** Whether a kernel may start while the one before it is still running. */
    public boolean overlapsLaunches() {
        return capability >= 90;
    }

    /** Whether the tensor cores take bf16 and tf32. */
    public boolean isAmpereOrNewer() {
        return capability >= 80;
    }
}
