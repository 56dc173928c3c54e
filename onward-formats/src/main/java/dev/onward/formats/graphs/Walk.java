package dev.onward.formats.graphs;

import dev.onward.OnwardException;
import dev.onward.Port;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Limit;
import dev.onward.ir.NeedsStructure;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes steps to a builder in order, and holds the values that their names stand for. A name may be reassigned. */
public abstract class Walk<S extends Step> {
    /** A step learns one more thing about its inputs each time it is put off, and has only so much to learn. */
    private static final int MOST_ATTEMPTS = 16;

    private final @Nullable Walk<S> outer;

    /** Null stands for an input that the caller of a function left out. */
    private final Map<String, @Nullable Val> values = new HashMap<>();

    /** A walk that also sees the values of an outer one. */
    protected Walk(@Nullable Walk<S> outer) {
        this.outer = outer;
    }

    /** A walk of the same model that has no values yet. */
    protected abstract Walk<S> fresh();

    /** How errors name a step. */
    protected abstract String describe(S step);

    /** Builds a step's outputs. It may return more than the step names, or omit those that are left out. */
    protected abstract List<Val> apply(GraphBuilder g, S step, List<@Nullable Val> inputs);

    public final void bind(String name, @Nullable Val value) {
        values.put(name, value);
    }

    /** Builds a whole model from the values of its inputs. */
    public final List<Val> walk(
            GraphBuilder g,
            List<Port> inputs,
            List<? extends @Nullable Val> arguments,
            List<S> steps,
            List<String> results) {
        for (int i = 0; i < inputs.size(); i++) {
            bind(inputs.get(i).name(), arguments.get(i));
        }
        return walk(g, steps, results);
    }

    /** Builds the steps and returns the named values. */
    public final List<Val> walk(GraphBuilder g, List<S> steps, List<String> results) {
        return walk(g, steps, results, 0);
    }

    private List<Val> walk(GraphBuilder g, List<S> steps, List<String> results, int attempts) {
        String origin = g.origin();
        try {
            for (int at = 0; at < steps.size(); at++) {
                try {
                    build(g, steps.get(at));
                } catch (NeedsStructure need) {
                    return putOff(g, Indices.from(steps, at), results, need, at == 0 ? attempts + 1 : 1);
                }
            }
            return results.stream().map(this::result).toList();
        } finally {
            g.origin(origin);
        }
    }

    private Val result(String name) {
        Val value = lookUp(name);
        if (value == null) {
            throw new OnwardException("the output '" + name + "' has no value");
        }
        return value;
    }

    /** Leaves the steps to be built once the structure that the first needs is known. */
    private List<Val> putOff(GraphBuilder g, List<S> steps, List<String> results, NeedsStructure need, int attempts) {
        if (attempts > MOST_ATTEMPTS) {
            throw new OnwardException(g.origin() + ": its structure depends on values that cannot be determined");
        }
        Map<String, @Nullable Val> live = new LinkedHashMap<>();
        Step.needs(steps, results).forEach(name -> live.put(name, lookUp(name)));
        List<Val> present = live.values().stream().filter(Objects::nonNull).toList();
        return ControlFlow.late(g, need, present, results.size(), (inner, known) -> {
            Walk<S> rest = fresh();
            var next = known.iterator();
            live.forEach((name, value) -> rest.bind(name, value == null ? null : next.next()));
            return rest.walk(inner, steps, results, attempts);
        });
    }

    private @Nullable Val lookUp(String name) {
        if (name.isEmpty() || values.containsKey(name)) {
            return name.isEmpty() ? null : values.get(name);
        }
        if (outer == null) {
            throw new OnwardException("the value '" + name + "' is used, but nothing before that defines it");
        }
        return outer.lookUp(name);
    }

    private void build(GraphBuilder g, S step) {
        g.countStep();
        String origin = describe(step);
        g.origin(origin);
        List<@Nullable Val> inputs = new ArrayList<>();
        try {
            step.inputs().forEach(name -> inputs.add(lookUp(name)));
            define(step.outputs(), apply(g, step, inputs));
        } catch (StepFailure | Limit.Runaway e) {
            throw e;
        } catch (OnwardException e) {
            throw new StepFailure(origin, inputs, e.getMessage(), e);
        } catch (ArithmeticException e) {
            throw new StepFailure(origin, inputs, "a size or an attribute is out of range", e);
        } catch (IndexOutOfBoundsException | NoSuchElementException | IllegalArgumentException e) {
            throw new StepFailure(origin, inputs, "the ranks of the inputs and the attributes do not fit together", e);
        }
    }

    private void define(List<String> names, List<Val> results) {
        for (int i = 0; i < names.size(); i++) {
            if (i < results.size()) {
                values.put(names.get(i), results.get(i));
            } else if (!names.get(i).isEmpty()) {
                throw new OnwardException("expected at most " + results.size() + " outputs, but found " + names.size());
            }
        }
    }

    /** An error that already names its step. */
    private static final class StepFailure extends OnwardException {
        private static final long serialVersionUID = 1;

        StepFailure(String origin, List<@Nullable Val> inputs, @Nullable String problem, RuntimeException cause) {
            super(origin + ": " + problem + (inputs.isEmpty() ? "" : "\n  inputs: " + types(inputs)), cause);
        }

        private static String types(List<@Nullable Val> inputs) {
            return inputs.stream().map(input -> Objects.toString(input, "none")).collect(Collectors.joining(", "));
        }
    }
}
