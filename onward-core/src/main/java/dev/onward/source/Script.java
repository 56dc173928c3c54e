package dev.onward.source;

import dev.onward.ElementType;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;

/**
 * A model that is a program. It takes and returns trees of tensors, and may keep state between calls. A graph is built
 * for each structure of the inputs and the state.
 */
public non-sealed interface Script extends Source {
    /** The outputs of a call, and the state that the next call is to be given. */
    record Result(List<Tree<Val>> outputs, Tree<Val> state) {}

    /** The state before the first call. */
    static <T> Tree<T> noState() {
        return new Tree.Entries<>(List.of(), List.of());
    }

    /** The float type of most of the weights, which is the best guess for an input that declares no type. */
    ElementType floatType();

    /**
     * Builds one call. Calls of this never overlap, and equal arguments and answers must build the same graph.
     *
     * @param inputs one for each of the method's ports
     */
    Result build(GraphBuilder g, String method, List<Tree<Val>> inputs, Tree<Val> state, Guards guards);
}
