package dev.onward.plan;

import dev.onward.Limits;
import dev.onward.backend.Backend;
import dev.onward.backend.HostStream;
import dev.onward.backend.Stream;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What a session keeps from call to call: its stream, its memory, and the launches bound to both. */
final class Workspace implements AutoCloseable {
    /** A few megabytes. On a GPU each pass would be a graph of the driver's, so there is none. */
    private static final int HOST_LEEWAY = 8192;

    private final Leeway leeway;
    private final Stream stream;
    private final ChunkPool pool;
    private final Map<Plan, @Nullable SegmentRunner[]> runners = new HashMap<>();

    Workspace(Backend backend, Limits limits) {
        stream = backend.newStream();
        leeway = new Leeway(stream instanceof HostStream ? HOST_LEEWAY : 0);
        pool = new ChunkPool(backend.memory(), limits, stream::finish);
    }

    void beginCall() {
        leeway.beginCall();
        pool.beginCall();
    }

    Stream stream() {
        return stream;
    }

    ChunkPool pool() {
        return pool;
    }

    SegmentRunner runner(Plan plan, Segment segment, int step) {
        @Nullable SegmentRunner[] own = runners.get(plan);
        if (own == null) {
            // What is kept grows only here, so it stays in proportion to the plans that are alive.
            forget(Plan::isDropped);
            own = new SegmentRunner[plan.stepCount()];
            runners.put(plan, own);
        }
        SegmentRunner known = own[step];
        if (known == null) {
            known = new SegmentRunner(segment, stream, pool, leeway);
            own[step] = known;
        }
        return known;
    }

    private void forget(Predicate<Plan> unwanted) {
        for (Plan plan : runners.keySet().stream().filter(unwanted).toList()) {
            for (SegmentRunner runner : Objects.requireNonNull(runners.remove(plan))) {
                if (runner != null) {
                    runner.close();
                }
            }
        }
    }

    @Override
    public void close() {
        try (stream;
                pool) {
            forget(_ -> true);
        }
    }
}
