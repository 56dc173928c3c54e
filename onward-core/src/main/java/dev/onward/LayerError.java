package dev.onward;

import java.util.List;

/**
 * How far one tensor inside a model is from the reference's.
 *
 * @param node the node of the model's file that yields it, or the model's output that it is
 * @param fused the other nodes that the same kernel computes, of which any may be the cause
 * @param stored the type and shape in which the tested model holds it
 * @param relativeL2 the length of the difference over that of the reference; infinite if shapes or non-finite elements
 *     differ
 * @param tolerance the largest {@code relativeL2} that counts as rounding
 * @param note what differs besides rounding, such as an overflow; else empty
 */
public record LayerError(
        String node, List<String> fused, String stored, double relativeL2, double tolerance, String note) {
    public LayerError {
        fused = List.copyOf(fused);
    }

    public boolean partsWays() {
        return relativeL2 > tolerance;
    }
}
