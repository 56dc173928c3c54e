package dev.onward.ir;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One step of a graph.
 *
 * @param inputs every value that the step reads, including those that its regions take from outside
 * @param origin the node of the model file that this came from, as errors name it
 */
public record Node(Op op, List<Val> inputs, List<Val> outputs, String origin) {
    /** A map, which reads whatever its body loads. */
    public static Node of(Op.Map map, Val output, String origin) {
        return new Node(map, loadedBy(List.of(map.body())), List.of(output), origin);
    }

    public static Node of(Op.Routine routine, List<Val> outputs, String origin) {
        return new Node(routine, loadedBy(routine.expressions()), outputs, origin);
    }

    private static List<Val> loadedBy(List<Expr> expressions) {
        Set<Val> loaded = new LinkedHashSet<>();
        Walker walker = new Walker() {
            @Override
            protected void visit(Expr expr) {
                if (expr.term() instanceof Term.Load load) {
                    loaded.add(load.tensor());
                }
            }
        };
        expressions.forEach(walker::walk);
        return new ArrayList<>(loaded);
    }

    /** What a map amounts to, if that is known. */
    public @Nullable Pattern pattern() {
        return op instanceof Op.Map map ? map.pattern() : null;
    }

    /** The output of a node that has one. */
    public Val output() {
        return outputs.getFirst();
    }
}
