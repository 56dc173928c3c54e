package dev.onward.formats.torch.values;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Makes slots, and can take back what a stretch of code wrote to them. */
public final class Heap {
    /** The slots that are older than a trial and were written in it, each with a value. */
    public record Changes(Map<Slot, Object> values) {
        public Object of(Slot slot) {
            return values.getOrDefault(slot, slot.value);
        }

        /** Looks at the heap as it was at the end of the trial. */
        public <T> T view(Supplier<T> look) {
            swap();
            try {
                return look.get();
            } finally {
                swap();
            }
        }

        private void swap() {
            values.replaceAll((slot, value) -> {
                Object other = slot.value;
                slot.value = value;
                return other;
            });
        }
    }

    private long clock;
    private long trialStart;
    private Map<Slot, Object> before = new LinkedHashMap<>();

    public Slot slot(Object value) {
        return new Slot(this, clock++, value);
    }

    /** Slots that are made from now on are not {@linkplain #isOlder older} than this. */
    public long now() {
        return clock;
    }

    public static boolean isOlder(Slot slot, long time) {
        return slot.birth < time;
    }

    void willChange(Slot slot) {
        if (slot.birth < trialStart) {
            before.putIfAbsent(slot, slot.value);
        }
    }

    /** What the innermost trial has changed so far. */
    public Set<Slot> changed() {
        Set<Slot> changed = new LinkedHashSet<>(before.keySet());
        changed.removeIf(slot -> slot.value.equals(before.get(slot)));
        return changed;
    }

    /** Runs some code and then undoes its writes, even if it throws. */
    public Changes trial(Runnable code) {
        long outerStart = trialStart;
        Map<Slot, Object> outer = before;
        Changes changes = new Changes(new LinkedHashMap<>());
        trialStart = clock;
        before = changes.values;
        try {
            code.run();
        } finally {
            changes.swap();
            trialStart = outerStart;
            before = outer;
        }
        return changes;
    }
}
