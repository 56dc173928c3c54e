package dev.onward.ir;

import java.util.List;

/**
 * Thrown while building when the shape of the graph depends on something known only at run time: the structure of a
 * value, or the values of some host expressions. The importer catches it and continues in {@link ControlFlow#late}.
 */
public final class NeedsStructure extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final transient List<Expr> values;

    public NeedsStructure(List<Expr> values) {
        super("the graph's structure depends on run-time values", null, false, false);
        this.values = values;
    }

    public List<Expr> values() {
        return values;
    }
}
