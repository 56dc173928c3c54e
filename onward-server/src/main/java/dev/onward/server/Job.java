package dev.onward.server;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.Value;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** A request on its way through a model. */
final class Job {
    private record Row(ElementType type, List<Long> shape) {}

    final Map<String, Value> inputs;
    final Deadline deadline;
    final long queuedAt = System.nanoTime();
    final CompletableFuture<Map<String, Tensor>> results = new CompletableFuture<>();
    /** The first size that all inputs share, or 0 if this cannot be part of a batch. */
    final long rows;

    private final Map<String, Row> layout = new HashMap<>();

    Job(Map<String, Value> inputs, Deadline deadline) {
        this.inputs = inputs;
        this.deadline = deadline;
        long shared = -1;
        for (var input : inputs.entrySet()) {
            if (input.getValue() instanceof Tensor tensor && tensor.rank() > 0) {
                shared = shared < 0 || shared == tensor.size(0) ? tensor.size(0) : 0;
                List<Long> row = Arrays.stream(tensor.shape()).skip(1).boxed().toList();
                layout.put(input.getKey(), new Row(tensor.type(), row));
            } else {
                shared = 0;
            }
        }
        this.rows = Math.max(0, shared);
    }

    boolean canJoin(Job other) {
        return rows > 0 && other.rows > 0 && layout.equals(other.layout);
    }

    Tensor input(String name) {
        return (Tensor) Objects.requireNonNull(inputs.get(name));
    }
}
