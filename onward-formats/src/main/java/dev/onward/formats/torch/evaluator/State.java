package dev.onward.formats.torch.evaluator;

import dev.onward.OnwardException;
import dev.onward.formats.torch.values.Context;
import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Instance;
import dev.onward.formats.torch.values.Slot;
import dev.onward.formats.torch.values.Text;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Expr;
import dev.onward.ir.Val;
import dev.onward.source.Tree;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** The attributes that a call leaves other than the file has them, by their paths from the top module. */
final class State {
    private final Context context;
    private final Packing whole;
    private final Map<String, Slot> slots = new LinkedHashMap<>();
    private final Map<String, Tree<Object>> saved = new HashMap<>();
    private final Set<Instance> seen = new HashSet<>();

    /** Notes the attributes of a module that has just been loaded. */
    State(Context context, Instance root) {
        this.context = context;
        this.whole = new Packing(context, 0);
        collect("", root);
    }

    private void collect(String path, Instance object) {
        if (seen.add(object)) {
            object.attributes().forEach((name, slot) -> {
                if (slot.get() instanceof Instance inner) {
                    collect(path + name + ".", inner);
                } else {
                    slots.put(path + name, slot);
                    saved.put(path + name, contents(slot));
                }
            });
        }
    }

    /** A tensor counts by its storage, so that an in-place write shows. */
    private Tree<Object> contents(Slot slot) {
        return whole.pack(slot.get())
                .map(leaf -> leaf instanceof Handle tensor
                        ? List.of(tensor, tensor.storage().get())
                        : leaf);
    }

    /** Gives the attributes what an earlier call left in them. */
    void restore(Tree<Val> state) {
        List<Object> paths = ((Tree.Entries<Val>) state).keys();
        for (int i = 0; i < paths.size(); i++) {
            Objects.requireNonNull(slots.get(paths.get(i).toString()))
                    .set(whole.unpack(decode(state.items().get(i))));
        }
    }

    Tree<Val> capture() {
        List<Object> paths = new ArrayList<>();
        List<Tree<Val>> values = new ArrayList<>();
        slots.forEach((path, slot) -> {
            if (!contents(slot).equals(saved.get(path))) {
                paths.add(path);
                values.add(encode(whole.pack(slot.get())));
            }
        });
        return new Tree.Entries<>(paths, values);
    }

    /** Flags decide branches, so they are structure. Each other leaf goes under a key that says what it is. */
    private Tree<Val> encode(Tree<Object> tree) {
        return switch (tree) {
            case Tree.Leaf<Object>(Expr flag) when flag.isTrue() || flag.isFalse() -> new Tree.Fixed<>(flag);
            case Tree.Leaf<Object>(Object leaf) ->
                new Tree.Entries<>(List.of(leaf.getClass()), List.of(new Tree.Leaf<>(whole.lower(leaf))));
            case Tree.Fixed<Object>(Object value) -> {
                if (value instanceof Handle || value instanceof Text) {
                    throw new OnwardException(
                            "cannot keep " + Values.describe(value) + " of this kind in an attribute between calls");
                }
                yield new Tree.Fixed<>(value);
            }
            case Tree.Items<Object>(var items) ->
                new Tree.Items<>(items.stream().map(this::encode).toList());
            case Tree.Entries<Object>(var keys, var items) ->
                new Tree.Entries<>(keys, items.stream().map(this::encode).toList());
        };
    }

    private Tree<Object> decode(Tree<Val> tree) {
        List<Tree<Val>> items = tree.items();
        return switch (tree) {
            case Tree.Entries<Val>(var keys, var _)
            when items.size() == 1 && items.getFirst() instanceof Tree.Leaf<Val>(Val value) ->
                new Tree.Leaf<>(
                        keys.getFirst() == Handle.class
                                ? context.tensor(value)
                                : keys.getFirst() == Expr.class ? context.g().readScalar(value) : value);
            case Tree.Entries<Val>(var keys, var _) ->
                new Tree.Entries<>(keys, items.stream().map(this::decode).toList());
            case Tree.Items<Val> _ ->
                new Tree.Items<>(items.stream().map(this::decode).toList());
            case Tree.Fixed<Val>(Object value) -> new Tree.Fixed<>(value);
            case Tree.Leaf<Val>(Val value) -> new Tree.Leaf<>(value);
        };
    }
}
