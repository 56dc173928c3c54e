package dev.onward.formats.graphs;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Shapes;
import java.util.Arrays;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A node as its operator sees it, in a format whose attributes are untyped numbers and text. */
public abstract class Operation {
    private final GraphBuilder g;
    private final List<@Nullable Val> inputs;

    protected Operation(GraphBuilder g, List<@Nullable Val> inputs) {
        this.g = g;
        this.inputs = inputs;
    }

    public abstract boolean has(String name);

    /** The values of an attribute that is present. A boolean is 0 or 1. */
    protected abstract double[] numbers(String name);

    /** The text of an attribute that is present. */
    protected abstract String string(String name);

    public final GraphBuilder g() {
        return g;
    }

    public final @Nullable Val optional(int position) {
        return position < inputs.size() ? inputs.get(position) : null;
    }

    public final Val input(int position) {
        Val value = optional(position);
        if (value == null) {
            throw new OnwardException("expected an input at position " + position + ", but found none");
        }
        return value;
    }

    /** The first input. */
    public final Val x() {
        return input(0);
    }

    /** All inputs, of which there is at least one. */
    public final List<Val> inputs() {
        return IntStream.range(0, Math.max(1, inputs.size()))
                .mapToObj(this::input)
                .toList();
    }

    public final Val map(UnaryOperator<Expr> function) {
        return Elementwise.unary(g, x(), function);
    }

    /** Joins all inputs element by element, from the left. */
    public final Val fold(BinaryOperator<Expr> function) {
        return inputs().stream()
                .reduce((a, b) -> Elementwise.binary(g, a, b, function))
                .orElseThrow();
    }

    public final double[] reals(String name) {
        if (!has(name)) {
            throw new OnwardException("the attribute '" + name + "' is missing");
        }
        return numbers(name);
    }

    public final double real(String name) {
        double[] values = reals(name);
        if (values.length != 1) {
            throw unexpected(name, "one number", Arrays.toString(values));
        }
        return values[0];
    }

    public final double real(String name, double absent) {
        return has(name) ? real(name) : absent;
    }

    public final int integer(String name) {
        return whole(name, real(name));
    }

    public final int integer(String name, int absent) {
        return has(name) ? integer(name) : absent;
    }

    public final int positive(String name) {
        int value = integer(name);
        if (value < 1) {
            throw unexpected(name, "a positive number", value);
        }
        return value;
    }

    public final int positive(String name, int absent) {
        return has(name) ? positive(name) : absent;
    }

    public final boolean flag(String name, boolean absent) {
        return has(name) ? real(name) != 0 : absent;
    }

    /** None if the attribute is absent. */
    public final long[] integers(String name) {
        return has(name)
                ? DoubleStream.of(numbers(name))
                        .mapToLong(value -> whole(name, value))
                        .toArray()
                : new long[0];
    }

    /** So many integers, which one value may stand for. */
    public final long[] integers(String name, int count, long absent) {
        long[] values = integers(name);
        if (values.length > 1 && values.length != count) {
            throw unexpected(name, count + " numbers", Arrays.toString(values));
        }
        return IntStream.range(0, count)
                .mapToLong(i -> values.length == 0 ? absent : values[i % values.length])
                .toArray();
    }

    /** An axis of the first input, which may count from the end. */
    public final int axis(String name, int absent) {
        return x().axis(integer(name, absent));
    }

    /** Distinct axes of a tensor of some rank in ascending order, or all of them if the attribute names none. */
    public final List<Integer> axes(String name, int rank) {
        long[] axes = integers(name);
        return axes.length == 0
                ? Indices.range(0, rank)
                : Indices.axes(axes, rank).stream().sorted().toList();
    }

    public final String text(String name, String absent) {
        return has(name) ? string(name) : absent;
    }

    /** One of some words, of which the first is the default. */
    public final String choice(String name, String... options) {
        String value = text(name, options[0]);
        if (!List.of(options).contains(value)) {
            throw unexpected(name, "one of " + List.of(options), value);
        }
        return value;
    }

    /** Fails if any of these options is switched on. */
    public final void refuse(String... names) {
        for (String name : names) {
            if (flag(name, false)) {
                throw new OnwardException("the option '" + name + "' is not supported");
            }
        }
    }

    /** The first input with its axes in the order that an attribute gives, or reversed. */
    public final Val transposed(String name) {
        long[] order = integers(name);
        return Shapes.transpose(
                g, x(), order.length == 0 ? Indices.range(0, x().rank()).reversed() : Indices.axes(order, x().rank()));
    }

    /** An input whose last two axes are swapped if a flag says so. */
    public final Val matrices(int position, String transposed) {
        Val x = input(position);
        return flag(transposed, false) && x.rank() > 1 ? Rearrangements.swapAxes(g, x, x.axis(-1), x.axis(-2)) : x;
    }

    /** A window from one value for each spatial axis. */
    public final Window window(long[] sizes, long[] strides, long[] dilations, long[] before, long[] after) {
        return new Window(IntStream.range(0, sizes.length)
                .mapToObj(i -> new Window.Axis(
                        Math.toIntExact(sizes[i]),
                        Math.toIntExact(strides[i]),
                        Math.toIntExact(dilations[i]),
                        Dim.of(before[i]),
                        Dim.of(after[i])))
                .toList());
    }

    private static int whole(String name, double value) {
        if (value != (int) value) {
            throw unexpected(name, "a 32-bit integer", value);
        }
        return (int) value;
    }

    protected static OnwardException unexpected(String name, String expected, Object found) {
        return new OnwardException("expected " + expected + " as the attribute '" + name + "', but found " + found);
    }
}
