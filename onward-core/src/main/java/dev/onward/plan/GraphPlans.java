package dev.onward.plan;

import dev.onward.LoadOptions;
import dev.onward.Method;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.source.SourceModel;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The plans of a graph: a general one for each structure of inputs, and one for each of the {@link ExactShapes}. */
final class GraphPlans implements Plans {
    private final SourceModel source;
    private final Compiler compiler;
    private final ExactShapes exactShapes;
    private final LoadOptions options;
    private final Signature signature;
    private final boolean hasFreeSizes;
    private final PlanCache general = new PlanCache();
    private final Map<List<Type>, Plan> exact = new ConcurrentHashMap<>();

    GraphPlans(SourceModel source, Compiler compiler, ExactShapes exactShapes, LoadOptions options) {
        this.source = source;
        this.compiler = compiler;
        this.exactShapes = exactShapes;
        this.options = options;
        this.signature = new Signature(source.inputs(), options.fixedSizes());
        this.hasFreeSizes = signature.hasFreeSizes();
    }

    @Override
    public @Nullable Plan acquireDeclared(Method method) {
        Signature.Key declared = signature.declared();
        return declared == null ? null : acquireGeneral(declared);
    }

    @Override
    public void declare(Method method, Map<String, List<Long>> shapes) {
        exactShapes.declare(signature.shapes(shapes));
        acquire(signature.examples(shapes)).release();
    }

    /** The plan for some inputs, which the caller releases. */
    Plan acquire(List<Datum> inputs) {
        Signature.Key key = signature.check(inputs);
        List<Type> types = hasFreeSizes
                ? exactShapes.typesFor(inputs, () -> acquireGeneral(key).release())
                : null;
        if (types == null) {
            return acquireGeneral(key);
        }
        Plan plan = exact.get(types);
        if (plan == null) {
            synchronized (compiler) {
                plan = exact.computeIfAbsent(types, this::compile);
            }
        }
        return plan.retain();
    }

    private Plan acquireGeneral(Signature.Key key) {
        return general.acquire(key, compiler, () -> compile(signature.types(key)));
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
