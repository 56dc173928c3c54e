package dev.onward.plan;

import dev.onward.LoadOptions;
import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.source.Script;
import dev.onward.source.Tree;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The plans of a script, by method, by the structure of the inputs and the state, and by what each assumes. */
final class ScriptPlans implements Plans {
    private static final int CAPACITY = 64;

    /** What a plan is built for. The call holds the inputs, and last the state. */
    private record Key(String method, Tree<Structure> call, Signature.Key tensors, List<Type> exact) {}

    /** One plan. Its results are the outputs, and last the state. */
    record Variant(Plan plan, Tree<Val> results, Assumptions assumptions, Object key) {}

    private final Script script;
    private final Compiler compiler;
    private final LoadOptions options;
    private final ExactShapes exactShapes;

    /** The latest used comes first. */
    private final Deque<Variant> variants = new ArrayDeque<>();

    ScriptPlans(Script script, Compiler compiler, ExactShapes exactShapes, LoadOptions options) {
        this.script = script;
        this.compiler = compiler;
        this.exactShapes = exactShapes;
        this.options = options;
    }

    @Override
    public @Nullable Plan acquireDeclared(Method method) {
        Signature signature = new Signature(method.inputs(), options.fixedSizes());
        Signature.Key declared = signature.declared();
        if (declared == null) {
            return null;
        }
        List<Tree<Structure>> call = new ArrayList<>();
        declared.structures().forEach(structure -> call.add(new Tree.Leaf<>(structure)));
        call.add(Script.noState());
        Key key = new Key(method.name(), new Tree.Items<>(call), declared, List.of());
        return acquire(key, () -> signature.types(declared), null, List.of()).plan;
    }

    @Override
    public void declare(Method method, Map<String, List<Long>> shapes) {
        exactShapes.declare(new Signature(method.inputs(), options.fixedSizes()).shapes(shapes));
    }

    /**
     * The plan to try next, which the caller releases.
     *
     * @param call the inputs, and last the state
     * @param answers what earlier tries of this call have found out
     */
    Variant acquire(Method method, Tree<Datum> call, List<Long> answers) {
        List<Port> ports = new ArrayList<>();
        List<Datum> tensors = new ArrayList<>();
        for (int i = 0; i < method.inputs().size(); i++) {
            if (call.items().get(i) instanceof Tree.Leaf<Datum>(Datum tensor)) {
                ports.add(method.inputs().get(i));
                tensors.add(tensor);
            }
        }
        Signature signature = new Signature(ports, options.fixedSizes());
        Key general = new Key(method.name(), call.map(Datum::structure), signature.check(tensors), List.of());
        List<Datum> leaves = call.leaves();
        Supplier<List<Type>> types =
                () -> types(call, signature.types(general.tensors).iterator());
        List<Type> exact = leaves.isEmpty()
                        || !call.items().getLast().leaves().isEmpty()
                        || (leaves.size() == tensors.size() && !signature.hasFreeSizes())
                ? null
                : exactShapes.typesFor(
                        leaves,
                        () -> acquire(general, types, leaves, answers).plan.release());
        return exact == null
                ? acquire(general, types, leaves, answers)
                : acquire(new Key(general.method, general.call, general.tensors, exact), () -> exact, leaves, answers);
    }

    /** Declared types for the inputs that are tensors, and free sizes for every other leaf. */
    private static List<Type> types(Tree<Datum> call, Iterator<Type> declared) {
        List<Type> types = new ArrayList<>();
        for (Tree<Datum> item : call.items()) {
            item.leaves()
                    .forEach(leaf -> types.add(
                            item instanceof Tree.Leaf<Datum>
                                    ? declared.next()
                                    : leaf.structure().type()));
        }
        return types;
    }

    private Variant acquire(Key key, Supplier<List<Type>> types, @Nullable List<Datum> leaves, List<Long> answers) {
        Variant known = find(key, leaves, answers);
        if (known != null) {
            return known;
        }
        synchronized (compiler) {
            Variant meanwhile = find(key, leaves, answers);
            return meanwhile != null ? meanwhile : add(compile(key, types.get(), leaves, answers));
        }
    }

    private synchronized @Nullable Variant find(Key key, @Nullable List<Datum> leaves, List<Long> answers) {
        for (Iterator<Variant> all = variants.iterator(); all.hasNext(); ) {
            Variant variant = all.next();
            if (variant.key.equals(key) && (leaves == null || variant.assumptions.suits(leaves, answers))) {
                all.remove();
                variants.addFirst(variant);
                variant.plan.retain();
                return variant;
            }
        }
        return null;
    }

    private synchronized Variant add(Variant variant) {
        variants.addFirst(variant);
        if (variants.size() > CAPACITY) {
            variants.removeLast().plan.release();
        }
        variant.plan.retain();
        return variant;
    }

    private Variant compile(Key key, List<Type> types, @Nullable List<Datum> example, List<Long> answers) {
        GraphBuilder g = new GraphBuilder(compiler.evaluator, options.limits(), compiler.backend.isWide());
        List<Val> parameters = types.stream().map(Val::of).toList();
        List<Tree<Val>> call = key.call.<Val>with(parameters.iterator()).items();
        Assumptions assumptions = new Assumptions(g, parameters, example, answers);
        List<Tree<Val>> results = new ArrayList<>();
        try {
            Script.Result result =
                    script.build(g, key.method, call.subList(0, call.size() - 1), call.getLast(), assumptions);
            results.addAll(result.outputs());
            results.add(result.state());
        } catch (Assumptions.Unknown _) {
            // The graph ends where it measures the value, and so never yields anything.
        } catch (OnwardException e) {
            if (!assumptions.hasGuessed()) {
                throw e;
            }
            g.origin(key.method);
            g.host(List.of(), List.of(), _ -> {
                throw e;
            });
        }
        Tree<Val> tree = new Tree.Items<>(results);
        return new Variant(compiler.compile(g.finish(parameters, tree.leaves())), tree, assumptions, key);
    }

    @Override
    public synchronized void close() {
        variants.forEach(variant -> variant.plan.release());
        variants.clear();
    }
}
