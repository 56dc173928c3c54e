package dev.onward.ir;

import java.util.List;

/** A statement of a routine. Whatever can change is copied into a symbol as it is read, so expressions stay pure. */
public sealed interface Action {
    /** Makes a mutable variable, which the enclosing block owns. */
    record Declare(Symbol variable, Expr value) implements Action {}

    record Assign(Symbol variable, Expr value) implements Action {}

    /** Names a variable's present value. */
    record Get(Symbol name, Symbol variable) implements Action {}

    /** Names the present value of an element of an output. */
    record Fetch(Symbol name, int output, List<Dim> index) implements Action {}

    record Store(int output, List<Dim> index, Expr value) implements Action {}

    /** A loop. The iterations of a parallel one are independent, and all end before the next statement starts. */
    record For(Symbol index, Dim count, boolean parallel, List<Action> body) implements Action {}

    /** Runs {@code test}, and then the body and itself again if the condition holds. */
    record While(List<Action> test, Expr condition, List<Action> body) implements Action {}

    record If(Expr condition, List<Action> then, List<Action> otherwise) implements Action {}

    /** Adds every expression that some actions evaluate. */
    static void collect(List<Action> actions, List<Expr> into) {
        for (Action action : actions) {
            switch (action) {
                case Declare declare -> into.add(declare.value);
                case Assign assign -> into.add(assign.value);
                case Get _ -> {}
                case Fetch fetch -> fetch.index.forEach(dim -> into.add(Expr.integer(dim)));
                case Store store -> {
                    store.index.forEach(dim -> into.add(Expr.integer(dim)));
                    into.add(store.value);
                }
                case For loop -> {
                    into.add(Expr.integer(loop.count));
                    collect(loop.body, into);
                }
                case While loop -> {
                    collect(loop.test, into);
                    into.add(loop.condition);
                    collect(loop.body, into);
                }
                case If branch -> {
                    into.add(branch.condition);
                    collect(branch.then, into);
                    collect(branch.otherwise, into);
                }
            }
        }
    }

    /** The same actions with each expression rewritten. */
    static List<Action> rewrite(List<Action> actions, Rewriter by) {
        return actions.stream()
                .<Action>map(action -> switch (action) {
                    case Declare(Symbol variable, Expr value) -> new Declare(variable, by.apply(value));
                    case Assign(Symbol variable, Expr value) -> new Assign(variable, by.apply(value));
                    case Get get -> get;
                    case Fetch(Symbol name, int output, var index) -> new Fetch(name, output, by.applyDims(index));
                    case Store(int output, var index, Expr value) ->
                        new Store(output, by.applyDims(index), by.apply(value));
                    case For(Symbol index, Dim count, boolean parallel, var body) ->
                        new For(index, by.apply(count), parallel, rewrite(body, by));
                    case While(var test, Expr condition, var body) ->
                        new While(rewrite(test, by), by.apply(condition), rewrite(body, by));
                    case If(Expr condition, var then, var otherwise) ->
                        new If(by.apply(condition), rewrite(then, by), rewrite(otherwise, by));
                })
                .toList();
    }
}
