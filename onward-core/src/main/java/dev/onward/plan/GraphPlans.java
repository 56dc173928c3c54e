package dev.onward.plan;

import dev.onward.LoadOptions;
import dev.onward.Method;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.source.SourceModel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The plans of a graph. There is a general plan for each structure of inputs, whatever their sizes. Declared shapes get
 * exact plans too, and so does the first call's on a back end that gains from it. An exact plan is never added later or
 * dropped, so the same inputs always meet the same kernels.
 */
final class GraphPlans implements Plans {
    private final SourceModel source;
    private final Compiler compiler;
    private final LoadOptions options;
    private final Signature signature;
    private final PlanCache general = new PlanCache();
    private final Map<List<Type>, Plan> exact = new ConcurrentHashMap<>();
    private volatile boolean awaitsFirstShape;

    GraphPlans(SourceModel source, Compiler compiler, LoadOptions options) {
        this.source = source;
        this.compiler = compiler;
        this.options = options;
        this.signature = new Signature(source.inputs(), options.fixedSizes());
    }

    @Override
    public void prepare(Method method) {
        Signature.Key declared = signature.declared();
        if (declared != null) {
            acquireGeneral(declared).release();
        }
        for (var shapes : options.shapes()) {
            List<Datum> examples = signature.examples(shapes);
            signature.check(examples);
            addExact(examples);
        }
        awaitsFirstShape = options.shapes().isEmpty() && options.fixedSizes();
    }

    /** The plan for some inputs, which the caller releases. */
    Plan acquire(List<Datum> inputs) {
        Signature.Key key = signature.check(inputs);
        if (awaitsFirstShape) {
            synchronized (compiler) {
                if (awaitsFirstShape) {
                    acquireGeneral(key).release();
                    if (compiler.backend.specialises()) {
                        addExact(inputs);
                    }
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

    static @Nullable List<Type> exactTypes(List<Datum> inputs) {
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
        GraphBuilder g = new GraphBuilder(compiler.evaluator, options.limits(), compiler.backend.isWide());
        List<Val> parameters = types.stream().map(Val::of).toList();
        return compiler.compile(g.finish(parameters, source.build(g, parameters)));
    }

    @Override
    public void close() {
        general.clear();
        exact.values().forEach(Plan::release);
    }
}
