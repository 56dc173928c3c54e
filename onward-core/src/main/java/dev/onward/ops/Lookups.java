package dev.onward.ops;

import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.STRING;
import static dev.onward.ir.Scalar.I32;

import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** Finds values in constant tables. */
public final class Lookups {
    private Lookups() {}

    /** The element of a vector at a position, or a default where the position is not on it. */
    public static Expr orElse(Val table, Expr position, Expr otherwise) {
        return Expr.when(
                Operands.isOn(position, table.dim(0)),
                () -> table.at(Dim.clamped(position, table.dim(0))),
                () -> otherwise);
    }

    /** For each element, the int32 position of the last key that equals it, or -1. Only text is looked up on the host. */
    public static Val positions(GraphBuilder g, Val x, Tensor keys) {
        if (x.element() == STRING) {
            Map<String, Integer> places = new HashMap<>();
            for (int i = 0; i < keys.count(); i++) {
                places.put(keys.strings().get(i), i);
            }
            return Texts.toIntegers(g, x, text -> places.getOrDefault(text, -1));
        }
        Comparator<Integer> order = order(keys);
        TreeSet<Integer> distinct = new TreeSet<>(order);
        IntStream.range(0, keys.count()).boxed().toList().reversed().forEach(distinct::add);
        Val places = g.constant(
                Tensor.of(distinct.stream().mapToInt(Integer::intValue).toArray(), distinct.size()));
        Val sorted = Compactions.select(g, g.constant(keys.reshape(keys.count())), 0, places);
        return g.map(
                INT32,
                x.shape(),
                index -> orElse(places, Searches.find(sorted, x.at(index).to(sorted.scalar())), Expr.of(I32, -1)));
    }

    private static Comparator<Integer> order(Tensor keys) {
        if (keys.type().isFloat()) {
            double[] values = keys.toDoubleArray();
            // Adding zero makes the two zeros one key.
            return Comparator.comparingDouble(i -> values[i] + 0.0);
        }
        long[] values = keys.toLongArray();
        return Comparator.comparingLong(i -> values[i]);
    }

    /** Replaces each element by the value beside its key, or by the only element of {@code otherwise}. */
    public static Val translate(GraphBuilder g, Val x, Tensor keys, Tensor values, Tensor otherwise) {
        if (keys.count() != values.count() || values.type() != otherwise.type()) {
            throw new OnwardException("expected a value for each key and a default of their type, but found " + keys
                    + ", " + values + " and " + otherwise);
        }
        Val positions = positions(g, x, keys);
        Val table = g.constant(values.reshape(values.count()));
        Expr fallback = Operands.only(g, "the default", g.constant(otherwise));
        return g.map(values.type(), x.shape(), index -> orElse(table, positions.at(index), fallback));
    }

    /** The rows of a matrix that some numbers name. They may not count from the end. */
    public static Val rows(GraphBuilder g, Val table, Val numbers) {
        Operands.requireRank("a table", table, 2);
        return g.map(
                table.element(),
                Tuples.appended(numbers.shape(), table.dim(1)),
                index -> Operands.lookUp(
                        g,
                        "a row number",
                        numbers.at(index.subList(0, numbers.rank())),
                        table.dim(0),
                        row -> table.at(row, index.getLast())));
    }
}
