package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.LoadOptions;
import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.PlanStep;
import dev.onward.Precision;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.backend.Backend;
import dev.onward.backend.Memory;
import dev.onward.backend.Providers;
import dev.onward.ir.Limit;
import dev.onward.kernel.Buffer;
import dev.onward.source.Script;
import dev.onward.source.Source;
import dev.onward.source.SourceModel;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A model on a device, with its plans. */
public final class Program implements AutoCloseable {
    private final Source source;
    private final List<Method> methods;
    private final Folder folder;
    private final Compiler compiler;
    private final Limits limits;
    private final ExactShapes exactShapes;
    private final Plans plans;
    private final Set<Runner> runners = ConcurrentHashMap.newKeySet();

    /**
     * Takes over the source, and closes it even if this fails.
     *
     * @param watched whether a {@link LayerComparison} may run this
     */
    public Program(Source source, LoadOptions options, boolean watched) {
        this.source = source;
        this.methods = List.copyOf(source.methods());
        this.folder = new Folder(options);
        this.limits = options.limits();
        Backend backend;
        try {
            backend = Providers.open(options);
        } catch (RuntimeException | Error e) {
            source.close();
            throw e;
        }
        this.compiler = new Compiler(backend, folder, options.passes(), options.precision() == Precision.FP32);
        if (watched) {
            compiler.layers.watch();
        }
        this.exactShapes = new ExactShapes(compiler, options);
        compiler.requireWeightsUnchanged = source::requireUnchanged;
        this.plans = switch (source) {
            case SourceModel graph -> new GraphPlans(graph, compiler, exactShapes, options);
            case Script script -> new ScriptPlans(script, compiler, exactShapes, options);
        };
        try {
            Method main = method(options.method());
            Optional.ofNullable(plans.acquireDeclared(main)).ifPresent(Plan::release);
            options.shapes().forEach(shapes -> plans.declare(main, shapes));
        } catch (RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    public List<Method> methods() {
        return methods;
    }

    public Method method(String name) {
        for (Method method : methods) {
            if (method.name().equals(name)) {
                return method;
            }
        }
        throw new OnwardException("there is no method '" + name + "'; the model has "
                + methods.stream().map(Method::name).toList());
    }

    public ElementType floatType() {
        return source instanceof Script script ? script.floatType() : ElementType.FLOAT32;
    }

    public Runner newRunner() {
        Runner runner = new Runner(plans, compiler, limits, runners::remove);
        runners.add(runner);
        return runner;
    }

    /** Runs one call on the side, and shows a listener the output of each node. */
    List<Value> watch(Method method, List<Value> inputs, LayerReader.Listener listener) {
        try (Runner runner = newRunner()) {
            return runner.run(method, inputs, false, new LayerReader(compiler.layers, listener));
        }
    }

    /** From now on builds the same graphs as another program of the same file. */
    void follow(Program other) {
        exactShapes.follow(other.exactShapes);
    }

    public List<PlanStep> plan(Method method) {
        Plan plan = plans.acquireDeclared(method);
        if (plan == null) {
            return List.of();
        }
        try {
            return PlanListing.of(plan);
        } finally {
            plan.release();
        }
    }

    public Memory memory() {
        return compiler.backend.memory();
    }

    public Resident upload(Tensor tensor) {
        Limit.TENSOR.require(limits, tensor.data().byteSize(), tensor);
        Memory memory = memory();
        long address = memory.allocate(tensor.data().byteSize() + Buffer.ALIGNMENT);
        Resident resident = new Resident(memory, address, tensor.type(), tensor.shape(), () -> memory.free(address));
        try {
            memory.write(tensor.data(), address);
        } catch (RuntimeException | Error e) {
            resident.close();
            throw e;
        }
        return resident;
    }

    /** Closes the runners too, of which none may be running. */
    @Override
    public void close() {
        try (source;
                folder;
                Backend _ = compiler.backend) {
            runners.forEach(Runner::close);
            plans.close();
        }
    }
}
