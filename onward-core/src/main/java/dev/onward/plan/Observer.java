package dev.onward.plan;

import dev.onward.PlanStep;
import dev.onward.backend.Binding;
import dev.onward.backend.Launch;
import dev.onward.backend.Stream;
import java.util.SortedMap;
import java.util.function.Supplier;

/** Runs the steps of one call in the executor's place, so as to look at each. */
interface Observer {
    /** Forgets what it has seen, because the call starts again on another plan. */
    void restart();

    /**
     * Runs a segment's launches in order.
     *
     * @param launches by the number of their step; a step without work has none
     */
    void launch(Segment segment, SortedMap<Integer, Launch> launches, Binding binding, Stream stream);

    /** Does a step that is no kernel. */
    default <T> T around(PlanStep step, Stream stream, Supplier<T> action) {
        return action.get();
    }
}
