package dev.onward.formats.graphs;

import dev.onward.ir.Expr;
import dev.onward.ir.Val;
import dev.onward.source.Contents;
import dev.onward.source.Unsupported;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** The operators of a format without versions. Each entry takes its names, separated by spaces. */
public final class Registry<N extends Operation> {
    private final Map<String, Function<N, List<Val>>> entries = new HashMap<>();

    /** Refuses a model with one error for all that it lacks, if there is any. */
    public static void refuse(String what, Collection<String> unsupported) {
        if (!unsupported.isEmpty()) {
            Contents contents = new Contents();
            unsupported.forEach(contents::addUnsupported);
            throw new Unsupported(what, contents, List.of());
        }
    }

    public void addMany(String names, Function<N, List<Val>> operator) {
        for (String name : names.split(" ", -1)) {
            if (entries.put(name, operator) != null) {
                throw new IllegalStateException(name + " is registered twice");
            }
        }
    }

    public void add(String names, Function<N, Val> operator) {
        addMany(names, n -> List.of(operator.apply(n)));
    }

    /** Adds a function of each element of the first input. */
    public void unary(String names, UnaryOperator<Expr> function) {
        add(names, n -> n.map(function));
    }

    public boolean has(String name) {
        return entries.containsKey(name);
    }

    public List<Val> apply(String name, N operation) {
        return Objects.requireNonNull(entries.get(name), name).apply(operation);
    }
}
