package dev.onward.ir;

import dev.onward.ElementType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Writes the program of one task, for work that is not a function of the output index: scans, sorts, scatters, sweeps.
 * Tasks run in any order, so each keeps to its own elements. Java code here runs once and records what it calls; a
 * value that is read inside a block is not usable after it.
 */
public final class RoutineBuilder {
    private final List<Type.Array> types = new ArrayList<>();
    private final Map<Integer, Op.Map> initial = new TreeMap<>();
    private List<Action> block = new ArrayList<>();

    RoutineBuilder() {}

    /** An output or a scratch tensor, shared by all tasks. */
    public final class Output {
        private final int position;

        private Output(int position) {
            this.position = position;
        }

        public Expr get(Dim... index) {
            return get(List.of(index));
        }

        public Expr get(List<Dim> index) {
            Symbol name = Symbol.variable();
            block.add(new Action.Fetch(name, position, index));
            return Expr.variable(Scalar.of(types.get(position).element()), name);
        }

        public void set(List<Dim> index, Expr value) {
            block.add(new Action.Store(
                    position,
                    index,
                    value.requireType(Scalar.of(types.get(position).element()))));
        }
    }

    /** A mutable scalar. One declared outside a parallel loop is not assigned inside it. */
    public final class Variable {
        private final Symbol symbol = Symbol.variable();
        private final Scalar type;

        private Variable(Scalar type) {
            this.type = type;
        }

        public Expr get() {
            Symbol name = Symbol.variable();
            block.add(new Action.Get(name, symbol));
            return Expr.variable(type, name);
        }

        public void set(Expr value) {
            block.add(new Action.Assign(symbol, value.requireType(type)));
        }
    }

    /** The next output. Elements that no task sets are arbitrary, so they must not reach a result. */
    public Output output(ElementType type, List<Dim> shape) {
        types.add(new Type.Array(type, shape));
        return new Output(types.size() - 1);
    }

    /** The next output, filled before any task runs. */
    public Output output(ElementType type, List<Dim> shape, Function<List<Dim>, Expr> contents) {
        Axes axes = Axes.over(shape);
        initial.put(types.size(), new Op.Map(axes, contents.apply(axes.index()).requireType(Scalar.of(type))));
        return output(type, shape);
    }

    public Variable variable(Expr value) {
        Variable variable = new Variable(value.type());
        block.add(new Action.Declare(variable.symbol, value));
        return variable;
    }

    public void forEach(Dim count, Consumer<Dim> body) {
        loop(count, false, body);
    }

    /** A loop whose iterations are independent, which a GPU spreads over a block of threads. These do not nest. */
    public void inParallel(Dim count, Consumer<Dim> body) {
        loop(count, true, body);
    }

    private void loop(Dim count, boolean parallel, Consumer<Dim> body) {
        Symbol index = Symbol.index(count);
        List<Action> inside = record(() -> body.accept(index.dim()));
        block.add(new Action.For(index, count, parallel, inside));
    }

    /** A loop that has to end whatever the data is. */
    public void whileTrue(Supplier<Expr> condition, Runnable body) {
        List<Expr> holds = new ArrayList<>();
        List<Action> test = record(() -> holds.add(condition.get().requireType(Scalar.BOOL)));
        List<Action> inside = record(body);
        block.add(new Action.While(test, holds.getFirst(), inside));
    }

    public void when(Expr condition, Runnable then) {
        when(condition, then, () -> {});
    }

    public void when(Expr condition, Runnable then, Runnable otherwise) {
        Action branch = new Action.If(condition.requireType(Scalar.BOOL), record(then), record(otherwise));
        block.add(branch);
    }

    private List<Action> record(Runnable body) {
        List<Action> outer = block;
        List<Action> inner = new ArrayList<>();
        block = inner;
        body.run();
        block = outer;
        return inner;
    }

    Node build(Axes tasks, String origin) {
        return Node.of(
                new Op.Routine(tasks, block, initial),
                types.stream().map(Val::of).toList(),
                origin);
    }
}
