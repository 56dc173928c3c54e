package dev.onward.formats.torch.aten;

import dev.onward.formats.torch.values.Tuple;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Activations;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Recurrences;
import dev.onward.ops.RecurrentCells;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Recurrent layers and cells. */
final class RecurrentOperators {
    private static final RecurrentCells.Squashes SQUASHES =
            new RecurrentCells.Squashes(Activations::sigmoid, Expr::tanh, Expr::tanh);

    private RecurrentOperators() {}

    static void register(Table t) {
        t.add(
                "lstm gru rnn_tanh rnn_relu",
                "input, hx, params:list, has_biases:bool, num_layers, dropout, train, bidirectional, batch_first",
                RecurrentOperators::layers);
        t.add("lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell", "input, hx, w_ih, w_hh, b_ih=None, b_hh=None", c -> {
            Val projected = Recurrences.project(c.g(), c.self(), c.tensor(2), c.optional(4));
            List<Val> next = cell(c, projected.dim(0), states(c), c.tensor(2), c.tensor(3), c.optional(5))
                    .step(c.g(), projected, states(c));
            return next.size() == 1 ? next.getFirst() : Tuple.of(next);
        });
    }

    private static List<Val> states(Call c) {
        return c.name().startsWith("lstm") ? c.tensors(1) : List.of(c.tensor(1));
    }

    private static Recurrences.Cell cell(
            Call c, Dim batch, List<Val> states, Val ofInput, Val weights, @Nullable Val bias) {
        String kind = c.name().replace("_cell", "");
        Dim hidden = weights.dim(1);
        Dim gates = hidden.times(kind.equals("lstm") ? 4 : kind.equals("gru") ? 3 : 1);
        Operands.requireShape(c.g(), "recurrent weights", weights, gates, hidden);
        Operands.requireShape(c.g(), "input weights", ofInput, gates, ofInput.dim(1));
        states.forEach(state -> Operands.requireShape(c.g(), "a hidden state", state, batch, hidden));
        return switch (kind) {
            case "lstm" ->
                RecurrentCells.lstm(
                        (g, h) -> Recurrences.project(g, h, weights, bias),
                        null,
                        new RecurrentCells.LstmGates(0, 1, 2, 3),
                        SQUASHES,
                        false);
            case "gru" -> RecurrentCells.gru(weights, bias, new RecurrentCells.GruGates(1, 0, 2), SQUASHES, true);
            default -> RecurrentCells.simple(weights, bias, kind.equals("rnn_tanh") ? Expr::tanh : Activations::relu);
        };
    }

    private static Tuple layers(Call c) {
        GraphBuilder g = c.g();
        int directions = c.flag(7) ? 2 : 1;
        int count = Math.multiplyExact(c.small(4), directions);
        int each = c.flag(3) ? 4 : 2;
        List<Val> parameters = c.tensors(2);
        c.refuseIf(parameters.size() != (long) count * each, "proj_size");
        c.refuseIf(c.flag(6) && c.real(5) > 0, "training on (call eval() on the model before saving it)");
        List<Integer> order = c.flag(8) ? List.of(1, 0, 2) : List.of(0, 1, 2);
        Val x = Shapes.transpose(g, c.self(), order);
        List<Dim> stateShape =
                List.of(Dim.of(count), x.dim(1), parameters.get(1).dim(1));
        states(c).forEach(all -> Operands.requireShape(g, "hidden states", all, stateShape));
        List<Recurrences.Result> results = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            List<Val> own = parameters.subList(i * each, (i + 1) * each);
            Dim position = Dim.of(i);
            List<Val> initial = states(c).stream()
                    .map(all -> Slices.select(g, g.map(all.element(), stateShape, all::at), 0, position))
                    .toList();
            Recurrences.Cell cell = cell(c, x.dim(1), initial, own.get(0), own.get(1), each == 4 ? own.get(3) : null);
            Val projected = Recurrences.project(g, x, own.get(0), each == 4 ? own.get(2) : null);
            results.add(Recurrences.run(g, cell, projected, initial, null, i % directions == 1));
            if ((i + 1) % directions == 0) {
                x = Shapes.concat(
                        g,
                        Indices.from(results, i + 1 - directions).stream()
                                .map(Recurrences.Result::outputs)
                                .toList(),
                        2);
            }
        }
        List<Val> outputs = new ArrayList<>(List.of(Shapes.transpose(g, x, order)));
        for (int state : Indices.range(0, states(c).size())) {
            outputs.add(Rearrangements.stack(
                    g,
                    results.stream().map(result -> result.states().get(state)).toList(),
                    0));
        }
        return Tuple.of(outputs);
    }
}
