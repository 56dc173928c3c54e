package dev.onward.cuda.matrix;

import dev.onward.ops.Indices;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Something for each of the convolutions that one Hopper kernel runs.
 *
 * @param shortcut a 1x1 convolution whose result is only added to the main one's, and so becomes more of its depth
 * @param main convolutions of one input with one window, side by side in the columns
 * @param next 1x1 convolutions of the first main one's result
 */
record HopperGroup<T>(@Nullable T shortcut, List<T> main, List<T> next) {
    <R> HopperGroup<R> map(Function<T, R> change) {
        return new HopperGroup<>(
                shortcut == null ? null : change.apply(shortcut),
                main.stream().map(change).toList(),
                next.stream().map(change).toList());
    }

    T first() {
        return main.getFirst();
    }

    /** Those that have an output, in the template's order. */
    List<T> parts() {
        return Indices.join(main, next);
    }
}
