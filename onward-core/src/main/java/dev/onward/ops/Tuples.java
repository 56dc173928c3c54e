package dev.onward.ops;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import java.util.List;

/** Short lists whose length is known when the graph is built. */
public final class Tuples {
    private Tuples() {}

    public static <T> List<T> appended(List<T> items, T item) {
        return Indices.inserted(items, items.size(), item);
    }

    /** The option at a position that is known only when the kernel runs. */
    public static Expr pick(Dim position, List<Expr> options) {
        Expr picked = options.getLast();
        for (int i = options.size() - 2; i >= 0; i--) {
            picked = position.eq(Dim.of(i)).select(options.get(i), picked);
        }
        return picked;
    }
}
