package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.formats.torch.archive.Dtype;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The arguments of one operator, by position, with defaults filled in. */
record Call(Context context, String name, List<Object> arguments) {
    GraphBuilder g() {
        return context.g();
    }

    Object get(int at) {
        return arguments.get(at);
    }

    boolean has(int at) {
        return at < arguments.size() && !Values.isNone(get(at));
    }

    Handle handle(int at) {
        return Values.handle(get(at));
    }

    Val tensor(int at) {
        return handle(at).read(context);
    }

    @Nullable
    Val optional(int at) {
        return has(at) ? tensor(at) : null;
    }

    /** The first argument, as a tensor. */
    Val self() {
        return tensor(0);
    }

    List<Object> items(int at) {
        return Values.items(context, get(at));
    }

    List<Val> tensors(int at) {
        return items(at).stream().map(item -> Values.handle(item).read(context)).toList();
    }

    Expr number(int at) {
        return Values.number(context, get(at));
    }

    Dim size(int at) {
        return Dim.of(context.known(number(at)));
    }

    /** A list of sizes, or one size alone. None is no sizes. */
    List<Dim> sizes(int at) {
        return numbers(at).stream().map(context::known).map(Dim::of).toList();
    }

    List<Expr> numbers(int at) {
        List<Object> items = !has(at) ? List.of() : get(at) instanceof Expr ? List.of(get(at)) : items(at);
        return items.stream().map(item -> Values.number(context, item)).toList();
    }

    /** An integer that decides structure. */
    long fixed(int at) {
        return context.pin(number(at).to(I64));
    }

    int small(int at) {
        return Math.toIntExact(fixed(at));
    }

    long[] allFixed(int at) {
        return numbers(at).stream()
                .mapToLong(number -> context.pin(number.to(I64)))
                .toArray();
    }

    /** A value for each of some axes, where one value stands for all. */
    int[] perAxis(int at, int count) {
        long[] given = allFixed(at);
        if (given.length != 1 && given.length != count) {
            throw new OnwardException("expected 1 or " + count + " values, but found " + Arrays.toString(given));
        }
        return IntStream.range(0, count)
                .map(axis -> Math.toIntExact(given[axis % given.length]))
                .toArray();
    }

    /** An axis of the first argument. One of rank 0 counts as having one. */
    int axis(int at) {
        return Val.axis(fixed(at), Math.max(1, handle(0).type().shape().size()));
    }

    List<Integer> axes(int at) {
        int rank = handle(0).type().shape().size();
        return rank == 0 ? List.of() : Indices.axes(allFixed(at), rank);
    }

    boolean flag(int at) {
        return has(at) && context.decide(number(at).to(Scalar.BOOL), true);
    }

    /** A float that the graph holds as a literal. */
    double real(int at) {
        Expr value = number(at).to(F64);
        return F64.decode(value.isLiteral() ? value.bits() : context.pin(value.bitcast(I64)));
    }

    String text(int at) {
        return Values.as(String.class, get(at), "a string");
    }

    ElementType type(int at, ElementType absent) {
        return has(at) ? Dtype.ofScript(fixed(at)).type() : absent;
    }

    /** Another operator, on values of the script. */
    Object invoke(String operator, Object... values) {
        return Aten.call(
                context,
                operator,
                Arrays.stream(values)
                        .map(value -> value instanceof Val tensor ? context.tensor(tensor) : Values.literal(value))
                        .toList(),
                Map.of());
    }

    Val compute(String operator, Object... values) {
        return Values.handle(invoke(operator, values)).read(context);
    }

    /** Refuses an option that would change the result. */
    void refuseIf(boolean given, String option) {
        if (given) {
            throw new OnwardException(name + " with " + option + " is not supported");
        }
    }
}
