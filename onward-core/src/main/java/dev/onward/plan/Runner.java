package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.Method;
import dev.onward.OnwardException;
import dev.onward.Profile;
import dev.onward.Value;
import dev.onward.source.Script;
import dev.onward.source.Tree;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs a program's calls for one session, one at a time. */
public final class Runner implements AutoCloseable {
    /** Each try learns one more value that the graph's structure depends on. */
    private static final int MOST_TRIES = 256;

    private final Plans plans;
    private final Compiler compiler;
    private final Workspace workspace;
    private final Consumer<Runner> onClose;
    private boolean closed;
    private Tree<Value> state = Script.noState();

    Runner(Plans plans, Compiler compiler, Limits limits, Consumer<Runner> onClose) {
        this.onClose = onClose;
        this.plans = plans;
        this.compiler = compiler;
        this.workspace = new Workspace(compiler.backend, limits);
    }

    /** Forgets what a script has kept from earlier calls. */
    public void reset() {
        state = Script.noState();
    }

    /** Runs on host values. With {@code keepsState} the next call sees what this one writes to a script's attributes. */
    public List<Value> run(Method method, List<Value> inputs, boolean keepsState) {
        return run(method, inputs, keepsState, null);
    }

    /** Runs on host values, and times each step. */
    public List<Profile.Span> profile(Method method, List<Value> inputs) {
        Profiler profiler = new Profiler();
        run(method, inputs, false, profiler);
        return profiler.spans();
    }

    List<Value> run(Method method, List<Value> inputs, boolean keepsState, @Nullable Observer observer) {
        if (plans instanceof ScriptPlans script) {
            List<Tree<Value>> trees = CallTrees.inputs(method, inputs);
            return runScript(
                    script,
                    method,
                    keepsState,
                    observer,
                    call -> call.copyIn(method, trees, tree -> tree.<Datum>map(call.transfers()::upload)),
                    (outputs, call) -> call.copyOut(
                            method, outputs, tree -> CallTrees.value(tree.map(call.transfers()::download))));
        }
        try (Execution call = new Execution(workspace, compiler, observer)) {
            List<Datum> data = call.copyIn(method, inputs, call.transfers()::upload);
            List<Datum> results = call.run(((GraphPlans) plans).acquire(data), data);
            return call.copyOut(method, results, call.transfers()::download);
        }
    }

    /** Results on the device. They are finished, and each owns its memory. */
    public record Residents(List<String> names, List<Resident> tensors) {}

    /** Runs on tensors in device memory. A script's only input may be a list, which then takes them all. */
    public Residents runResident(Method method, List<Resident> inputs, boolean keepsState) {
        List<Datum> data = new ArrayList<>();
        try {
            inputs.forEach(input -> data.add(input.acquire()));
            if (plans instanceof ScriptPlans script) {
                List<Tree<Datum>> trees = CallTrees.ofLeaves(method, data);
                return runScript(
                        script,
                        method,
                        keepsState,
                        null,
                        _ -> trees,
                        (outputs, execution) -> detach(
                                CallTrees.leafNames(method, outputs), new Tree.Items<>(outputs).leaves(), execution));
            }
            try (Execution execution = new Execution(workspace, compiler, null)) {
                return detach(
                        CallTrees.names(method), execution.run(((GraphPlans) plans).acquire(data), data), execution);
            }
        } finally {
            inputs.subList(0, data.size()).forEach(Resident::release);
        }
    }

    /** Tries plans until one's assumptions hold. The state changes only if the call succeeds. */
    private <T> T runScript(
            ScriptPlans script,
            Method method,
            boolean keepsState,
            @Nullable Observer observer,
            Function<Execution, List<Tree<Datum>>> inputs,
            BiFunction<List<Tree<Datum>>, Execution, T> outputs) {
        List<Long> answers = List.of();
        for (int tries = 0; tries < MOST_TRIES; tries++) {
            try (Execution execution = new Execution(workspace, compiler, observer)) {
                Transfers transfers = execution.transfers();
                List<Tree<Datum>> parts = new ArrayList<>(inputs.apply(execution));
                parts.add(state.map(transfers::upload));
                Tree<Datum> call = new Tree.Items<>(parts);
                ScriptPlans.Variant variant = script.acquire(method, call, answers);
                List<Datum> leaves = execution.run(variant.plan(), call.leaves());
                List<Tree<Datum>> results =
                        variant.results().<Datum>with(leaves.iterator()).items();
                Tree<Value> next = keepsState ? results.getLast().map(transfers::download) : state;
                T result = outputs.apply(results.subList(0, results.size() - 1), execution);
                state = next;
                return result;
            } catch (Assumptions.Miss miss) {
                answers = miss.answers();
                if (observer != null) {
                    observer.restart();
                }
            }
        }
        throw new OnwardException("the model's structure depends on more than " + MOST_TRIES + " run-time values");
    }

    private Residents detach(List<String> names, List<Datum> results, Execution execution) {
        List<Datum.Array> arrays = separate(names, results, execution);
        workspace.stream().finish();
        return new Residents(names, arrays.stream().map(this::detach).toList());
    }

    /** Copies any result that is an input, a constant or another result. */
    private List<Datum.Array> separate(List<String> names, List<Datum> results, Execution execution) {
        List<Datum.Array> arrays = new ArrayList<>();
        Set<Chunk> taken = new HashSet<>();
        for (Datum result : results) {
            if (!(result instanceof Datum.Array array) || array.type == ElementType.STRING) {
                throw new OnwardException("the output '" + names.get(arrays.size())
                        + "' is not a numeric tensor, so it cannot stay on the device; run on host tensors instead");
            }
            arrays.add(
                    array.chunk.isPooled() && taken.add(array.chunk)
                            ? array
                            : execution.transfers().duplicate(array));
        }
        return arrays;
    }

    private Resident detach(Datum.Array array) {
        ChunkPool pool = workspace.pool();
        Chunk chunk = array.chunk;
        pool.detach(chunk);
        return new Resident(
                compiler.backend.memory(), chunk.address, array.type, array.shape, () -> pool.giveBack(chunk));
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            try {
                workspace.close();
            } finally {
                onClose.accept(this);
            }
        }
    }
}
