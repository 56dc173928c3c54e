package dev.onward.plan;

import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.PlanStep;
import dev.onward.Port;
import dev.onward.Tensor;
import dev.onward.backend.DeviceFault;
import dev.onward.backend.Exhausted;
import dev.onward.ir.Dim;
import dev.onward.ir.Elements;
import dev.onward.ir.Expr;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Stop;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One call: walks the plan on the host, queueing work for the device. */
final class Execution implements AutoCloseable {
    private final Workspace workspace;
    private final Compiler compiler;
    private final @Nullable Observer observer;
    private final Frame frame = new Frame();
    private final Transfers transfers;
    private final Set<Plan> held = new HashSet<>();

    Execution(Workspace workspace, Compiler compiler, @Nullable Observer observer) {
        this.observer = observer;
        this.workspace = workspace;
        this.compiler = compiler;
        this.transfers = new Transfers(workspace.stream(), workspace.pool());
        workspace.beginCall();
    }

    Transfers transfers() {
        return transfers;
    }

    /** Copies each input to the device. */
    <T, R> List<R> copyIn(Method method, List<T> inputs, Function<T, R> copy) {
        return copy("input", method.inputs(), inputs, copy);
    }

    /** Copies each output from the device. */
    <T, R> List<R> copyOut(Method method, List<T> outputs, Function<T, R> copy) {
        return copy("output", method.outputs(), outputs, copy);
    }

    private <T, R> List<R> copy(String role, List<Port> ports, List<T> values, Function<T, R> copy) {
        List<R> copies = new ArrayList<>(values.size());
        for (T value : values) {
            if (observer == null || copies.size() >= ports.size()) {
                copies.add(copy.apply(value));
            } else {
                String name = role + " \"" + ports.get(copies.size()).name() + "\"";
                PlanStep step = new PlanStep(PlanStep.Kind.COPY, name, "transfer");
                copies.add(observer.around(step, workspace.stream(), () -> copy.apply(value)));
            }
        }
        return copies;
    }

    /** Takes over a reference to the plan and to each input, and returns one to each result. */
    List<Datum> run(Plan plan, List<Datum> inputs) {
        if (!held.add(plan)) {
            plan.release();
        }
        return run(plan, plan.main(), inputs);
    }

    /** Waits for the device and lets go of everything, whether or not the call succeeded. */
    @Override
    public void close() {
        try {
            workspace.stream().finish();
        } finally {
            workspace.pool().endCall();
            held.forEach(Plan::release);
        }
    }

    private List<Datum> run(Plan plan, Plan.Block block, List<Datum> inputs) {
        Stop.check();
        define(block.parameters(), inputs);
        for (Plan.Step step : block.steps()) {
            switch (step.task()) {
                case Segment segment ->
                    workspace.runner(plan, segment, step.number()).run(frame, observer);
                case Plan.Control control -> define(control.node().outputs(), control(plan, control, step.dying()));
                case Plan.Deferred deferred -> define(deferred.node().outputs(), late(plan, deferred));
            }
            step.dying().forEach(frame::drop);
            Stop.check();
        }
        List<Datum> results = retained(plan, block.results());
        block.leftovers().forEach(frame::drop);
        return results;
    }

    private void define(List<Val> values, List<Datum> data) {
        for (int i = 0; i < values.size(); i++) {
            frame.define(values.get(i), data.get(i));
        }
    }

    private List<Datum> retained(Plan plan, List<Val> values) {
        List<Datum> data = new ArrayList<>(values.size());
        for (Val value : values) {
            data.add((value.isConstant() ? plan.constant(value) : frame.get(value)).retain());
        }
        return data;
    }

    private List<Datum> control(Plan plan, Plan.Control control, List<Val> dying) {
        Node node = control.node();
        if (node.op() instanceof Op.If branch) {
            return run(plan, control.regions().get(frame.host().evaluate(branch.condition()) != 0 ? 0 : 1), List.of());
        }
        if (node.op() instanceof Op.Loop loop) {
            Plan.Block body = control.regions().getFirst();
            List<Datum> carried =
                    retained(plan, node.inputs().subList(0, body.parameters().size()));
            long limit = frame.host().evaluate(loop.limit());
            for (long i = 0; i < limit && frame.host().evaluate(i == 0 ? loop.enter() : loop.again()) != 0; i++) {
                frame.host().set(loop.iteration(), i);
                carried = run(plan, body, carried);
            }
            return carried;
        }
        // Dropping the dying inputs first leaves a list that nothing else needs with a single holder.
        List<Datum> inputs = retained(plan, node.inputs());
        dying.forEach(frame::drop);
        try {
            return observer == null
                    ? onHost(node, inputs)
                    : observer.around(Provenance.describe(node), workspace.stream(), () -> onHost(node, inputs));
        } catch (DeviceFault e) {
            throw e;
        } catch (Exhausted e) {
            throw new Exhausted(node.origin() + ": " + e.reason(), e);
        } catch (OnwardException e) {
            throw new OnwardException(node.origin() + ": " + e.getMessage(), e);
        } finally {
            inputs.forEach(Datum::release);
        }
    }

    private List<Datum> onHost(Node node, List<Datum> inputs) {
        return switch (node.op()) {
            case Op.Read(List<Symbol> elements) -> {
                if (!(transfers.peek(inputs.getFirst()) instanceof Tensor tensor)
                        || tensor.count() != elements.size()) {
                    throw new OnwardException(
                            "expected " + elements.size() + " values, but found " + inputs.getFirst());
                }
                for (int i = 0; i < elements.size(); i++) {
                    frame.host().set(elements.get(i), Elements.read(tensor.type(), tensor.data(), i));
                }
                yield List.of();
            }
            case Op.Peek(Symbol element, List<Dim> index) -> {
                frame.host()
                        .set(
                                element,
                                transfers.element(
                                        (Datum.Array) inputs.getFirst(),
                                        frame.host().evaluate(index)));
                yield List.of();
            }
            case Op.Derive(List<Symbol> symbols, List<Expr> values) -> {
                for (int i = 0; i < symbols.size(); i++) {
                    frame.host().set(symbols.get(i), frame.host().evaluate(values.get(i)));
                }
                yield List.of();
            }
            case Op.Share(List<Dim> shape) -> {
                Datum.Array whole = ((Datum.Array) inputs.getFirst()).retain();
                yield List.of(
                        new Datum.Array(whole.chunk, whole.type, frame.host().evaluate(shape), null));
            }
            case Op.Host host ->
                host.function().apply(inputs.stream().map(transfers::peek).toList()).stream()
                        .map(transfers::upload)
                        .toList();
            case Op.OnList op -> new ListSteps(workspace.stream(), workspace.pool(), frame.host()).run(op, inputs);
            default -> throw new IllegalArgumentException(node.op() + " is not a step for the host");
        };
    }

    private List<Datum> late(Plan plan, Plan.Deferred deferred) {
        Op.Late late = (Op.Late) deferred.node().op();
        List<Datum> parameters = retained(plan, deferred.node().inputs().subList(0, late.unknown()));
        List<Long> pinned = late.pinned().stream().map(frame.host()::evaluate).toList();
        List<Structure> structures = parameters.stream().map(Datum::structure).toList();
        Plan region = deferred.plans().acquire(List.of(pinned, structures), compiler, () -> {
            var types = structures.stream().map(Structure::type).toList();
            return compiler.compile(late.region().apply(new Op.Late.Structure(pinned, types)));
        });
        return run(region, parameters);
    }
}
