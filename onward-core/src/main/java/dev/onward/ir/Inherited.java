package dev.onward.ir;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a region knows: its own entries, and those that the regions around it had when it began. Nothing is copied. */
public final class Inherited<K, V> {
    private record Entry<V>(V value, long time) {}

    private final Map<K, Entry<V>> own = new HashMap<>();
    private final @Nullable Inherited<K, V> outer;
    private final long outerTime;
    private long time;

    public Inherited() {
        this(null, 0);
    }

    private Inherited(@Nullable Inherited<K, V> outer, long outerTime) {
        this.outer = outer;
        this.outerTime = outerTime;
    }

    public Inherited<K, V> nested() {
        return time == 0 ? new Inherited<>(outer, outerTime) : new Inherited<>(this, time);
    }

    /** Regions that are nested already no longer see a key that is put again. */
    public void put(K key, V value) {
        own.put(key, new Entry<>(value, time++));
    }

    public @Nullable V get(K key) {
        long before = time;
        for (Inherited<K, V> level = this; level != null; before = level.outerTime, level = level.outer) {
            Entry<V> entry = level.own.get(key);
            if (entry != null && entry.time < before) {
                return entry.value;
            }
        }
        return null;
    }

    public V getOrDefault(K key, V absent) {
        V value = get(key);
        return value == null ? absent : value;
    }
}
