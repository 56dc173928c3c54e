package dev.onward.plan;

import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Lru} for keys of numbers, which mostly come twice in a row. Finding the last one again touches little
 * memory, which is what bounds a call through thousands of segments.
 */
final class Recent<V> {
    private static final class Key {
        final long[] values;

        Key(long[] values) {
            this.values = values;
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Key that && Arrays.equals(values, that.values);
        }

        @Override
        public int hashCode() {
            return Arrays.hashCode(values);
        }
    }

    private final Lru<Key, V> all;
    private long[] lastKey = {};
    private @Nullable V last;

    Recent(int capacity, Consumer<V> dispose) {
        this.all = new Lru<>(capacity, dispose);
    }

    /** Every key has the same length, and stays the caller's. */
    @Nullable
    V get(long[] key) {
        if (last != null && !Arrays.equals(key, lastKey)) {
            V found = all.get(new Key(key));
            if (found != null) {
                System.arraycopy(key, 0, lastKey, 0, key.length);
                last = found;
            }
            return found;
        }
        return last;
    }

    V put(long[] key, V value) {
        lastKey = key.clone();
        last = value;
        return all.put(new Key(key.clone()), value);
    }

    void clear() {
        last = null;
        all.clear();
    }
}
