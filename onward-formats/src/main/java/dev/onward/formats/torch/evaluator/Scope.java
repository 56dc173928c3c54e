package dev.onward.formats.torch.evaluator;

import dev.onward.formats.torch.syntax.Expression;
import dev.onward.formats.torch.syntax.Statement;
import dev.onward.formats.torch.values.Heap;
import dev.onward.formats.torch.values.Slot;
import dev.onward.formats.torch.values.Special;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The variables of one call. */
final class Scope {
    private final Heap heap;
    private final Map<String, Slot> variables = new HashMap<>();

    Scope(Heap heap) {
        this.heap = heap;
    }

    @Nullable
    Object find(String name) {
        Slot slot = variables.get(name);
        return slot == null || slot.get() == Special.UNSET ? null : slot.get();
    }

    Slot slot(String name) {
        return variables.computeIfAbsent(name, _ -> heap.slot(Special.UNSET));
    }

    /** Makes the slots of all that some statements assign, so that a trial of them can be undone. */
    List<Slot> declare(List<Statement> statements) {
        List<Slot> slots = new ArrayList<>();
        for (Statement statement : statements) {
            switch (statement) {
                case Statement.Assign assign -> declare(assign.target(), slots);
                case Statement.If branch -> slots.addAll(declare(Indices.join(branch.then(), branch.otherwise())));
                case Statement.For loop ->
                    slots.addAll(Indices.join(List.of(slot(loop.counter())), declare(loop.body())));
                case Statement.While loop -> slots.addAll(declare(loop.body()));
                case Statement.With with -> slots.addAll(declare(with.body()));
                case Statement.Return _ -> {}
            }
        }
        return slots;
    }

    private void declare(Expression target, List<Slot> slots) {
        if (target instanceof Expression.Name(String name)) {
            slots.add(slot(name));
        } else if (target instanceof Expression.TupleOf(var items)) {
            items.forEach(item -> declare(item, slots));
        }
    }

    /** The variables that are first assigned in some statements, and so end with them. */
    List<Slot> locals(List<Statement> statements) {
        return declare(statements).stream()
                .filter(slot -> slot.get() == Special.UNSET)
                .toList();
    }
}
