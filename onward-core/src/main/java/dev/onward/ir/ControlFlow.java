package dev.onward.ir;

import dev.onward.OnwardException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;

/** Builds branches, loops and late regions, and works out the types of what they yield. */
public final class ControlFlow {
    private ControlFlow() {}

    /** The end of an iteration: the next values of what is carried, and whether to go on. */
    public record Next(List<Val> carried, Expr again) {}

    @FunctionalInterface
    public interface LoopBody {
        /** May be called several times, until the types of the carried values settle. */
        Next build(GraphBuilder body, Dim iteration, List<Val> carried);
    }

    /** Runs one of two arms. A condition that is already decided builds only its own. */
    public static List<Val> branch(
            GraphBuilder g,
            Expr condition,
            Function<GraphBuilder, List<Val>> then,
            Function<GraphBuilder, List<Val>> otherwise) {
        if (condition.isLiteral()) {
            return (condition.isTrue() ? then : otherwise).apply(g);
        }
        long outer = Symbol.variable().serial();
        Arm first = Arm.build(g, then);
        Arm second = Arm.build(g, otherwise);
        if (first.fails && second.fails) {
            return then.apply(g);
        }
        List<Val> a = (first.fails ? second : first).region.results();
        List<Val> b = (second.fails ? first : second).region.results();
        if (a.size() != b.size()) {
            throw new OnwardException("the branches yield " + a.size() + " and " + b.size() + " values");
        }
        return branch(g, condition, first.region, second.region, joinAll(a, b, outer));
    }

    /**
     * Runs one of two arms that were built on {@link GraphBuilder#nested} builders and yield like values.
     *
     * @param outer the serial of a symbol that was made just before the arms
     */
    public static List<Val> branch(GraphBuilder g, Expr condition, Region then, Region otherwise, long outer) {
        return branch(g, condition, then, otherwise, joinAll(then.results(), otherwise.results(), outer));
    }

    private static List<Type> joinAll(List<Val> a, List<Val> b, long outer) {
        List<Type> types = new ArrayList<>();
        for (int i = 0; i < a.size(); i++) {
            types.add(join(a.get(i).type(), b.get(i).type(), size -> isOlder(size, outer)));
        }
        return types;
    }

    private static List<Val> branch(GraphBuilder g, Expr condition, Region then, Region otherwise, List<Type> types) {
        Set<Val> captured = then.captured();
        captured.addAll(otherwise.captured());
        return g.add(new Op.If(condition, then, otherwise), List.copyOf(captured), types);
    }

    /** An arm that cannot be built for these shapes fails only if it is taken. */
    private record Arm(Region region, boolean fails) {
        static Arm build(GraphBuilder g, Function<GraphBuilder, List<Val>> body) {
            GraphBuilder arm = g.nested();
            try {
                return new Arm(arm.finish(List.of(), body.apply(arm)), false);
            } catch (Limit.Runaway e) {
                throw e;
            } catch (OnwardException e) {
                GraphBuilder failing = g.nested();
                String message = String.valueOf(e.getMessage()).replace("%", "%%");
                failing.add(new Op.Check(Expr.FALSE, message, List.of()), List.of(), List.of());
                return new Arm(failing.finish(List.of(), List.of()), true);
            }
        }
    }

    /** Runs a body at most {@code limit} times, for as long as the condition holds, and returns what it carries. */
    public static List<Val> loop(GraphBuilder g, Expr limit, Expr enter, List<Val> initial, LoopBody body) {
        long outer = Symbol.variable().serial();
        List<Type> types = initial.stream().map(Val::type).toList();
        while (true) {
            Symbol iteration = Symbol.size("iteration");
            GraphBuilder inner = g.nested();
            List<Val> carried = types.stream().map(Val::of).toList();
            Next next = body.build(inner, iteration.dim(), carried);
            if (next.carried.size() != carried.size()) {
                throw new OnwardException(
                        "the loop carries " + carried.size() + " values, but its body yields " + next.carried.size());
            }
            List<Type> wider = new ArrayList<>();
            boolean settled = true;
            for (int i = 0; i < types.size(); i++) {
                Type type = types.get(i);
                wider.add(join(type, next.carried.get(i).type(), size -> isOlder(size, outer)));
                settled &= isAsGeneral(type, wider.get(i), outer);
            }
            if (settled) {
                Region region = inner.finish(carried, next.carried);
                List<Val> inputs = new ArrayList<>(initial);
                inputs.addAll(region.captured());
                return g.add(new Op.Loop(iteration, limit.to(Scalar.I64), enter, region, next.again), inputs, wider);
            }
            types = wider;
        }
    }

    private static boolean isAsGeneral(Type type, Type wider, long outer) {
        if (type instanceof Type.Array a && wider instanceof Type.Array b) {
            for (int axis = 0; axis < a.shape().size(); axis++) {
                if (isOlder(a.shape().get(axis), outer) != isOlder(b.shape().get(axis), outer)) {
                    return false;
                }
            }
            return true;
        }
        return type.equals(wider);
    }

    private static boolean isOlder(Dim size, long serial) {
        return size.symbols().stream().allMatch(symbol -> symbol.serial() < serial);
    }

    /** The type that covers two. Sizes that differ, or that mean nothing outside their region, become new symbols. */
    private static Type join(Type a, Type b, Predicate<Dim> visible) {
        if (a instanceof Type.Array x
                && b instanceof Type.Array y
                && x.element() == y.element()
                && x.shape().size() == y.shape().size()) {
            List<Dim> shape = new ArrayList<>();
            for (int axis = 0; axis < x.shape().size(); axis++) {
                Dim size = x.shape().get(axis);
                boolean kept = size.equals(y.shape().get(axis)) && visible.test(size);
                shape.add(kept ? size : Symbol.size("?").dim());
            }
            return new Type.Array(x.element(), shape);
        }
        Type list = a instanceof Type.Sequence x && b instanceof Type.Sequence y ? x.join(y) : null;
        return list != null ? list : a.equals(b) ? a : Type.Other.UNKNOWN;
    }

    /**
     * Puts off building the rest of a region until what it needs is known. The body may be called from any later call
     * of the model, once for each structure.
     *
     * @param live every value that the body may use; it receives them in this order, each with a known structure
     * @param results how many values the body yields; their structure is unknown out here
     */
    public static List<Val> late(
            GraphBuilder g,
            NeedsStructure need,
            List<Val> live,
            int results,
            BiFunction<GraphBuilder, List<Val>, List<Val>> body) {
        List<Val> unknown = live.stream()
                .filter(value -> value.type() == Type.Other.UNKNOWN)
                .distinct()
                .toList();
        GraphBuilder snapshot = g.nested();
        Function<Op.Late.Structure, Region> region = structure -> {
            GraphBuilder inner = snapshot.later();
            for (int i = 0; i < need.values().size(); i++) {
                inner.pin(need.values().get(i), structure.pinned().get(i));
            }
            List<Val> parameters = structure.parameters().stream().map(Val::of).toList();
            List<Val> known = live.stream()
                    .map(value -> unknown.contains(value) ? parameters.get(unknown.indexOf(value)) : value)
                    .toList();
            return inner.finish(parameters, body.apply(inner, known));
        };
        Set<Val> inputs = new LinkedHashSet<>(unknown);
        live.stream().filter(value -> !value.isConstant()).forEach(inputs::add);
        return g.add(
                new Op.Late(need.values(), unknown.size(), region),
                List.copyOf(inputs),
                Collections.nCopies(results, Type.Other.UNKNOWN));
    }
}
