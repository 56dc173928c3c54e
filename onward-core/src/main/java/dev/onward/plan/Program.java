package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.Precision;
import dev.onward.Tensor;
import dev.onward.backend.Backend;
import dev.onward.backend.Memory;
import dev.onward.backend.Providers;
import dev.onward.kernel.Buffer;
import dev.onward.source.Script;
import dev.onward.source.Source;
import dev.onward.source.SourceModel;
import java.util.List;

/** A model on a device, with its plans. */
public final class Program implements AutoCloseable {
    private final Source source;
    private final List<Method> methods;
    private final Folder folder;
    private final Compiler compiler;
    private final Plans plans;

    /** Takes over the source, and closes it even if this fails. */
    public Program(Source source, LoadOptions options) {
        this.source = source;
        this.methods = List.copyOf(source.methods());
        this.folder = new Folder(options.threads());
        Backend backend;
        try {
            backend = Providers.open(options);
        } catch (RuntimeException e) {
            source.close();
            throw e;
        }
        this.compiler = new Compiler(backend, folder, options.passes(), options.precision() == Precision.FP32);
        this.plans = switch (source) {
            case SourceModel graph -> new GraphPlans(graph, compiler, options);
            case Script script -> new ScriptPlans(script, compiler, options);
        };
        try {
            plans.prepare(method(options.method()));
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
        return new Runner(plans, compiler);
    }

    public Resident upload(Tensor tensor) {
        Memory memory = compiler.backend.memory();
        long address = memory.allocate(tensor.data().byteSize() + Buffer.ALIGNMENT);
        Resident resident = new Resident(memory, address, tensor.type(), tensor.shape(), () -> memory.free(address));
        try {
            memory.write(tensor.data(), address);
        } catch (RuntimeException e) {
            resident.close();
            throw e;
        }
        return resident;
    }

    /** Called once every runner is closed. */
    @Override
    public void close() {
        plans.close();
        compiler.backend.close();
        folder.close();
        source.close();
    }
}
