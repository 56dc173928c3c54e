package dev.onward.ops;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The usual recurrent cells. Recurrent weights are [gates * hidden, hidden], and formats differ in the order of the
 * gates, so each cell is told where its own are.
 */
public final class RecurrentCells {
    /** The places of a GRU's gates. */
    public record GruGates(int update, int reset, int candidate) {}

    /** The places of an LSTM's gates. */
    public record LstmGates(int input, int forget, int candidate, int output) {}

    /** What squashes the gates, the candidate state and the cell on its way out. */
    public record Squashes(UnaryOperator<Expr> gate, UnaryOperator<Expr> candidate, UnaryOperator<Expr> output) {}

    private RecurrentCells() {}

    private static Expr gate(Val gates, int place, Val state, List<Dim> index) {
        return gates.at(index.get(0), index.get(1).plus(state.dim(1).times(place)));
    }

    /** The weights or biases of one gate out of some. */
    private static Val part(GraphBuilder g, Val all, int place, Dim hidden) {
        return Shapes.narrow(g, all, 0, hidden.times(place), hidden);
    }

    public static Recurrences.Cell simple(Val weights, @Nullable Val bias, UnaryOperator<Expr> squash) {
        return (g, input, states) -> List.of(Elementwise.binary(
                g, input, Recurrences.project(g, states.getFirst(), weights, bias), (a, b) -> squash.apply(a.add(b))));
    }

    /** With {@code resetLast} the reset gate scales the state after its projection, and otherwise before. */
    public static Recurrences.Cell gru(Val weights, @Nullable Val bias, GruGates at, Squashes by, boolean resetLast) {
        return (g, input, states) -> {
            Val h = states.getFirst();
            Val own = Recurrences.project(g, h, weights, bias);
            BiFunction<Integer, List<Dim>, Expr> opened =
                    (place, i) -> by.gate.apply(gate(input, place, h, i).add(gate(own, place, h, i)));
            Val remembered = g.map(
                    h.element(),
                    h.shape(),
                    i -> opened.apply(at.reset, i).mul(resetLast ? gate(own, at.candidate, h, i) : h.at(i)));
            Val recurrent = resetLast
                    ? remembered
                    : Recurrences.project(
                            g,
                            remembered,
                            part(g, weights, at.candidate, h.dim(1)),
                            bias == null ? null : part(g, bias, at.candidate, h.dim(1)));
            return List.of(g.map(h.element(), h.shape(), i -> {
                Expr update = opened.apply(at.update, i);
                Expr candidate =
                        by.candidate.apply(gate(input, at.candidate, h, i).add(recurrent.at(i)));
                return update.constant(1).sub(update).mul(candidate).add(update.mul(h.at(i)));
            }));
        };
    }

    /**
     * Its states are the output and the cell.
     *
     * @param peepholes weights of the cell in each gate but the candidate, at the gates' own places
     * @param coupled whether it forgets just as much as it takes in
     */
    public static Recurrences.Cell lstm(
            Recurrences.Projection ofState, @Nullable Val peepholes, LstmGates at, Squashes by, boolean coupled) {
        return (g, input, states) -> {
            Val h = states.get(0);
            Val sums = Elementwise.binary(g, input, ofState.apply(g, h), Expr::add);
            BiFunction<Integer, Val, Val> opened = (place, cell) -> g.map(h.element(), h.shape(), i -> {
                Expr sum = gate(sums, place, h, i);
                return by.gate.apply(
                        peepholes == null
                                ? sum
                                : sum.add(peepholes
                                        .at(i.get(1).plus(h.dim(1).times(place)))
                                        .mul(cell.at(i))));
            });
            Val before = states.get(1);
            Val taken = opened.apply(at.input, before);
            Val kept =
                    coupled ? Elementwise.unary(g, taken, x -> x.constant(1).sub(x)) : opened.apply(at.forget, before);
            Val cell = g.map(
                    h.element(),
                    h.shape(),
                    i -> kept.at(i)
                            .mul(before.at(i))
                            .add(taken.at(i).mul(by.candidate.apply(gate(sums, at.candidate, h, i)))));
            return List.of(
                    Elementwise.binary(g, opened.apply(at.output, cell), cell, (o, c) -> o.mul(by.output.apply(c))),
                    cell);
        };
    }
}
