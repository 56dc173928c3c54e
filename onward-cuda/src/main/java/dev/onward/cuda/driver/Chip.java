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

    /** Whether tf32 is several times as fast as fp32, as it is on the chips for data centres. */
    public boolean hasFastTf32() {
        return capability == 80 || capability == 90 || capability / 10 == 10;
    }

    /** The most shared memory that a block can have. */
    public int sharedBytes() {
        return (capability < 80 ? 64 : capability == 80 ? 163 : hasFastTf32() ? 227 : 99) << 10;
    }

    /** Whether the tensor cores take bf16 and tf32. */
    public boolean isAmpereOrNewer() {
        return capability >= 80;
    }
}
