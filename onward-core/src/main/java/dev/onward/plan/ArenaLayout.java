package dev.onward.plan;

import dev.onward.kernel.Buffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;

/** Offsets at which buffers share one allocation, overlapping only where their lifetimes do not. */
record ArenaLayout(Map<Buffer, Long> offsets, long bytes) {
    private record Slot(long start, long end, int last) {}

    /** Puts each buffer in the first gap that fits it, which also keeps the working set small and in cache. */
    static ArenaLayout of(Map<Buffer, Segment.Lifetime> lifetimes, ToLongFunction<Buffer> sizes) {
        Map<Buffer, Long> offsets = new HashMap<>();
        List<Slot> live = new ArrayList<>();
        long total = 0;
        for (var entry : lifetimes.entrySet()) {
            live.removeIf(slot -> slot.last < entry.getValue().first());
            long size = Math.ceilDiv(sizes.applyAsLong(entry.getKey()), Buffer.ALIGNMENT) * Buffer.ALIGNMENT;
            Segment.Lifetime old = lifetimes.get(entry.getValue().overwrites());
            if (old != null && old.last() == entry.getValue().first() && size > 0) {
                long place = Objects.requireNonNull(offsets.get(entry.getValue().overwrites()));
                live.replaceAll(slot -> slot.start == place && slot.end == place + size
                        ? new Slot(place, slot.end, entry.getValue().last())
                        : slot);
                offsets.put(entry.getKey(), place);
                continue;
            }
            long start = 0;
            int at = 0;
            while (at < live.size() && live.get(at).start < start + size) {
                start = live.get(at++).end;
            }
            live.add(at, new Slot(start, start + size, entry.getValue().last()));
            offsets.put(entry.getKey(), start);
            total = Math.max(total, start + size);
        }
        return new ArenaLayout(offsets, total);
    }
}
