package dev.onward;

import java.util.List;

/** A way to call a model. Most models have only {@link #FORWARD}; a TorchScript module may have more. */
public record Method(String name, List<Port> inputs, List<Port> outputs) {
    public static final String FORWARD = "forward";

    public Method {
        inputs = List.copyOf(inputs);
        outputs = List.copyOf(outputs);
    }
}
