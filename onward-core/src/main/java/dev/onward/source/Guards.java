package dev.onward.source;

import dev.onward.ir.Expr;
import java.util.OptionalLong;

/**
 * Lets the structure of a graph depend on run-time values. The graph is built for one answer and tests it on each call.
 * Where the test fails, the call starts again on a graph for the other answer.
 */
public interface Guards {
    /**
     * The value of a host integer or boolean from this point of the outermost region on. If there is no telling, this
     * ends the build with an exception that the caller must let pass.
     *
     * @param guess the answer to try first, if any is likely
     */
    long assume(Expr value, OptionalLong guess);
}
