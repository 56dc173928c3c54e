package dev.onward.formats.graphs;

import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** A node of a model's graph. An empty name among the inputs or outputs marks one that is left out. */
public interface Step {
    List<String> inputs();

    List<String> outputs();

    /** The values that this reads, directly or from inside its subgraphs. */
    default Collection<String> uses() {
        return inputs();
    }

    /** The values that steps read or yield before they define them, in order of their first use. */
    static Set<String> needs(List<? extends Step> steps, List<String> results) {
        Set<String> needed = new LinkedHashSet<>();
        Set<String> defined = new HashSet<>(Set.of(""));
        for (Step step : steps) {
            step.uses().stream().filter(name -> !defined.contains(name)).forEach(needed::add);
            defined.addAll(step.outputs());
        }
        results.stream().filter(name -> !defined.contains(name)).forEach(needed::add);
        return needed;
    }
}
