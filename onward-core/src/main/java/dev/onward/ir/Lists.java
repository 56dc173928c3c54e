package dev.onward.ir;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Builds operations on lists of tensors. Positions are host expressions, and count from the end if negative. */
public final class Lists {
    private Lists() {}

    public static Val of(GraphBuilder g, List<Val> items) {
        Type.Sequence type = Type.Sequence.EMPTY;
        for (Val item : items) {
            type = including(type, item);
        }
        return g.add(new Op.ListOf(), items, List.of(type)).getFirst();
    }

    private static Type.Sequence including(Type.Sequence list, Val item) {
        Type.Sequence both = list.join(new Type.Sequence(item.element(), item.rank()));
        if (both == null) {
            throw new OnwardException("expected an item for " + list + ", but found " + item);
        }
        return both;
    }

    public static Dim length(GraphBuilder g, Val list) {
        if (list.sequence().element() == null) {
            return Dim.ZERO;
        }
        Symbol length = Symbol.size("length");
        g.add(new Op.ListLength(length), List.of(list), List.of());
        return length.dim();
    }

    public static Val at(GraphBuilder g, Val list, Expr position) {
        return g.add(new Op.ListAt(position.to(Scalar.I64)), List.of(list), List.of(itemType(list.sequence(), 0)))
                .getFirst();
    }

    /** Inserts before a position, or with none appends. Where a structure is unknown, so is the result's. */
    public static Val insert(GraphBuilder g, Val list, Val item, @Nullable Expr position) {
        boolean unknown = list.type() == Type.Other.UNKNOWN || item.type() == Type.Other.UNKNOWN;
        Type type = unknown ? Type.Other.UNKNOWN : including(list.sequence(), item);
        Op op = new Op.ListInsert(position == null ? null : position.to(Scalar.I64));
        return g.add(op, List.of(list, item), List.of(type)).getFirst();
    }

    public static Val erase(GraphBuilder g, Val list, Expr position) {
        return g.add(new Op.ListErase(position.to(Scalar.I64)), List.of(list), List.of(list.sequence()))
                .getFirst();
    }

    /**
     * Concatenates the items, or stacks them along a new axis.
     *
     * @param whenEmpty the type of the result for a list without items, or null to make that an error
     */
    public static Val join(GraphBuilder g, Val list, long axis, boolean stack, Type.@Nullable Array whenEmpty) {
        Type type = list.type() instanceof Type.Sequence known ? itemType(known, stack ? 1 : 0) : Type.Other.UNKNOWN;
        if (type instanceof Type.Array array
                && whenEmpty != null
                && (array.element() != whenEmpty.element()
                        || array.shape().size() != whenEmpty.shape().size())) {
            type = Type.Other.UNKNOWN;
        }
        return g.add(new Op.ListJoin(axis, stack, whenEmpty), List.of(list), List.of(type))
                .getFirst();
    }

    private static Type itemType(Type.Sequence list, int moreAxes) {
        ElementType element = list.element();
        return element == null || list.rank() == Type.Sequence.MIXED
                ? Type.Other.UNKNOWN
                : Type.Array.ofRank(element, list.rank() + moreAxes);
    }
}
