package dev.onward.kernel;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import java.util.List;

/**
 * A kernel with what it runs on.
 *
 * @param arguments a host expression for each of the kernel's arguments
 * @param work roughly how many simple instructions all the tasks take together
 * @param faults the message for each {@link Stmt.Fail}
 */
public record Call(Kernel kernel, List<View> buffers, List<Expr> arguments, Dim tasks, Dim work, List<String> faults) {}
