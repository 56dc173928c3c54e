package dev.onward.formats.torch.values;

import java.util.List;

/** A tuple. That of a named tuple has its fields' names too. */
public record Tuple(List<Object> items, List<String> fields) {
    public static Tuple of(List<?> items) {
        return new Tuple(List.copyOf(items), List.of());
    }
}
