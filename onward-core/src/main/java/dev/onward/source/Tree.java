package dev.onward.source;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;

/** Nested values with something at the leaves. Trees are equal if their structures and their leaves are. */
public sealed interface Tree<T> {
    record Leaf<T>(T value) implements Tree<T> {}

    /** A list or a tuple. */
    record Items<T>(List<Tree<T>> items) implements Tree<T> {}

    record Entries<T>(List<Object> keys, List<Tree<T>> items) implements Tree<T> {}

    /** A part of the structure itself. In inputs and outputs it is a {@link Value}: none, or a text. */
    record Fixed<T>(Object value) implements Tree<T> {}

    /** The same structure with other leaves. They are visited depth first. */
    default <R> Tree<R> map(Function<? super T, ? extends R> function) {
        return switch (this) {
            case Leaf<T>(T value) -> new Leaf<>(function.apply(value));
            case Items<T>(var items) -> new Items<>(mapAll(items, function));
            case Entries<T>(var keys, var items) -> new Entries<>(keys, mapAll(items, function));
            case Fixed<T>(Object value) -> new Fixed<>(value);
        };
    }

    private static <T, R> List<Tree<R>> mapAll(List<Tree<T>> items, Function<? super T, ? extends R> function) {
        List<Tree<R>> results = new ArrayList<>(items.size());
        items.forEach(item -> results.add(item.map(function)));
        return results;
    }

    /** The same structure with the next leaves of an iterator. */
    default <R> Tree<R> with(Iterator<? extends R> leaves) {
        return map(_ -> leaves.next());
    }

    default List<Tree<T>> items() {
        return List.of();
    }

    /** The leaves, depth first. */
    default List<T> leaves() {
        return this instanceof Leaf<T>(T value)
                ? List.of(value)
                : items().stream().flatMap(item -> item.leaves().stream()).toList();
    }
}
