package dev.onward.cpu;

import dev.onward.OnwardException;
import java.util.List;

/**
 * What code is written for.
 *
 * @param lanes the floats in a vector, or 1 for scalar code
 * @param checked whether each access is tested against the buffers of its launch
 */
record Target(int lanes, boolean checked) {
    private static final String WIDTH_PROPERTY = "onward.cpu.vectorBits";
    private static final String CHECK_PROPERTY = "onward.cpu.checkBounds";
    private static final String MODULE = "jdk.incubator.vector";
    private static final int WIDEST = 512;

    /** The lanes that this JVM has instructions for. */
    static final int NATIVE_LANES = nativeLanes();

    /** Reads the system properties. */
    static Target current() {
        String bits = System.getProperty(WIDTH_PROPERTY, Integer.toString(NATIVE_LANES * Float.SIZE));
        List<String> allowed = NATIVE_LANES == 1 ? List.of("32") : List.of("32", "128", "256", "512");
        if (!allowed.contains(bits)) {
            throw new OnwardException(
                    "expected " + WIDTH_PROPERTY + " to be one of " + allowed + ", but found " + bits);
        }
        return new Target(Integer.parseInt(bits) / Float.SIZE, Boolean.getBoolean(CHECK_PROPERTY));
    }

    private static int nativeLanes() {
        try {
            Class<?> shape = Class.forName(MODULE + ".VectorShape");
            int bits = (int) shape.getMethod("vectorBitSize")
                    .invoke(shape.getMethod("preferredShape").invoke(null));
            return bits < 128 ? 1 : Integer.highestOneBit(Math.min(bits, WIDEST)) / Float.SIZE;
        } catch (ClassNotFoundException _) {
            System.getLogger(Target.class.getName())
                    .log(
                            System.Logger.Level.WARNING,
                            "The CPU kernels are scalar and several times slower: start Java with --add-modules {0}",
                            MODULE);
            return 1;
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the Vector API of this JDK is not the expected one", e);
        }
    }

    int vectorBytes() {
        return lanes * Float.BYTES;
    }

    /** The second-level cache that is assumed. Processors with AVX-512 have one or two megabytes. */
    int cacheBytes() {
        return lanes == 16 ? 1 << 21 : 1 << 19;
    }

    /** A count of floats, rounded up to whole vectors. */
    int padded(int floats) {
        return Math.ceilDiv(floats, lanes) * lanes;
    }

    /** Whether the JIT compiler can turn this target's vectors into instructions. */
    boolean isAccelerated() {
        return lanes > 1 && lanes <= NATIVE_LANES && !checked;
    }

    @Override
    public String toString() {
        return lanes == 1 ? "scalar code" : lanes * Float.SIZE + "-bit vectors";
    }
}
