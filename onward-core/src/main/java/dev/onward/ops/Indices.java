package dev.onward.ops;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/** Small edits of indices and shapes. */
public final class Indices {
    private Indices() {}

    public static <T> List<T> with(List<T> items, int position, T item) {
        List<T> result = new ArrayList<>(items);
        result.set(position, item);
        return result;
    }

    public static <T> List<T> without(List<T> items, int position) {
        List<T> result = new ArrayList<>(items);
        result.remove(position);
        return result;
    }

    public static <T> List<T> inserted(List<T> items, int position, T item) {
        List<T> result = new ArrayList<>(items);
        result.add(position, item);
        return result;
    }

    /** The items, after as many fillers as bring them to a rank. */
    public static <T> List<T> toRank(List<T> items, int rank, T filler) {
        return join(Collections.nCopies(rank - items.size(), filler), items);
    }

    public static <T> List<T> from(List<T> items, int position) {
        return items.subList(position, items.size());
    }

    public static <T> List<T> join(List<T> first, List<T> second) {
        List<T> result = new ArrayList<>(first);
        result.addAll(second);
        return result;
    }

    /** The test that an index lies inside a shape. */
    public static Expr inside(List<Dim> index, List<Dim> shape) {
        Expr inside = Expr.TRUE;
        for (int axis = 0; axis < shape.size(); axis++) {
            inside = inside.and(index.get(axis).within(shape.get(axis)));
        }
        return inside;
    }

    /** The test that two shapes are equal. */
    public static Expr same(List<Dim> a, List<Dim> b) {
        Expr same = Expr.of(a.size() == b.size());
        for (int axis = 0; axis < Math.min(a.size(), b.size()); axis++) {
            same = same.and(a.get(axis).eq(b.get(axis)));
        }
        return same;
    }

    public static <T> List<T> without(List<T> items, List<Integer> positions) {
        return IntStream.range(0, items.size())
                .filter(i -> !positions.contains(i))
                .mapToObj(items::get)
                .toList();
    }

    public static <A, B, R> List<R> zip(List<A> first, List<B> second, BiFunction<A, B, R> function) {
        if (first.size() != second.size()) {
            throw new OnwardException(
                    "expected lists of one length, but found " + first.size() + " and " + second.size());
        }
        return IntStream.range(0, first.size())
                .mapToObj(i -> function.apply(first.get(i), second.get(i)))
                .toList();
    }

    public static List<Integer> range(int from, int to) {
        return IntStream.range(from, to).boxed().toList();
    }

    /** Distinct axes that may count from the end, as ones that count from the start. */
    public static List<Integer> axes(long[] axes, int rank) {
        List<Integer> result =
                Arrays.stream(axes).mapToObj(axis -> Val.axis(axis, rank)).toList();
        if (Set.copyOf(result).size() != result.size()) {
            throw new OnwardException("expected distinct axes, but found " + Arrays.toString(axes));
        }
        return result;
    }
}
