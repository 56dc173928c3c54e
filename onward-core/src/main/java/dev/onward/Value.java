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

    /** A number, as a tensor of rank 0. Numbers come back from a model in the same form. */
    static Tensor of(long value) {
        return Tensor.of(new long[] {value});
    }

    static Tensor of(double value) {
        return Tensor.of(new double[] {value});
    }

    static Tensor of(boolean value) {
        return Tensor.of(new boolean[] {value});
    }

    static Tensor of(String value) {
        return Tensor.of(List.of(value));
    }

    /** A list or a tuple. */
    static Sequence list(Value... items) {
        return new Sequence(List.of(items));
    }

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
