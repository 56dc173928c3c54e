package dev.onward.formats.torch.evaluator;

import dev.onward.formats.torch.syntax.Statement;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Failure;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Heap;
import dev.onward.formats.torch.values.NeedsValue;
import dev.onward.formats.torch.values.Slot;
import dev.onward.formats.torch.values.Special;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Op;
import dev.onward.ir.Region;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.source.Tree;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An {@code if}. A run-time condition builds both arms and joins what they wrote. An arm that fails becomes a check, and
 * arms that leave unlike structures make the condition an assumption.
 */
final class Branch {
    /** What an arm did, or else why it cannot run. */
    private record Arm(
            GraphBuilder region,
            Heap.Changes changes,
            @Nullable Failure failure) {}

    /** A slot's value after each arm. */
    private record Pair(Slot slot, Tree<Object> then, Tree<Object> otherwise) {}

    private final Machine machine;
    private final Context context;
    private final Statement.If statement;
    private final Scope scope;
    private final Expr condition;
    private long outerSymbols;

    Branch(Machine machine, Statement.If statement, Scope scope) {
        this.machine = machine;
        this.context = machine.context;
        this.statement = statement;
        this.scope = scope;
        this.condition = machine.condition(statement.condition(), scope);
    }

    void run() {
        if (condition.isLiteral() || !tryBoth()) {
            context.g().origin(statement.place());
            machine.run(context.decide(condition, true) ? statement.then() : statement.otherwise(), scope);
        }
    }

    /** Returns false, and has changed nothing but what is known, if one arm is to be run in place. */
    private boolean tryBoth() {
        scope.declare(List.of(statement));
        outerSymbols = Symbol.variable().serial();
        Packing packing = new Packing(context, context.heap().now());
        machine.forecast.plan(statement.then(), 1);
        machine.forecast.plan(statement.otherwise(), 1);
        try {
            Arm then = arm(true, statement.then());
            if (then.failure != null) {
                machine.refuse(condition, then.failure, outerSymbols);
                return false;
            }
            Arm otherwise = arm(false, statement.otherwise());
            if (otherwise.failure != null) {
                machine.refuse(condition.not(), otherwise.failure, outerSymbols);
                context.learn(condition, Expr.TRUE);
                return false;
            }
            return join(packing, then, otherwise);
        } catch (NeedsValue _) {
            return false;
        }
    }

    private Arm arm(boolean taken, List<Statement> body) {
        GraphBuilder region = context.g().nested();
        try {
            return new Arm(
                    region,
                    context.inside(
                            region,
                            () -> context.heap().trial(() -> {
                                context.learn(condition, Expr.of(taken));
                                machine.run(body, scope);
                            })),
                    null);
        } catch (Failure failure) {
            return new Arm(region, new Heap.Changes(Map.of()), failure);
        }
    }

    private boolean join(Packing packing, Arm then, Arm otherwise) {
        Set<Slot> written = new LinkedHashSet<>(then.changes.values().keySet());
        written.addAll(otherwise.changes.values().keySet());
        written.remove(scope.slot(""));
        Map<Slot, Object> settled = new LinkedHashMap<>();
        List<Pair> pairs = new ArrayList<>();
        for (Slot slot : written) {
            Object a = then.changes.of(slot);
            Object b = otherwise.changes.of(slot);
            if (a == Special.UNSET || b == Special.UNSET || a == Special.STALE || b == Special.STALE) {
                settled.put(slot, a instanceof Special ? a : b);
                continue;
            }
            Tree<Object> first = in(then, () -> packing.pack(a));
            Tree<Object> second = in(otherwise, () -> packing.pack(b));
            Pair pair = new Pair(
                    slot,
                    a == Special.UNINITIALISED ? in(then, () -> second.map(packing::standIn)) : first,
                    b == Special.UNINITIALISED ? in(otherwise, () -> first.map(packing::standIn)) : second);
            if (!Packing.areAlike(pair.then, pair.otherwise)) {
                return false;
            }
            pairs.add(pair);
        }
        List<Object> first =
                pairs.stream().flatMap(pair -> pair.then.leaves().stream()).toList();
        List<Object> second =
                pairs.stream().flatMap(pair -> pair.otherwise.leaves().stream()).toList();
        Iterator<Object> leaves =
                joinLeaves(packing, then, first, otherwise, second).iterator();
        pairs.forEach(pair -> pair.slot.set(packing.unpack(pair.then.with(leaves))));
        settled.forEach(Slot::set);
        return true;
    }

    private <T> T in(Arm arm, Supplier<T> code) {
        return context.inside(arm.region, () -> arm.changes.view(code));
    }

    private List<Object> joinLeaves(Packing packing, Arm then, List<Object> first, Arm otherwise, List<Object> second) {
        List<Object> joined = new ArrayList<>(first);
        List<Integer> yielded = new ArrayList<>();
        for (int i = 0; i < first.size(); i++) {
            if (first.get(i) instanceof Expr a && second.get(i) instanceof Expr b && isOuter(a) && isOuter(b)) {
                joined.set(i, select(a, b));
            } else if (!first.get(i).equals(second.get(i))) {
                yielded.add(i);
            }
        }
        Region a = finish(packing, then, yielded.stream().map(first::get).toList());
        Region b = finish(packing, otherwise, yielded.stream().map(second::get).toList());
        if (yielded.isEmpty() && hasNoEffect(a) && hasNoEffect(b)) {
            return joined;
        }
        context.g().origin(statement.place());
        Iterator<Val> results =
                ControlFlow.branch(context.g(), condition, a, b, outerSymbols).iterator();
        Map<List<Object>, Object> same = new HashMap<>();
        for (int i : yielded) {
            Val result = results.next();
            joined.set(
                    i, same.computeIfAbsent(List.of(first.get(i), second.get(i)), both -> lift(packing, result, both)));
        }
        List<Object> tensors = yielded.stream().map(joined::get).toList();
        linkAliases(tensors, yielded.stream().map(first::get).toList());
        linkAliases(tensors, yielded.stream().map(second::get).toList());
        return joined;
    }

    private static Object lift(Packing packing, Val result, List<Object> both) {
        return packing.lift(result, both.getFirst());
    }

    /** Each result may be what one arm yielded for it, and so may any other result that came from the same storage. */
    static void linkAliases(List<Object> results, List<Object> sources) {
        for (int i = 0; i < results.size(); i++) {
            if (results.get(i) instanceof Handle result && sources.get(i) instanceof Handle source) {
                result.mayAlias(source);
            }
        }
    }

    private Region finish(Packing packing, Arm arm, List<Object> leaves) {
        return in(
                arm,
                () -> arm.region.finish(
                        List.of(), leaves.stream().map(packing::lower).toList()));
    }

    private static boolean hasNoEffect(Region region) {
        return region.nodes().stream().allMatch(node -> node.op() instanceof Op.Compute);
    }

    private boolean isOuter(Expr number) {
        return Packing.isOlder(number.symbols(), outerSymbols);
    }

    /** Conditions stay in a form in which a later branch on the same one is recognised. */
    private Expr select(Expr a, Expr b) {
        if (a.equals(b)) {
            return a;
        }
        if (a.type() == Scalar.BOOL && a.isLiteral() && b.isLiteral()) {
            return a.isTrue() ? condition : condition.not();
        }
        return condition.select(a, b);
    }
}
