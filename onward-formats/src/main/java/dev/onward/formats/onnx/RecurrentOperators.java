package dev.onward.formats.onnx;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.ops.IntegerProducts;
import dev.onward.ops.Operands;
import dev.onward.ops.Quantiser;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Recurrences;
import dev.onward.ops.RecurrentCells;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** RNN, GRU and LSTM. */
final class RecurrentOperators {
    private static final RecurrentCells.GruGates GRU_GATES = new RecurrentCells.GruGates(0, 1, 2);
    private static final RecurrentCells.LstmGates LSTM_GATES = new RecurrentCells.LstmGates(0, 2, 3, 1);

    private static final int FIRST_STATE = 5;
    private static final int PEEPHOLES = 7;
    private static final int FIRST_SCALE = 8;

    private enum Kind {
        RNN(1, 1, "Tanh"),
        GRU(3, 1, "Sigmoid Tanh"),
        LSTM(4, 2, "Sigmoid Tanh Tanh");

        private final int gates;
        private final int states;
        private final String activations;

        Kind(int gates, int states, String activations) {
            this.gates = gates;
            this.states = states;
            this.activations = activations;
        }
    }

    private final NodeContext n;
    private final GraphBuilder g;
    private final Kind kind;
    /** Whether the weights are codes [directions, inputs, gates * hidden], as ONNX Runtime's quantiser leaves them. */
    private final boolean quantised;

    private final boolean batchFirst;
    private final String direction;
    private final int directions;

    private RecurrentOperators(NodeContext n, Kind kind, boolean quantised) {
        this.n = n;
        this.g = n.g();
        this.kind = kind;
        this.quantised = quantised;
        this.batchFirst = n.flag("layout", false);
        this.direction = n.choice("direction", "forward", "reverse", "bidirectional");
        this.directions = direction.equals("bidirectional") ? 2 : 1;
    }

    static void register(Operators ops) {
        for (Kind kind : Kind.values()) {
            ops.addMany(kind.name(), 1, n -> new RecurrentOperators(n, kind, false).build());
        }
    }

    static List<Val> quantised(NodeContext n) {
        return new RecurrentOperators(n, Kind.LSTM, true).build();
    }

    private List<Val> build() {
        Operands.requireRank("a sequence", n.input(0), 3);
        Val x = swapLayout(n.input(0));
        List<Integer> order = quantised ? List.of(0, 2, 1) : List.of(0, 1, 2);
        Val inputWeights = Shapes.transpose(g, n.input(1), order);
        Val stateWeights = Shapes.transpose(g, n.input(2), order);
        Dim hidden = n.has("hidden_size") ? Dim.of(n.positive("hidden_size")) : stateWeights.dim(-1);
        Dim count = Dim.of(directions);
        Operands.requireShape(g, "input weights", inputWeights, count, hidden.times(kind.gates), x.dim(2));
        Operands.requireShape(g, "recurrent weights", stateWeights, count, hidden.times(kind.gates), hidden);
        Operands.requireShape(g, "a bias", n.optional(3), count, hidden.times(2L * kind.gates));
        Operands.requireShape(g, "peepholes", n.optional(PEEPHOLES), count, hidden.times(3));
        List<UnaryOperator<Expr>> activations = activations();
        int each = activations.size() / directions;
        List<Recurrences.Result> results = IntStream.range(0, directions)
                .mapToObj(way -> run(x, hidden, way, Indices.from(activations, way * each)))
                .toList();
        Val steps = stack(results, Recurrences.Result::outputs, 1);
        List<Val> outputs =
                new ArrayList<>(List.of(batchFirst ? Shapes.transpose(g, steps, List.of(2, 0, 1, 3)) : steps));
        IntStream.range(0, kind.states)
                .forEach(i -> outputs.add(
                        swapLayout(stack(results, result -> result.states().get(i), 0))));
        return outputs;
    }

    private Recurrences.Result run(Val x, Dim hidden, int way, List<UnaryOperator<Expr>> squashes) {
        Val weights = of(way, n.input(2));
        Val bias = bias(way, 1, hidden);
        Recurrences.Cell cell = switch (kind) {
            case RNN -> RecurrentCells.simple(weights, bias, clipped(squashes.get(0)));
            case GRU ->
                RecurrentCells.gru(
                        weights, bias, GRU_GATES, squashes(squashes, 1), n.flag("linear_before_reset", false));
            case LSTM ->
                RecurrentCells.lstm(
                        projection(way, 1, hidden),
                        n.hasInput(PEEPHOLES) ? of(way, n.input(PEEPHOLES)) : null,
                        LSTM_GATES,
                        squashes(squashes, 2),
                        n.flag("input_forget", false));
        };
        List<Val> initial = IntStream.range(0, kind.states)
                .mapToObj(i -> initial(n.optional(FIRST_STATE + i), way, x, hidden))
                .toList();
        Val projected = projection(way, 0, hidden).apply(g, x);
        return Recurrences.run(g, cell, projected, initial, n.optional(4), way == 1 || direction.equals("reverse"));
    }

    /** Half 0 projects the input, and half 1 the state. */
    private Recurrences.Projection projection(int way, int half, Dim hidden) {
        Val weights = of(way, n.input(1 + half));
        Val bias = bias(way, half, hidden);
        if (!quantised) {
            return (inner, x) -> Recurrences.project(inner, x, weights, bias);
        }
        Quantiser quantiser =
                new Quantiser(of(way, n.input(FIRST_SCALE + 2 * half)), of(way, n.input(FIRST_SCALE + 2 * half + 1)));
        return (inner, x) -> IntegerProducts.dynamic(inner, x, weights, quantiser, bias);
    }

    private Val initial(@Nullable Val given, int way, Val x, Dim hidden) {
        Val state = given == null ? null : swapLayout(given);
        Operands.requireShape(g, "an initial state", state, Dim.of(directions), x.dim(1), hidden);
        return g.map(
                x.element(),
                List.of(x.dim(1), hidden),
                index -> state == null ? Expr.of(x.scalar(), 0) : state.at(Indices.inserted(index, 0, Dim.of(way))));
    }

    private @Nullable Val bias(int way, int half, Dim hidden) {
        Dim size = hidden.times(kind.gates);
        return n.hasInput(3) ? Shapes.narrow(g, of(way, n.input(3)), 0, size.times(half), size) : null;
    }

    /** The part of a tensor for one direction. */
    private Val of(int way, Val all) {
        Operands.requireShape(g, "a part for each direction", all, Indices.with(all.shape(), 0, Dim.of(directions)));
        return Slices.select(g, all, 0, Dim.of(way));
    }

    private Val swapLayout(Val x) {
        return batchFirst ? Shapes.transpose(g, x, List.of(1, 0, 2)) : x;
    }

    private Val stack(List<Recurrences.Result> results, Function<Recurrences.Result, Val> part, int axis) {
        return Rearrangements.stack(g, results.stream().map(part).toList(), axis);
    }

    private RecurrentCells.Squashes squashes(List<UnaryOperator<Expr>> all, int output) {
        return new RecurrentCells.Squashes(clipped(all.get(0)), clipped(all.get(1)), all.get(output));
    }

    private UnaryOperator<Expr> clipped(UnaryOperator<Expr> squash) {
        if (!n.has("clip")) {
            return squash;
        }
        float limit = n.real("clip");
        return x -> squash.apply(x.min(limit).max(-limit));
    }

    /** The functions of each direction in turn. */
    private List<UnaryOperator<Expr>> activations() {
        List<String> usual = Collections.nCopies(directions, kind.activations).stream()
                .flatMap(names -> Stream.of(names.split(" ")))
                .toList();
        List<String> names = n.has("activations") ? n.strings("activations") : usual;
        if (names.size() < usual.size()) {
            throw new OnwardException("expected " + usual.size() + " activations, but found " + names);
        }
        NamedActivations functions = new NamedActivations(
                NamedActivations.parameters(n, "activation_alpha"), NamedActivations.parameters(n, "activation_beta"));
        return names.stream().limit(usual.size()).map(functions::next).toList();
    }
}
