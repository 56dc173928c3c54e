package dev.onward.kernel;

import dev.onward.ir.Prim;
import dev.onward.kernel.Operand.Local;
import java.util.List;

/** A statement of a kernel. A local is used only in the block that first writes it, or in blocks nested there. */
public sealed interface Stmt {
    /** The only write to its target. */
    record Compute(Local target, Prim prim, List<Operand> operands) implements Stmt {}

    /** The first write to a local that may be assigned again. */
    record Declare(Local target, Operand value) implements Stmt {}

    record Assign(Local target, Operand value) implements Stmt {}

    /** Reads a cell. The index is an I32 that counts cells from the buffer's address. */
    record Load(Local target, int buffer, Operand index) implements Stmt {}

    record Store(int buffer, Operand index, Operand value) implements Stmt {}

    record If(Operand condition, List<Stmt> then, List<Stmt> otherwise) implements Stmt {}

    /** Counts an I32 from {@code from} to below {@code to}, neither of which the body changes. With a step above
     * 1, it starts below that step. */
    record For(Local index, Operand from, Operand to, int step, List<Stmt> body) implements Stmt {}

    /** Runs {@code test}, and then the body and itself again if the condition holds. */
    record While(List<Stmt> test, Operand condition, List<Stmt> body) implements Stmt {}

    /** Ends the task, and fails the call with one of {@link Call#faults}. */
    record Fail(int fault) implements Stmt {}

    /** The statements that only the {@link Schedule#THREADS} schedule produces. */
    sealed interface Cooperative extends Stmt {}

    /** The position of this thread in its team. */
    record Lane(Local target) implements Cooperative {}

    /** Takes the value from the lane at this one's position XOR {@code distance}. The whole team takes part. */
    record Exchange(Local target, Operand value, int distance) implements Cooperative {}

    /** Waits for the whole team, whose stores are then visible. */
    record Barrier() implements Cooperative {}

    /** Reads adjacent cells in one access, from an address that is a multiple of their total size. */
    record LoadRun(List<Local> targets, int buffer, Operand index) implements Cooperative {}

    /** Writes adjacent cells, on the terms of {@link LoadRun}. */
    record StoreRun(int buffer, Operand index, List<Operand> values) implements Cooperative {}
}
