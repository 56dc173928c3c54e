package dev.onward.plan;

import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Lru} for keys of numbers, which mostly come twice in a row. Finding the last one again touches little
 * memory, which is what bounds a call through thousands of segments. Where one call alone overfills it, as a long loop
 * does, it grows while there is leeway, since it would otherwise forget each entry before its next use.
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
    private final Leeway leeway;
    private final int weight;
    private int taken;
    private long call;
    private int usesInCall;
    private long[] lastKey = {};
    private @Nullable V last;

    /** @param weight the launches that an entry stands for */
    Recent(int capacity, Leeway leeway, int weight, Consumer<V> dispose) {
        this.leeway = leeway;
        this.weight = weight;
        this.all = new Lru<>(capacity, dispose);
    }

    /** Every key has the same length, and stays the caller's. */
    @Nullable
    V get(long[] key) {
        if (last != null && !Arrays.equals(key, lastKey)) {
            V found = all.get(new Key(key));
            if (found != null) {
                countUse();
                System.arraycopy(key, 0, lastKey, 0, key.length);
                last = found;
            }
            return found;
        }
        return last;
    }

    V put(long[] key, V value) {
        if (countUse() >= all.capacity() && leeway.take(weight)) {
            taken += weight;
            all.grow();
        }
        lastKey = key.clone();
        last = value;
        return all.put(new Key(key.clone()), value);
    }

    private int countUse() {
        usesInCall = call == leeway.call() ? usesInCall + 1 : 1;
        call = leeway.call();
        return usesInCall;
    }

    /** Ends its use. */
    void close() {
        leeway.giveBack(taken);
        taken = 0;
        last = null;
        all.clear();
    }
}
