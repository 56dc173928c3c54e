package dev.onward.backend;

import dev.onward.kernel.Schedule;
import dev.onward.passes.Pass;
import java.util.List;

/** A device as one model uses it. It is thread-safe. */
public interface Backend extends AutoCloseable {
    /** The model's share, from which everything that its units and streams hold is taken. */
    Memory memory();

    Schedule schedule();

    /** As {@link dev.onward.ir.GraphBuilder#isWide}. */
    default boolean isWide() {
        return schedule() == Schedule.THREADS;
    }

    /** Rewrites that suit this device's tuned kernels. They run before patterns are claimed. */
    default List<Pass> passes() {
        return List.of();
    }

    /** Whether what has been compiled so far would be so much faster at exact sizes that it pays to compile it again. */
    default boolean specialises() {
        return false;
    }

    Unit newUnit();

    Stream newStream();

    /** Called once every unit and stream is closed. */
    @Override
    void close();
}
