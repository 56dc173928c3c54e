package dev.onward.interpreter;

import dev.onward.OnwardException;
import dev.onward.backend.Binding;
import dev.onward.backend.HostMemory;
import dev.onward.backend.Launch;
import dev.onward.ir.Cell;
import dev.onward.ir.ScalarMath;
import dev.onward.ir.Stop;
import dev.onward.kernel.Call;
import dev.onward.kernel.Operand;
import dev.onward.kernel.Stmt;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Walks a kernel's statements, checking each access against its buffer. */
final class InterpretedLaunch implements Launch {
    private final Call call;
    private final int tasks;
    private final long[] locals;
    private final Cell[] cells;
    private final MemorySegment[] buffers;
    private final long[] offsets;
    private long iterations;

    InterpretedLaunch(Call call, Binding binding) {
        this.call = call;
        tasks = binding.count(call.tasks());
        locals = new long[call.kernel().locals()];
        for (int i = 0; i < call.arguments().size(); i++) {
            locals[call.kernel().arguments().get(i).number()] =
                    binding.value(call.arguments().get(i));
        }
        cells = call.kernel().buffers().toArray(Cell[]::new);
        buffers = new MemorySegment[cells.length];
        offsets = new long[cells.length];
        for (int i = 0; i < cells.length; i++) {
            Binding.Extent extent = binding.extent(call.buffers().get(i));
            buffers[i] = HostMemory.at(extent.start(), extent.end() - extent.start());
            offsets[i] = binding.size(call.buffers().get(i).offset());
        }
    }

    @Override
    public void run() {
        for (int task = 0; task < tasks; task++) {
            Stop.check();
            locals[call.kernel().task().number()] = task;
            run(call.kernel().body());
        }
    }

    private void checkNowAndThen() {
        if (++iterations % 4096 == 0) {
            Stop.check();
        }
    }

    private long value(Operand operand) {
        return operand instanceof Operand.Local local ? locals[local.number()] : ((Operand.Literal) operand).bits();
    }

    private void run(List<Stmt> statements) {
        for (Stmt statement : statements) {
            switch (statement) {
                case Stmt.Compute compute -> compute(compute);
                case Stmt.Load load ->
                    locals[load.target().number()] = cells[load.buffer()].read(
                            buffers[load.buffer()], offsets[load.buffer()] + value(load.index()));
                case Stmt.Assign assign -> locals[assign.target().number()] = value(assign.value());
                case Stmt.Declare declare -> locals[declare.target().number()] = value(declare.value());
                case Stmt.Store store ->
                    cells[store.buffer()].write(
                            buffers[store.buffer()],
                            offsets[store.buffer()] + value(store.index()),
                            value(store.value()));
                case Stmt.If branch -> run(value(branch.condition()) != 0 ? branch.then() : branch.otherwise());
                case Stmt.For loop -> {
                    for (long i = value(loop.from()), end = value(loop.to()); i < end; i += loop.step()) {
                        locals[loop.index().number()] = i;
                        checkNowAndThen();
                        run(loop.body());
                    }
                }
                case Stmt.While loop -> {
                    for (run(loop.test()); value(loop.condition()) != 0; run(loop.test())) {
                        checkNowAndThen();
                        run(loop.body());
                    }
                }
                case Stmt.Fail fail -> throw new OnwardException(call.faults().get(fail.fault()));
                case Stmt.Cooperative _ -> throw new IllegalArgumentException("the interpreter has no teams");
            }
        }
    }

    private void compute(Stmt.Compute compute) {
        List<Operand> operands = compute.operands();
        Operand first = operands.getFirst();
        long second = operands.size() > 1 ? value(operands.get(1)) : 0;
        long third = operands.size() > 2 ? value(operands.get(2)) : 0;
        locals[compute.target().number()] =
                ScalarMath.apply(compute.prim(), first.type(), compute.target().type(), value(first), second, third);
    }
}
