package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.backend.Binding;
import dev.onward.backend.Exhausted;
import dev.onward.backend.Launch;
import dev.onward.backend.Stream;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.HostValues;
import dev.onward.ir.Limit;
import dev.onward.ir.Sizes;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.kernel.Buffer;
import dev.onward.kernel.View;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs one segment in one session, and remembers its launches for the sizes and addresses that recur. */
final class SegmentRunner {
    private static final int REMEMBERED_SIZES = 32;
    private static final int REMEMBERED_ADDRESSES = 8;

    /** What follows from the sizes alone. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Sized(ArenaLayout arena, long arenaBytes, Export[] exports, Recent<Launch> launches) {}

    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Export(Val value, ElementType type, long[] shape, long bytes) {}

    private final Segment segment;
    private final Stream stream;
    private final ChunkPool pool;
    private final Symbol[] symbols;
    private final Val[] imports;
    private final boolean hasSteps;
    private final long[] sizes;
    /** Of the arena, the imports and the exports. */
    private final long[] addresses;

    private final Leeway leeway;
    private final Recent<Sized> bySizes;

    SegmentRunner(Segment segment, Stream stream, ChunkPool pool, Leeway leeway) {
        this.segment = segment;
        this.stream = stream;
        this.pool = pool;
        this.leeway = leeway;
        this.bySizes = recent(REMEMBERED_SIZES, sized -> sized.launches.close());
        this.symbols = segment.symbols().toArray(Symbol[]::new);
        this.imports = segment.imports().keySet().toArray(Val[]::new);
        this.hasSteps = !segment.steps().isEmpty();
        this.sizes = new long[symbols.length];
        this.addresses = new long[1 + imports.length + segment.exports().size()];
    }

    void run(Frame frame, @Nullable Observer observer) {
        Sized sized = sized(frame.host());
        try {
            run(sized, frame, observer);
        } catch (Exhausted e) {
            throw largest(frame.host())
                    .map(tensor -> new Exhausted(e.reason() + "; the largest tensor is " + tensor, e))
                    .orElse(e);
        }
    }

    private void run(Sized sized, Frame frame, @Nullable Observer observer) {
        int at = 1;
        for (Val value : imports) {
            addresses[at++] = frame.array(value).chunk.address;
        }
        for (Export export : sized.exports) {
            Chunk chunk = pool.takeArena(export.bytes);
            frame.put(export.value, new Datum.Array(chunk, export.type, export.shape, null));
            addresses[at++] = chunk.address;
        }
        if (!hasSteps) {
            return;
        }
        Chunk arena = pool.takeArena(sized.arenaBytes);
        addresses[0] = arena.address;
        if (observer != null) {
            observe(binding(sized, frame.host()), observer);
        } else {
            Launch launch = sized.launches.get(addresses);
            if (launch == null) {
                List<Launch> steps =
                        List.copyOf(bind(binding(sized, frame.host()), true).values());
                launch = sized.launches.put(addresses, stream.sequence(steps));
            }
            launch.run();
        }
        arena.release();
    }

    private void observe(Binding binding, Observer observer) {
        SortedMap<Integer, Launch> launches = bind(binding, false);
        try {
            observer.launch(segment, launches, binding, stream);
        } finally {
            launches.values().forEach(Launch::close);
        }
    }

    private Sized sized(HostValues host) {
        for (int i = 0; i < sizes.length; i++) {
            sizes[i] = host.get(symbols[i]);
        }
        Sized known = bySizes.get(sizes);
        if (known != null) {
            return known;
        }
        segment.guards().forEach(guard -> guard.verify(host));
        ArenaLayout arena = ArenaLayout.of(segment.temporaries(), buffer -> bytes(buffer, host));
        Export[] exports = segment.exports().keySet().stream()
                .map(value -> export(value, host.evaluate(value.shape())))
                .toArray(Export[]::new);
        long limit = pool.limits().tensorBytes();
        if (arena.bytes() > limit
                || segment.exports().values().stream().anyMatch(view -> bytes(view.buffer(), host) > limit)) {
            largest(host).ifPresent(tensor -> Limit.TENSOR.require(pool.limits(), tensor.bytes(), tensor));
        }
        return bySizes.put(
                sizes, new Sized(arena, arena.bytes(), exports, recent(REMEMBERED_ADDRESSES, Launch::close)));
    }

    private <V> Recent<V> recent(int capacity, Consumer<V> dispose) {
        return new Recent<>(capacity, leeway, 1 + segment.steps().size(), dispose);
    }

    private static Export export(Val value, long[] shape) {
        ElementType type = value.element();
        return new Export(value, type, shape, (long) Sizes.count(shape) * type.bytes());
    }

    private record Written(String origin, ElementType type, List<Long> shape) {
        long bytes() {
            return shape.stream().reduce((long) type.bytes(), (a, b) -> a * b);
        }

        @Override
        public String toString() {
            return "the " + type + shape + " of " + origin;
        }
    }

    /** The largest tensor that the segment writes, which is the first to blame for a lack of memory. */
    private Optional<Written> largest(HostValues host) {
        return segment.parts().stream()
                .filter(part -> part.first() < part.end())
                .flatMap(part -> part.outputs().stream()
                        .map(view -> new Written(
                                part.origin(),
                                view.type(),
                                view.shape().stream().map(host::evaluate).toList())))
                .max(Comparator.comparingLong(Written::bytes));
    }

    private static long bytes(Buffer buffer, HostValues host) {
        return (long) Sizes.count(new long[] {host.evaluate(buffer.count())})
                * buffer.type().bytes();
    }

    private Binding binding(Sized sized, HostValues host) {
        Map<Buffer, Long> starts = new HashMap<>(segment.constants());
        sized.arena.offsets().forEach((buffer, offset) -> starts.put(buffer, addresses[0] + offset));
        int at = 1;
        for (var outside : List.of(segment.imports(), segment.exports())) {
            for (View view : outside.values()) {
                starts.put(view.buffer(), addresses[at++]);
            }
        }
        return new Bound(host, starts);
    }

    /** The launches of the steps that have work, by the steps' numbers. */
    private SortedMap<Integer, Launch> bind(Binding binding, boolean announces) {
        SortedMap<Integer, Launch> launches = new TreeMap<>();
        for (int at = 0; at < segment.steps().size(); at++) {
            Segment.Step step = segment.steps().get(at);
            try {
                if (binding.size(step.work()) > 0) {
                    Launch launch = step.launcher().bind(binding, stream);
                    launches.put(at, launch);
                    if (announces) {
                        stream.announce(launch, launches.size() - 1);
                    }
                }
            } catch (RuntimeException e) {
                launches.values().forEach(Launch::close);
                throw e instanceof OnwardException ? new OnwardException(step.origin() + ": " + e.getMessage(), e) : e;
            }
        }
        return launches;
    }

    void close() {
        bySizes.close();
    }

    private record Bound(HostValues host, Map<Buffer, Long> starts) implements Binding {
        @Override
        public long size(Dim dim) {
            return host.evaluate(dim);
        }

        @Override
        public long value(Expr expr) {
            return host.evaluate(expr);
        }

        @Override
        public long address(View view) {
            return start(view) + size(view.offset()) * view.type().bytes();
        }

        @Override
        public Extent extent(View view) {
            return new Extent(start(view), start(view) + bytes(view.buffer(), host));
        }

        private long start(View view) {
            return Objects.requireNonNull(starts.get(view.buffer()));
        }
    }
}
