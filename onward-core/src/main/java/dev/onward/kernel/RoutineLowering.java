package dev.onward.kernel;

import dev.onward.ir.Action;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Op;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.kernel.Operand.Local;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * Lowers a routine. Where a team runs a task, every lane runs the statements outside the parallel loops with the same
 * values, and one lane does their stores.
 */
public final class RoutineLowering {
    private static final int TEAM = 256;
    /** Loops hide what a task costs, so each is taken to be worth a thread's attention. */
    private static final int TASK_COST = 1 << 10;

    private final Lowering lowering;
    private final Code code;
    private final List<View> outputs;

    private RoutineLowering(Lowering lowering, List<View> outputs) {
        this.lowering = lowering;
        this.code = lowering.code();
        this.outputs = outputs;
    }

    public static Call lower(Op.Routine routine, List<View> outputs, Function<Val, View> storage, Schedule schedule) {
        boolean shared = schedule == Schedule.THREADS && hasParallelLoop(routine.actions());
        Lowering lowering = new Lowering(storage, shared ? TEAM : 1);
        lowering.assumePositive(routine.tasks().extents());
        Local task = lowering.code().local(Scalar.I32);
        lowering.bind(routine.tasks(), task);
        new RoutineLowering(lowering, outputs).write(routine.actions());
        Dim tasks = routine.tasks().count();
        return lowering.finish(
                task,
                tasks,
                tasks.times(TASK_COST).plus(Dim.product(outputs.getFirst().shape())));
    }

    private static boolean hasParallelLoop(List<Action> actions) {
        return actions.stream().anyMatch(action -> switch (action) {
            case Action.For loop -> loop.parallel() || hasParallelLoop(loop.body());
            case Action.While loop -> hasParallelLoop(loop.test()) || hasParallelLoop(loop.body());
            case Action.If branch -> hasParallelLoop(branch.then()) || hasParallelLoop(branch.otherwise());
            default -> false;
        });
    }

    private void write(List<Action> actions) {
        actions.forEach(this::write);
    }

    private void write(Action action) {
        switch (action) {
            case Action.Declare(Symbol variable, Expr value) ->
                code.bind(variable, code.declare(lowering.value(value)));
            case Action.Assign(Symbol variable, Expr value) ->
                code.add(new Stmt.Assign((Local) code.valueOf(variable), lowering.value(value)));
            case Action.Get(Symbol name, Symbol variable) -> code.bind(name, code.declare(code.valueOf(variable)));
            case Action.Fetch(Symbol name, int output, List<Dim> index) ->
                code.bind(name, lowering.load(outputs.get(output), index, false));
            case Action.Store(int output, List<Dim> index, Expr value) -> {
                Runnable store = () -> lowering.store(outputs.get(output), index, List.of(value));
                if (lowering.isTogether()) {
                    lowering.value(value);
                    fenced(() -> lowering.inOneLane(store));
                } else {
                    store.run();
                }
            }
            case Action.For(Symbol index, Dim count, boolean parallel, List<Action> body) -> {
                Axes axes = new Axes(List.of(index), List.of(count));
                if (parallel && lowering.isTogether()) {
                    fenced(() -> lowering.unlessEmpty(axes, () -> lowering.share(axes, () -> write(body))));
                } else {
                    lowering.unlessEmpty(axes, () -> lowering.loops(axes, () -> write(body)));
                }
            }
            case Action.While loop -> write(loop);
            case Action.If(Expr condition, List<Action> then, List<Action> otherwise) -> {
                Operand test = lowering.value(condition);
                code.add(
                        new Stmt.If(test, lowering.branch(() -> write(then)), lowering.branch(() -> write(otherwise))));
            }
        }
    }

    private void write(Action.While loop) {
        List<Stmt> test = new ArrayList<>();
        List<Operand> condition = new ArrayList<>();
        List<Stmt> body = lowering.branch(() -> {
            write(loop.test());
            condition.add(lowering.value(loop.condition()));
            test.addAll(code.take());
            write(loop.body());
        });
        code.add(new Stmt.While(test, condition.getFirst(), body));
    }

    /** Keeps stores apart from the other lanes' earlier and later loads. */
    private void fenced(Runnable stores) {
        code.add(new Stmt.Barrier());
        stores.run();
        code.add(new Stmt.Barrier());
    }
}
