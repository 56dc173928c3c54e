package dev.onward.plan;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A bounded map that disposes of the entry unused for longest. It is not thread-safe. */
final class Lru<K, V> {
    private final LinkedHashMap<K, V> entries = new LinkedHashMap<>(4, 0.75f, true);
    private int capacity;
    private final Consumer<V> dispose;

    Lru(int capacity, Consumer<V> dispose) {
        this.capacity = capacity;
        this.dispose = dispose;
    }

    @Nullable
    V get(K key) {
        return entries.get(key);
    }

    V put(K key, V value) {
        entries.put(key, value);
        if (entries.size() > capacity) {
            Map.Entry<K, V> eldest = entries.pollFirstEntry();
            dispose.accept(eldest.getValue());
        }
        return value;
    }

    int capacity() {
        return capacity;
    }

    void grow() {
        capacity++;
    }

    void clear() {
        entries.values().forEach(dispose);
        entries.clear();
    }
}
