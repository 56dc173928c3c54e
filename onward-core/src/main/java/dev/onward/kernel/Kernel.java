package dev.onward.kernel;

import dev.onward.ir.Cell;
import dev.onward.kernel.Operand.Local;
import java.util.List;

/**
 * Code that runs once for each task, in any order. Kernels of the same structure are equal, so one compiled copy can
 * serve many nodes.
 *
 * @param arguments locals that the host sets before the launch
 * @param task the I32 that holds the number of the task
 * @param team the threads that run each task together, which is 1 in the {@link Schedule#LOOPS} schedule
 * @param locals how many locals there are
 */
public record Kernel(List<Cell> buffers, List<Local> arguments, Local task, int team, int locals, List<Stmt> body) {}
