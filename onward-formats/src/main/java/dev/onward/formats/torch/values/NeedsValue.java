package dev.onward.formats.torch.values;

import dev.onward.ir.Expr;

/** Gives up a run-time branch or loop, because the structure of its code depends on a value that has to be assumed. */
public final class NeedsValue extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final transient Expr value;

    NeedsValue(Expr value) {
        super("the structure depends on a run-time value", null, false, false);
        this.value = value;
    }

    public Expr value() {
        return value;
    }
}
