package dev.onward;

import java.util.List;
import java.util.Locale;

/**
 * One thing that a call does, once the model's nodes have been fused into kernels.
 *
 * @param node the node of the model's file that the step is named after, or the input or output that it copies
 * @param fused the other nodes whose work the step does
 * @param work what runs and what it writes, such as {@code Conv 3x3 of 64 channels to float16[1, 64, 56, 56]}
 * @param multiplyAdds those of a convolution, a matrix product or attention whose sizes are known; otherwise 0
 */
public record PlanStep(Kind kind, String node, List<String> fused, String work, long multiplyAdds) {
    public enum Kind {
        /** A kernel on the device. */
        COMPUTE,
        /** A copy of an input to the device, or of an output from it. */
        COPY,
        /** Work of the host between kernels, such as reading a size from the device. */
        HOST;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public PlanStep {
        fused = List.copyOf(fused);
    }

    /** A step that is no kernel. */
    public PlanStep(Kind kind, String node, String work) {
        this(kind, node, List.of(), work, 0);
    }
}
