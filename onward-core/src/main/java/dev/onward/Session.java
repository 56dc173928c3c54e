package dev.onward;

import dev.onward.backend.Ownership;
import dev.onward.plan.Resident;
import dev.onward.plan.Runner;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * The working memory, the queue and the state of one caller. Its calls run one at a time, and each sees what the
 * earlier ones wrote to a TorchScript module's attributes. A call that fails leaves the state as it was.
 */
public final class Session implements AutoCloseable {
    private final Model model;
    private final Runner runner;
    private final boolean keepsState;
    private final Method main;
    private final Set<String> inputNames;
    private final List<String> outputNames;
    private final Ownership ownership;
    private boolean closed;

    Session(Model model, Runner runner, boolean keepsState) {
        this.model = model;
        this.runner = runner;
        this.keepsState = keepsState;
        this.main = model.method();
        this.inputNames = main.inputs().stream().map(Port::name).collect(Collectors.toSet());
        this.outputNames = outputNames(main);
        this.ownership = new Ownership(this, runner::close);
    }

    private static List<String> outputNames(Method method) {
        return List.copyOf(method.outputs().stream().map(Port::name).toList());
    }

    /** As {@link Model#run(Value...)}. */
    public Outputs run(Value... inputs) {
        return new Outputs(outputNames, exclusively(() -> runner.run(main, List.of(inputs), keepsState)));
    }

    /** As {@link Model#call}. */
    public Outputs call(String method, Value... inputs) {
        Method called = model.method(method);
        return new Outputs(outputNames(called), exclusively(() -> runner.run(called, List.of(inputs), keepsState)));
    }

    List<Profile.Span> profile(Value... inputs) {
        return exclusively(() -> runner.profile(main, List.of(inputs)));
    }

    /** Goes back to the state in the model's file. */
    public synchronized void reset() {
        runner.reset();
    }

    /** Runs on inputs by name. An optional input may be left out. */
    public Outputs run(Map<String, ? extends Value> inputs) {
        for (String name : inputs.keySet()) {
            if (!inputNames.contains(name)) {
                throw new OnwardException("there is no input '" + name + "'; the model takes " + model.inputs());
            }
        }
        List<Value> ordered = new ArrayList<>();
        for (Port port : model.inputs()) {
            Value value = inputs.get(port.name());
            if (value == null && !port.optional()) {
                throw new OnwardException("the input '" + port.name() + "' is missing; expected " + port.description());
            }
            ordered.add(value == null ? new Value.None() : value);
        }
        return run(ordered.toArray(Value[]::new));
    }

    /** As {@link Model#run(DeviceTensor, DeviceTensor...)}. */
    public DeviceOutputs run(DeviceTensor first, DeviceTensor... others) {
        List<Resident> inputs = new ArrayList<>(List.of(resident(first)));
        for (DeviceTensor other : others) {
            inputs.add(resident(other));
        }
        try {
            List<DeviceTensor> outputs = new ArrayList<>();
            Runner.Residents results = exclusively(() -> runner.runResident(main, inputs, keepsState));
            for (Resident output : results.tensors()) {
                outputs.add(new DeviceTensor(model.device(), output));
            }
            return new DeviceOutputs(results.names(), List.copyOf(outputs));
        } finally {
            Reference.reachabilityFence(first);
            Reference.reachabilityFence(others);
        }
    }

    private Resident resident(DeviceTensor tensor) {
        if (!tensor.device().equals(model.device())) {
            throw new OnwardException(
                    "expected a tensor on " + model.device() + ", but found one on " + tensor.device());
        }
        return tensor.resident();
    }

    private <T> T exclusively(Supplier<T> action) {
        return model.inTime(() -> {
            synchronized (this) {
                if (closed) {
                    throw new IllegalStateException("the session is closed");
                }
                return action.get();
            }
        });
    }

    @Override
    public synchronized void close() {
        closed = true;
        ownership.close();
    }
}
