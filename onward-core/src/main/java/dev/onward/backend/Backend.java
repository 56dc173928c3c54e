package dev.onward.backend;

import dev.onward.kernel.Schedule;
import dev.onward.passes.Pass;
import java.util.List;

/** A device as one model uses it. It is thread-safe. */
public interface Backend extends AutoCloseable {
    Memory memory();

    Schedule schedule();

    /** Rewrites that suit this device's tuned kernels. They run before patterns are claimed. */
    default List<Pass> passes() {
        return List.of();
    }

    /** Whether kernels for exact sizes are so much faster that a model's first input shape should get its own. */
    default boolean specialises() {
        return false;
    }

    Unit newUnit();

    Stream newStream();

    /** Called once every unit and stream is closed. */
    @Override
    void close();
}
