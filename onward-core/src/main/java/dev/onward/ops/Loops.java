package dev.onward.ops;

import dev.onward.ir.ControlFlow;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Lists;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;

/** Loops that yield a tensor on each iteration, besides what they carry. */
public final class Loops {
    private Loops() {}

    /** The end of an iteration. */
    public record Step(List<Val> carried, List<Val> yielded, Expr again) {}

    @FunctionalInterface
    public interface Body {
        /** May be called several times, as {@link ControlFlow.LoopBody} is. */
        Step build(GraphBuilder body, Dim iteration, List<Val> carried);
    }

    /** The final carried values, and for each yielded value the list of all iterations. */
    public static final class Results {
        private final GraphBuilder g;
        private final long firstInnerSymbol = Symbol.variable().serial();
        private List<Val> carried = List.of();
        private List<Val> lists = List.of();
        private List<Val> samples = List.of();

        private Results(GraphBuilder g) {
            this.g = g;
        }

        public List<Val> carried() {
            return carried;
        }

        public List<Val> lists() {
            return lists;
        }

        /**
         * Stacks one of the lists along a new axis, and keeps every size that does not depend on the iteration.
         *
         * @param fallback the type of an item, for a loop that never ran and whose body does not tell
         */
        public Val stack(int output, long axis, Type.Array fallback) {
            boolean typed = samples.get(output).type() instanceof Type.Array;
            Type.Array item = typed ? samples.get(output).array() : fallback;
            int rank = item.shape().size() + 1;
            int place = typed ? Val.axis(axis, rank) : 0;
            List<Dim> empty = item.shape().stream()
                    .map(size -> isOuter(size) ? size : Dim.ZERO)
                    .toList();
            Type.Array none = new Type.Array(item.element(), Indices.inserted(empty, place, Dim.ZERO));
            Val all = Lists.join(g, lists.get(output), axis, true, none);
            if (!typed) {
                return all;
            }
            List<Dim> sizes = Indices.zip(
                    item.shape(), Indices.without(all.shape(), place), (own, any) -> isOuter(own) ? own : any);
            return g.map(all.element(), Indices.inserted(sizes, place, all.dim(place)), all::at);
        }

        private boolean isOuter(Dim size) {
            return size.symbols().stream().allMatch(symbol -> symbol.serial() < firstInnerSymbol);
        }
    }

    /**
     * Runs a body on the terms of {@link ControlFlow#loop}.
     *
     * @param reversed for each yielded value, whether its list has the last iteration first
     */
    public static Results run(
            GraphBuilder g, Expr limit, Expr enter, List<Val> initial, List<Boolean> reversed, Body body) {
        Results results = new Results(g);
        int count = initial.size();
        List<Val> state = new ArrayList<>(initial);
        reversed.forEach(_ -> state.add(Lists.of(g, List.of())));
        List<Val> last = ControlFlow.loop(g, limit, enter, state, (inner, iteration, values) -> {
            Step step = body.build(inner, iteration, values.subList(0, count));
            results.samples = step.yielded;
            List<Val> next = new ArrayList<>(step.carried);
            for (int i = 0; i < reversed.size(); i++) {
                Expr position = reversed.get(i) ? Expr.of(Scalar.I64, 0) : null;
                next.add(Lists.insert(inner, values.get(count + i), step.yielded.get(i), position));
            }
            return new ControlFlow.Next(next, step.again);
        });
        results.carried = last.subList(0, count);
        results.lists = Indices.from(last, count);
        return results;
    }

    /** Runs a body so many times, with nothing carried. */
    public static Results map(GraphBuilder g, Dim count, int outputs, BiFunction<GraphBuilder, Dim, List<Val>> body) {
        return run(
                g,
                count.to(Scalar.I64),
                Expr.TRUE,
                List.of(),
                Collections.nCopies(outputs, false),
                (inner, iteration, carried) -> new Step(carried, body.apply(inner, iteration), Expr.TRUE));
    }
}
