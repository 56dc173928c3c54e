package dev.onward.cpu;

import java.util.LinkedHashMap;
import java.util.function.BiFunction;

/** Shares generated classes among all models, so that what the JIT compiler has done for one serves the next. */
final class CodeCache<K, V> {
    /** A model keeps its own classes alive, so forgetting one costs only sharing. */
    private static final int REMEMBERED = 1024;

    private record Key<K>(K description, Target target) {}

    private final LinkedHashMap<Key<K>, V> recent = new LinkedHashMap<>(64, 0.75f, true);
    private final BiFunction<K, Target, V> writer;

    CodeCache(BiFunction<K, Target, V> writer) {
        this.writer = writer;
    }

    synchronized V get(K description, Target target) {
        V code = recent.computeIfAbsent(new Key<>(description, target), _ -> writer.apply(description, target));
        if (recent.size() > REMEMBERED) {
            recent.pollFirstEntry();
        }
        return code;
    }
}
