package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Extents;
import dev.onward.ops.Fills;
import dev.onward.ops.Indices;
import dev.onward.ops.Loops;
import dev.onward.ops.Pads;
import dev.onward.ops.Slices;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/** Branches and loops. */
final class ControlOperators {
    private ControlOperators() {}

    static void register(Operators ops) {
        ops.addMany("If", 1, ControlOperators::branch);
        ops.addMany("Loop", 1, ControlOperators::loop);
        ops.addMany("Scan", 8, ControlOperators::scanBatch);
        ops.addMany("Scan", 9, ControlOperators::scan);
    }

    private static List<Val> branch(NodeContext n) {
        OnnxGraph then = n.graph("then_branch");
        OnnxGraph otherwise = n.graph("else_branch");
        return ControlFlow.branch(
                n.g(),
                n.g().readCondition(n.input(0)),
                arm -> n.build(arm, then, List.of()),
                arm -> n.build(arm, otherwise, List.of()));
    }

    private static List<Val> loop(NodeContext n) {
        GraphBuilder g = n.g();
        OnnxGraph body = n.graph("body");
        List<Val> initial = n.inputsFrom(2);
        int carried = 1 + initial.size();
        List<Port> yielded = yielded(body, carried);
        Expr limit = n.hasInput(0) ? g.readScalar(n.input(0)) : Expr.of(Scalar.I64, Long.MAX_VALUE);
        Expr enter = n.hasInput(1) ? g.readCondition(n.input(1)) : Expr.TRUE;
        // A loop with only a count ignores the body's condition.
        boolean conditional = n.hasInput(1) || !n.hasInput(0);
        List<Boolean> forwards = Collections.nCopies(yielded.size(), false);
        Loops.Results results = Loops.run(g, limit, enter, initial, forwards, (inner, iteration, values) -> {
            // The body runs only while the condition holds. As a constant, passing it through costs no read.
            List<Val> counters = List.of(
                    single(inner, body.inputs().get(0), iteration.to(Scalar.I64)),
                    single(inner, body.inputs().get(1), Expr.TRUE));
            List<Val> outputs = n.build(inner, body, Indices.join(counters, values));
            Expr again = conditional ? inner.readCondition(outputs.getFirst()) : Expr.TRUE;
            return new Loops.Step(outputs.subList(1, carried), Indices.from(outputs, carried), again);
        });
        return Indices.join(results.carried(), stacked(results, yielded, new long[yielded.size()]));
    }

    /** One value, at the rank that the body declares. */
    private static Val single(GraphBuilder g, Port port, Expr value) {
        int rank = port.shape() == null ? 0 : port.shape().size();
        return g.tensorOf(value.type().storage(), Collections.nCopies(rank, Dim.ONE), List.of(value));
    }

    private static List<Port> yielded(OnnxGraph body, int carried) {
        if (body.outputs().size() < carried) {
            throw new OnwardException("expected a body with at least " + carried + " outputs, but found "
                    + body.outputs().size());
        }
        return Indices.from(body.outputs(), carried);
    }

    private static List<Val> stacked(Loops.Results results, List<Port> ports, long[] axes) {
        return IntStream.range(0, ports.size())
                .mapToObj(i -> results.stack(i, axes[i], declaredType(ports.get(i))))
                .toList();
    }

    private static Type.Array declaredType(Port port) {
        List<Port.Size> shape = Objects.requireNonNullElse(port.shape(), List.of());
        return new Type.Array(
                Objects.requireNonNullElse(port.type(), ElementType.FLOAT32),
                shape.stream().map(size -> Dim.of(Math.max(size.value(), 0))).toList());
    }

    /** An input of a scan, with the axis and the direction in which it is read. */
    private record Scanned(Val tensor, int axis, boolean backwards) {
        Val at(GraphBuilder g, Dim step, Dim steps) {
            return Slices.select(g, tensor, axis, backwards ? steps.minus(1).minus(step) : step);
        }
    }

    private static int stateCount(NodeContext n, int inputs) {
        int scanned = n.positive("num_scan_inputs");
        if (scanned > inputs) {
            throw new OnwardException("expected at least " + scanned + " inputs to scan, but found " + inputs);
        }
        return inputs - scanned;
    }

    private static List<Scanned> scanned(NodeContext n, GraphBuilder g, List<Val> inputs, String directions) {
        long[] axes = n.integers("scan_input_axes", inputs.size(), 0);
        long[] backwards = n.integers(directions, inputs.size(), 0);
        List<Scanned> scanned = IntStream.range(0, inputs.size())
                .mapToObj(i -> new Scanned(inputs.get(i), inputs.get(i).axis(axes[i]), backwards[i] != 0))
                .toList();
        requireSameLength(
                g, scanned.stream().map(input -> input.tensor.dim(input.axis)).toList());
        return scanned;
    }

    /** Returns the one length that all have to share. */
    static Dim requireSameLength(GraphBuilder g, List<Dim> lengths) {
        Dim first = lengths.getFirst();
        g.check(
                Indices.same(lengths, Collections.nCopies(lengths.size(), first)),
                "expected inputs of one length, but found %s",
                lengths);
        return first;
    }

    private static List<Val> scan(NodeContext n) {
        int states = stateCount(n, n.inputCount());
        List<Scanned> inputs = scanned(n, n.g(), n.inputsFrom(states), "scan_input_directions");
        Dim steps = inputs.getFirst().tensor.dim(inputs.getFirst().axis);
        return scan(n, n.g(), n.inputs().subList(0, states), inputs, steps);
    }

    private static List<Val> scan(NodeContext n, GraphBuilder g, List<Val> initial, List<Scanned> inputs, Dim steps) {
        OnnxGraph body = n.graph("body");
        int states = initial.size();
        List<Port> yielded = yielded(body, states);
        List<Boolean> reversed = Arrays.stream(n.integers("scan_output_directions", yielded.size(), 0))
                .mapToObj(direction -> direction != 0)
                .toList();
        Loops.Results results =
                Loops.run(g, steps.to(Scalar.I64), Expr.TRUE, initial, reversed, (inner, step, state) -> {
                    List<Val> items = inputs.stream()
                            .map(input -> input.at(inner, step, steps))
                            .toList();
                    List<Val> outputs = n.build(inner, body, Indices.join(state, items));
                    return new Loops.Step(outputs.subList(0, states), Indices.from(outputs, states), Expr.TRUE);
                });
        return Indices.join(
                results.carried(), stacked(results, yielded, n.integers("scan_output_axes", yielded.size(), 0)));
    }

    /** In opset 8 everything has a batch axis in front, and each item of the batch may have its own length. */
    private static List<Val> scanBatch(NodeContext n) {
        List<Val> inputs = n.inputsFrom(1);
        int states = stateCount(n, inputs.size());
        List<Port> ports = n.graph("body").outputs();
        List<Val> batched = n.hasInput(0) ? Indices.inserted(inputs, 0, n.input(0)) : inputs;
        Dim batch = requireSameLength(
                n.g(), batched.stream().map(input -> input.dim(0)).toList());
        Dim longest = inputs.getLast().dim(1);
        Loops.Results results = Loops.map(n.g(), batch, ports.size(), (g, item) -> {
            List<Val> own = inputs.stream()
                    .map(input -> Slices.select(g, input, 0, item))
                    .toList();
            Dim steps = n.hasInput(0)
                    ? Extents.size(g, Dim.of(g.readScalar(Slices.select(g, n.input(0), 0, item))))
                    : longest;
            g.check(steps.le(longest), "expected a length up to %s, but found %s", longest, steps);
            List<Scanned> scanned = scanned(n, g, Indices.from(own, states), "directions");
            List<Val> outputs = scan(n, g, own.subList(0, states), scanned, steps);
            return Indices.join(
                    outputs.subList(0, states),
                    outputs.stream()
                            .skip(states)
                            .map(output -> n.hasInput(0) ? lengthened(g, output, longest) : output)
                            .toList());
        });
        return stacked(results, ports, new long[ports.size()]);
    }

    private static Val lengthened(GraphBuilder g, Val x, Dim length) {
        List<Dim> none = Collections.nCopies(x.rank(), Dim.ZERO);
        return Pads.constant(g, x, none, Indices.with(none, 0, length.minus(x.dim(0))), Fills.zero(x));
    }
}
