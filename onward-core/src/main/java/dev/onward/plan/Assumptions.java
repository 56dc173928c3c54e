package dev.onward.plan;

import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.HostValues;
import dev.onward.ir.Symbol;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.source.Guards;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What one graph of a script takes for granted. Values that follow from the input sizes are taken from the call at
 * hand, and tested before the plan is chosen. The others are tested by the graph as it runs.
 */
final class Assumptions implements Guards {
    /** Ends a call whose graph was built for another answer. */
    static final class Miss extends RuntimeException {
        private static final long serialVersionUID = 1;

        private final transient List<Long> answers;

        private Miss(List<Long> answers) {
            super("the graph was built for other values", null, false, false);
            this.answers = answers;
        }

        /** The true answers, up to the one that was missed. */
        List<Long> answers() {
            return answers;
        }
    }

    /** Ends a build at a value that only running the graph so far can tell. */
    static final class Unknown extends RuntimeException {
        private static final long serialVersionUID = 1;

        private Unknown() {
            super("the value has to be measured", null, false, false);
        }
    }

    private final GraphBuilder g;
    private final List<Val> parameters;
    private final Set<Symbol> inputSizes = new HashSet<>();
    private final @Nullable HostValues example;
    private final List<Long> given;
    private final List<Long> answers = new ArrayList<>();
    private final Map<Expr, Long> onEntry = new LinkedHashMap<>();

    /** The example is the leaves of the call at hand, if there is one. */
    Assumptions(GraphBuilder g, List<Val> parameters, @Nullable List<Datum> example, List<Long> given) {
        this.g = g;
        this.parameters = parameters;
        this.given = given;
        this.example = example == null ? null : sizes(example);
        parameters.stream()
                .filter(parameter -> parameter.type() instanceof Type.Array)
                .forEach(parameter -> parameter.shape().forEach(size -> inputSizes.addAll(size.symbols())));
    }

    private HostValues sizes(List<Datum> leaves) {
        HostValues values = new HostValues();
        for (int i = 0; i < leaves.size(); i++) {
            if (leaves.get(i) instanceof Datum.Array array) {
                for (int axis = 0; axis < array.shape.length; axis++) {
                    if (parameters.get(i).dim(axis).asAtom() instanceof Symbol symbol) {
                        values.set(symbol, array.shape[axis]);
                    }
                }
            }
        }
        return values;
    }

    @Override
    public long assume(Expr value, OptionalLong guess) {
        if (example != null && !value.canFail() && inputSizes.containsAll(value.symbols())) {
            return onEntry.computeIfAbsent(value, example::evaluate);
        }
        List<Long> before = List.copyOf(answers);
        OptionalLong answer = before.size() < given.size() ? OptionalLong.of(given.get(before.size())) : guess;
        Expr wide = value.to(I64);
        Expr differs = answer.isEmpty() ? Expr.TRUE : wide.ne(Expr.of(I64, answer.getAsLong()));
        ControlFlow.branch(
                g,
                differs,
                arm -> arm.host(
                        List.of(arm.tensorOf(ElementType.INT64, List.of(), List.of(wide))), List.of(), found -> {
                            List<Long> corrected = new ArrayList<>(before);
                            corrected.add(((Tensor) found.getFirst()).toLongArray()[0]);
                            throw new Miss(corrected);
                        }),
                _ -> List.of());
        answers.add(answer.orElseThrow(Unknown::new));
        return answers.getLast();
    }

    /** Whether a failure to build may be the fault of an answer that no call has confirmed. */
    boolean hasGuessed() {
        return answers.size() > given.size();
    }

    /** Whether the graph is worth trying for a call, of which the first answers are known. */
    boolean suits(List<Datum> leaves, List<Long> known) {
        if (answers.size() < known.size() || !answers.subList(0, known.size()).equals(known)) {
            return false;
        }
        if (onEntry.isEmpty()) {
            return true;
        }
        HostValues values = sizes(leaves);
        return onEntry.entrySet().stream().allMatch(entry -> values.evaluate(entry.getKey()) == entry.getValue());
    }
}
