package dev.onward.plan;

import dev.onward.Limits;
import dev.onward.backend.Backend;
import dev.onward.backend.Stream;

/** What a session keeps from call to call: its stream, its memory, and the launches bound to both. */
final class Workspace implements AutoCloseable {
    /** Bounds what is kept for plans that have since been dropped. */
    private static final int REMEMBERED_SEGMENTS = 4096;

    private final Stream stream;
    private final ChunkPool pool;
    private final Lru<Segment, SegmentRunner> runners = new Lru<>(REMEMBERED_SEGMENTS, SegmentRunner::close);

    Workspace(Backend backend, Limits limits) {
        stream = backend.newStream();
        pool = new ChunkPool(backend.memory(), limits, stream::finish);
    }

    Stream stream() {
        return stream;
    }

    ChunkPool pool() {
        return pool;
    }

    SegmentRunner runner(Segment segment) {
        SegmentRunner known = runners.get(segment);
        return known != null ? known : runners.put(segment, new SegmentRunner(segment, stream, pool));
    }

    @Override
    public void close() {
        try (stream;
                pool) {
            runners.clear();
        }
    }
}
