package dev.onward;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a model takes or returns: a tensor, or a tree with tensors at its leaves. */
public sealed interface Value permits Tensor, Value.Sequence, Value.Dictionary, Value.None {
    record Sequence(List<Value> items) implements Value {
        public Sequence {
            items = List.copyOf(items);
        }
    }

    /** Keys are {@code String} or {@code Long}, and keep their order. */
    record Dictionary(Map<Object, Value> entries) implements Value {
        public Dictionary {
            entries = Collections.unmodifiableMap(new LinkedHashMap<>(entries));
        }
    }

    /** The absent value of an optional input or output. */
    record None() implements Value {}

    /** The tensors of this value, depth first. */
    default List<Tensor> tensors() {
        return switch (this) {
            case Tensor tensor -> List.of(tensor);
            case Sequence(var items) ->
                items.stream().flatMap(item -> item.tensors().stream()).toList();
            case Dictionary(var entries) ->
                entries.values().stream()
                        .flatMap(item -> item.tensors().stream())
                        .toList();
            case None _ -> List.of();
        };
    }
}
