package dev.onward.ops;

import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs a recurrent cell over a sequence. The input is projected for all steps at once, ahead of the loop. */
public final class Recurrences {
    /** One step of a recurrent layer. */
    @FunctionalInterface
    public interface Cell {
        /**
         * The next states.
         *
         * @param input the projected input [batch, gates * hidden]
         * @param states each [batch, hidden], with the layer's output first
         */
        List<Val> step(GraphBuilder g, Val input, List<Val> states);
    }

    /** An affine map of the last axis. */
    @FunctionalInterface
    public interface Projection {
        Val apply(GraphBuilder g, Val x);
    }

    /** The output of each step [steps, batch, hidden], and the states after the last. */
    public record Result(Val outputs, List<Val> states) {}

    private Recurrences() {}

    /** {@code x} times the transpose of weights [outputs, inputs], plus a bias. */
    public static Val project(GraphBuilder g, Val x, Val weights, @Nullable Val bias) {
        return MatMuls.product(g, x, Shapes.transpose(g, weights, List.of(1, 0)), bias);
    }

    /**
     * Runs over a projected sequence [steps, batch, gates * hidden].
     *
     * @param lengths the steps of each sequence in the batch, past which its outputs are zero; null for all
     */
    public static Result run(
            GraphBuilder g, Cell cell, Val sequence, List<Val> initial, @Nullable Val lengths, boolean reverse) {
        Operands.requireRank("a sequence", sequence, 3);
        Dim steps = sequence.dim(0);
        Operands.requireShape(g, "sequence lengths", lengths, sequence.dim(1));
        Function<Dim, Expr> length = item -> lengths == null
                ? steps.to(I32)
                : g.checked(
                        Operands.isOn(lengths.at(item), steps.plus(1)),
                        lengths.at(item).to(I32),
                        "a sequence length is out of range");
        BiFunction<Dim, Dim, Expr> live =
                (step, item) -> lengths == null ? Expr.TRUE : step.to(I32).lt(length.apply(item));
        BiFunction<Dim, Dim, Dim> time = (step, item) ->
                Dim.clamped(reverse ? length.apply(item).sub(step.to(I32)).sub(1) : step.to(I32), steps);
        Stepper stepper = (body, step, states) -> {
            Val input = body.map(
                    sequence.element(),
                    Indices.from(sequence.shape(), 1),
                    index -> sequence.at(Indices.inserted(index, 0, time.apply(step, index.getFirst()))));
            List<Val> next = cell.step(body, input, states);
            if (lengths == null && types(next).equals(types(states))) {
                return next;
            }
            return IntStream.range(0, states.size())
                    .mapToObj(i -> body.map(
                            sequence.element(),
                            states.get(i).shape(),
                            index -> live.apply(step, index.getFirst())
                                    .select(next.get(i).at(index), states.get(i).at(index))))
                    .toList();
        };
        Result raw = repeat(g, steps, initial, stepper);
        Val outputs = g.map(sequence.element(), raw.outputs.shape(), index -> {
            Expr value =
                    raw.outputs.at(reverse ? Indices.with(index, 0, time.apply(index.get(0), index.get(1))) : index);
            return live.apply(index.get(0), index.get(1)).select(value, value.constant(0));
        });
        return new Result(outputs, raw.states);
    }

    private static List<Type> types(List<Val> values) {
        return values.stream().map(Val::type).toList();
    }

    @FunctionalInterface
    private interface Stepper {
        List<Val> next(GraphBuilder g, Dim step, List<Val> states);
    }

    private static Result repeat(GraphBuilder g, Dim steps, List<Val> initial, Stepper stepper) {
        Val first = initial.getFirst();
        List<Dim> shape = Indices.inserted(first.shape(), 0, steps);
        if (steps.is(1)) {
            List<Val> states = stepper.next(g, Dim.ZERO, initial);
            return new Result(Shapes.reshape(g, states.getFirst(), shape), states);
        }
        Loops.Results end = Loops.run(g, steps.to(I64), Expr.TRUE, initial, List.of(false), (body, step, carried) -> {
            List<Val> states = stepper.next(body, step, carried);
            return new Loops.Step(states, states.subList(0, 1), Expr.TRUE);
        });
        return new Result(g.map(first.element(), shape, end.stack(0, 0, first.array())::at), end.carried());
    }
}
