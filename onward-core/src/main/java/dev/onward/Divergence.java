package dev.onward;

import java.util.List;
import java.util.Optional;

/**
 * Where two runs of a model part ways.
 *
 * @param layers each tensor that the tested model stores, in the model's order, and last the outputs
 * @param first the first node whose output is past its tolerance
 * @param failure why the tested model's call failed, if it did; the layers then end there
 */
public record Divergence(List<LayerError> layers, Optional<LayerError> first, Optional<String> failure) {
    public Divergence {
        layers = List.copyOf(layers);
    }

    public boolean agrees() {
        return first.isEmpty() && failure.isEmpty();
    }
}
