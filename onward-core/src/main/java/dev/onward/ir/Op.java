package dev.onward.ir;

import dev.onward.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** What a node does. */
public sealed interface Op {
    /** Work for the device. It has no effect but its outputs. */
    sealed interface Compute extends Op {}

    /** Work for the host, which ends a run of launches. */
    sealed interface Control extends Op {}

    /**
     * Each output element is a function of its index.
     *
     * @param pattern what the body amounts to, for back ends that have a tuned kernel for it
     */
    record Map(Axes axes, Expr body, @Nullable Pattern pattern) implements Compute {
        public Map(Axes axes, Expr body) {
            this(axes, body, null);
        }

        /** Whether each element is one number, or one element of another tensor, at no cost. */
        public boolean isView() {
            return body.isLiteral()
                    || (body.term() instanceof Term.Load && Walker.loads(body).size() == 1);
        }

        /** The element at an index. */
        public Expr at(List<Dim> index) {
            return new Rewriter().bind(axes, index).apply(body);
        }
    }

    /**
     * Independent tasks, each a program that writes to the outputs.
     *
     * @param initial for each output that has one, by position, its contents before the tasks run
     */
    record Routine(Axes tasks, List<Action> actions, java.util.Map<Integer, Map> initial) implements Compute {
        public List<Expr> expressions() {
            List<Expr> all = new ArrayList<>();
            Action.collect(actions, all);
            initial.values().forEach(map -> all.add(map.body()));
            return all;
        }
    }

    /** A pattern that runs as one piece, with the pointwise work that follows it. Only passes make these. */
    record Fused(Pattern pattern, Pointwise epilogue) implements Compute {}

    /** Fails the call unless a host condition holds. Each {@code %s} of the message takes one of the details. */
    record Check(Expr condition, String message, List<List<Dim>> details) implements Op {}

    /** Gives each symbol the bits of one element of the input. */
    record Read(List<Symbol> elements) implements Control {
        /** The element whose bits a symbol holds. */
        public static Expr valueOf(Symbol symbol, Scalar type) {
            Expr bits = symbol.dim().to(type.isWide() ? Scalar.I64 : Scalar.I32);
            return type.isFloat() ? bits.bitcast(type) : bits.to(type);
        }
    }

    /** Gives a symbol the bits of the input's element at an index, or 0 outside it. Only the planner makes these. */
    record Peek(Symbol element, List<Dim> index) implements Control {}

    /** Gives each symbol the bits of a host expression. Only the planner makes these. */
    record Derive(List<Symbol> symbols, List<Expr> values) implements Control {}

    /** The input's memory in another shape. Only the planner makes these. */
    record Share(List<Dim> shape) implements Control {}

    record If(Expr condition, Region then, Region otherwise) implements Control {}

    /**
     * Runs the body while {@code iteration} is below {@code limit} and the condition holds. The first inputs are the
     * initial values of the body's parameters, and its results are their next values.
     *
     * @param enter the condition before the first iteration
     * @param again the condition after each, evaluated at the end of the body
     */
    record Loop(Symbol iteration, Expr limit, Expr enter, Region body, Expr again) implements Control {}

    /**
     * A region that is built when it is reached, once for each structure. Its parameters are the first {@code unknown}
     * inputs.
     *
     * @param pinned host expressions that the region may treat as constants
     */
    record Late(List<Expr> pinned, int unknown, Function<Structure, Region> region) implements Control {
        public record Structure(List<Long> pinned, List<Type> parameters) {}
    }

    /** Plain Java on host values, for text and dictionaries. Nothing numeric takes this route. */
    record Host(UnaryOperator<List<Value>> function) implements Control {}

    /** The operations on lists. The first input is the list, and a position may count from its end. */
    sealed interface OnList extends Control {}

    /** A list of all the inputs. */
    record ListOf() implements OnList {}

    record ListLength(Symbol length) implements OnList {}

    record ListAt(Expr position) implements OnList {}

    /** Inserts the second input; with no position, at the end. */
    record ListInsert(@Nullable Expr position) implements OnList {}

    record ListErase(Expr position) implements OnList {}

    /**
     * Joins the items along an axis, which is a new one if {@code stack} is set.
     *
     * @param whenEmpty the result's type for a list without items, which otherwise is an error
     */
    record ListJoin(long axis, boolean stack, Type.@Nullable Array whenEmpty) implements OnList {
        public static final String EMPTY = "expected a sequence with items to join, but found an empty one";
    }
}
