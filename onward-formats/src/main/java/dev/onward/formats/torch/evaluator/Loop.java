package dev.onward.formats.torch.evaluator;

import static dev.onward.ir.Scalar.I64;

import dev.onward.formats.torch.syntax.Statement;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Failure;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Heap;
import dev.onward.formats.torch.values.Items;
import dev.onward.formats.torch.values.NeedsValue;
import dev.onward.formats.torch.values.Slot;
import dev.onward.formats.torch.values.Special;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.Expr;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.source.Tree;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A {@code for} or a {@code while}. A short loop of known length is unrolled. Any other becomes a loop of the graph,
 * which carries whatever its body turns out to write; if that keeps no one structure, it is unrolled after all.
 */
final class Loop {
    static final int LONGEST_UNROLLED = 128;

    /** Gives up one try at building the body. */
    private static final class Retry extends RuntimeException {
        private static final long serialVersionUID = 1;

        private final boolean worthAnother;

        Retry(boolean worthAnother) {
            super("the loop carries something else", null, false, false);
            this.worthAnother = worthAnother;
        }
    }

    private final Machine machine;
    private final Context context;
    private final Statement statement;
    private final List<Statement> body;
    private final Scope scope;
    private final List<Slot> locals;

    /** What the graph's loop starts with, for each slot that the body is known to write. */
    private final Map<Slot, Tree<Object>> carried = new LinkedHashMap<>();

    private final Set<Slot> spoilt = new HashSet<>();
    private List<Object> lastLeaves = List.of();

    Loop(Machine machine, Statement statement, List<Statement> body, Scope scope) {
        this.machine = machine;
        this.context = machine.context;
        this.statement = statement;
        this.body = body;
        this.scope = scope;
        this.locals = Indices.join(scope.locals(List.of(statement)), List.of(scope.slot("")));
    }

    void run() {
        if (statement instanceof Statement.For loop) {
            Expr count = context.known(Values.number(context, machine.evaluate(loop.count(), scope))
                    .to(I64));
            if ((count.isLiteral() && count.bits() <= LONGEST_UNROLLED) || !tryInGraph(count, Expr.TRUE)) {
                machine.forecast.plan(body, context.pin(count));
                for (long i = 0, end = context.pin(count); i < end; i++) {
                    iterate(Values.integer(i));
                }
            }
            return;
        }
        boolean tried = false;
        for (long i = 0; !again().isFalse(); i++) {
            if (!tried && (!again().isTrue() || i == LONGEST_UNROLLED)) {
                tried = true;
                if (tryInGraph(Values.integer(Long.MAX_VALUE), again())) {
                    return;
                }
            }
            if (!context.decide(again(), false)) {
                return;
            }
            iterate(Values.integer(i));
        }
    }

    private Expr again() {
        return statement instanceof Statement.While loop ? machine.condition(loop.condition(), scope) : Expr.TRUE;
    }

    private void iterate(Expr iteration) {
        if (statement instanceof Statement.For loop) {
            scope.slot(loop.counter()).set(iteration);
        }
        machine.run(body, scope);
        locals.forEach(slot -> slot.set(Special.UNSET));
        context.g().origin(statement.place());
    }

    private boolean tryInGraph(Expr limit, Expr enter) {
        while (true) {
            long outerSymbols = Symbol.variable().serial();
            try {
                build(limit, enter);
                return true;
            } catch (Retry retry) {
                if (!retry.worthAnother) {
                    return false;
                }
            } catch (NeedsValue need) {
                if (!Packing.isOlder(need.value().symbols(), outerSymbols)
                        || need.value().type() != I64) {
                    return false;
                }
                context.pin(need.value());
            } catch (Failure _) {
                // Unrolled, the body fails only in the iteration that PyTorch would fail in, if there is one.
                return false;
            }
        }
    }

    private void build(Expr limit, Expr enter) {
        Packing packing = new Packing(context, context.heap().now());
        List<Object> first = carried.values().stream()
                .flatMap(tree -> tree.leaves().stream())
                .toList();
        List<Val> initial = first.stream().map(packing::lower).toList();
        Set<Slot> found = new LinkedHashSet<>();
        Map<Slot, Tree<Object>> after = new HashMap<>();
        List<Val> results = ControlFlow.loop(context.g(), limit, enter, initial, (region, iteration, values) -> {
            List<ControlFlow.Next> next = new ArrayList<>();
            Heap.Changes changes = context.inside(
                    region,
                    () -> context.heap().trial(() -> {
                        Branch.linkAliases(restore(packing, values), first);
                        iterate(iteration.to(I64));
                        found.addAll(context.heap().changed());
                        locals.forEach(found::remove);
                        found.removeAll(spoilt);
                        found.addAll(carried.keySet());
                        found.forEach(slot -> after.put(slot, packing.pack(slot.get())));
                        if (found.stream().allMatch(slot -> isCarried(slot, Objects.requireNonNull(after.get(slot))))) {
                            lastLeaves = carried.keySet().stream()
                                    .flatMap(slot -> Objects.requireNonNull(after.get(slot)).leaves().stream())
                                    .toList();
                            next.add(new ControlFlow.Next(
                                    lastLeaves.stream().map(packing::lower).toList(), again()));
                        }
                    }));
            if (next.isEmpty()) {
                throw new Retry(widen(packing, found, after, changes));
            }
            return next.getFirst();
        });
        List<Object> last = restore(packing, results);
        Branch.linkAliases(last, first);
        Branch.linkAliases(last, lastLeaves);
    }

    private boolean isCarried(Slot slot, Tree<Object> after) {
        Tree<Object> before = carried.get(slot);
        return before != null && Packing.areAlike(before, after);
    }

    /** Sets the carried slots to values of the graph, and returns their leaves. */
    private List<Object> restore(Packing packing, List<Val> values) {
        Iterator<Val> next = values.iterator();
        List<Object> leaves = new ArrayList<>();
        carried.forEach((slot, like) -> {
            Tree<Object> tree = like.map(leaf -> packing.lift(next.next(), leaf));
            leaves.addAll(tree.leaves());
            slot.set(packing.unpack(tree));
        });
        spoilt.forEach(slot -> slot.set(Special.STALE));
        return leaves;
    }

    /** Takes on what the body wrote besides the carried slots. Returns false if the loop cannot carry it. */
    private boolean widen(Packing packing, Set<Slot> written, Map<Slot, Tree<Object>> after, Heap.Changes changes) {
        boolean grew = false;
        for (Slot slot : written) {
            Tree<Object> next = Objects.requireNonNull(after.get(slot));
            if (changes.of(slot) == Special.STALE) {
                // The handles that the body made are gone, and only older storages matter after it.
                grew |= spoilt.add(slot);
                carried.remove(slot);
            } else if (!isCarried(slot, next)) {
                Tree<Object> start = start(packing, slot, next, changes.of(slot));
                if (start == null || carried.put(slot, start) != null) {
                    return false;
                }
                grew = true;
            }
        }
        return grew;
    }

    private @Nullable Tree<Object> start(Packing packing, Slot slot, Tree<Object> next, Object after) {
        if (slot.get() == Special.UNINITIALISED) {
            return next.map(packing::standIn);
        }
        Tree<Object> before = packing.pack(slot.get());
        if (Packing.areAlike(before, next)) {
            return before;
        }
        boolean grows = slot.get() instanceof List<?> items
                && after instanceof List<?> more
                && Stream.concat(items.stream(), more.stream()).allMatch(Handle.class::isInstance);
        return grows ? packing.pack(new Items(slot).sequence(context)) : null;
    }
}
