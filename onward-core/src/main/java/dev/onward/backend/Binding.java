package dev.onward.backend;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.kernel.View;

/** The sizes and addresses of one call. The planner has checked them against each other and against the limits. */
public interface Binding {
    long size(Dim dim);

    /** The bits of a host expression. */
    long value(Expr expr);

    /** The address of a view's first element. */
    long address(View view);

    /** The addresses from the start of a view's buffer to its end, for kernels that check their accesses. */
    Extent extent(View view);

    record Extent(long start, long end) {}

    /** A size that is within the limit on tensors. */
    default int count(Dim dim) {
        return Math.toIntExact(size(dim));
    }
}
