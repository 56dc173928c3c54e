package dev.onward.plan;

import dev.onward.LoadOptions;
import dev.onward.Port;
import dev.onward.Precision;
import dev.onward.Tensor;
import dev.onward.backend.Backend;
import dev.onward.backend.Memory;
import dev.onward.backend.Providers;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.kernel.Buffer;
import dev.onward.source.SourceModel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A model on a device, with its plans. There is a general plan for each structure of inputs, whatever their sizes.
 * Declared shapes get exact plans too, and so does the first call's on a back end that gains from it. An exact plan is
 * never added later or dropped, so the same inputs always meet the same kernels.
 */
public final class Program implements AutoCloseable {
    private final SourceModel source;
    private final Signature signature;
    private final Folder folder;
    private final Compiler compiler;
    private final PlanCache general = new PlanCache();
    private final Map<List<Type>, Plan> exact = new ConcurrentHashMap<>();
    private volatile boolean awaitsFirstShape;

    /** Takes over the source, and closes it even if this fails. */
    public Program(SourceModel source, LoadOptions options) {
        this.source = source;
        this.signature = new Signature(source.inputs(), options.fixedSizes());
        this.folder = new Folder(options.threads());
        Backend backend;
        try {
            backend = Providers.open(options);
        } catch (RuntimeException e) {
            source.close();
            throw e;
        }
        this.compiler = new Compiler(backend, folder, options.passes(), options.precision() == Precision.FP32);
        try {
            prepare(options);
        } catch (RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    private void prepare(LoadOptions options) {
        Signature.Key declared = signature.declared();
        if (declared != null) {
            acquireGeneral(declared).release();
        }
        for (var shapes : options.shapes()) {
            List<Datum> examples = signature.examples(shapes);
            signature.check(examples);
            addExact(examples);
        }
        awaitsFirstShape = options.shapes().isEmpty() && compiler.backend.specialises() && options.fixedSizes();
    }

    public List<Port> inputs() {
        return signature.ports();
    }

    public List<Port> outputs() {
        return source.outputs();
    }

    public Runner newRunner() {
        return new Runner(this, compiler);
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

    /** The plan for some inputs, which the caller releases. */
    Plan acquirePlan(List<Datum> inputs) {
        Signature.Key key = signature.check(inputs);
        if (awaitsFirstShape) {
            synchronized (compiler) {
                if (awaitsFirstShape) {
                    addExact(inputs);
                    awaitsFirstShape = false;
                }
            }
        }
        List<Type> types = exact.isEmpty() ? null : exactTypes(inputs);
        Plan plan = types == null ? null : exact.get(types);
        return plan != null ? plan.retain() : acquireGeneral(key);
    }

    private Plan acquireGeneral(Signature.Key key) {
        return general.acquire(key, compiler, () -> compile(signature.types(key)));
    }

    private void addExact(List<Datum> inputs) {
        List<Type> types = exactTypes(inputs);
        if (types != null && signature.hasFreeSizes()) {
            exact.computeIfAbsent(types, this::compile);
        }
    }

    private static @Nullable List<Type> exactTypes(List<Datum> inputs) {
        List<Type> types = new ArrayList<>();
        for (Datum input : inputs) {
            if (!(input instanceof Datum.Array array)) {
                return null;
            }
            types.add(new Type.Array(array.type, Dim.list(array.shape)));
        }
        return types;
    }

    private Plan compile(List<Type> types) {
        GraphBuilder g = new GraphBuilder(folder);
        List<Val> parameters = types.stream().map(Val::of).toList();
        return compiler.compile(g.finish(parameters, source.build(g, parameters)));
    }

    /** Called once every runner is closed. */
    @Override
    public void close() {
        general.clear();
        exact.values().forEach(Plan::release);
        compiler.backend.close();
        folder.close();
        source.close();
    }
}
