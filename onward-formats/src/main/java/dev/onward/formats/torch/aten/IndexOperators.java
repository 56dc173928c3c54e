package dev.onward.formats.torch.aten;

import dev.onward.ElementType;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Compactions;
import dev.onward.ops.Fills;
import dev.onward.ops.Gathers;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Scatters;
import dev.onward.ops.Selection;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import dev.onward.ops.Sorts;
import dev.onward.ops.Uniques;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads and writes at positions that are data, and the searches that find such positions. */
final class IndexOperators {
    private IndexOperators() {}

    static void register(Table t) {
        t.add("index _unsafe_index", "self:tensor, indices", c -> selection(c).read(c.g(), c.self()));
        t.add("index_put _unsafe_index_put", "self, indices, values, accumulate=False, *unsafe", IndexOperators::put);
        t.add("index_select", "self, dim, index", c -> Gathers.gather(c.g(), c.self(), vector(c, 2), c.axis(1)));
        t.add(
                "index_add",
                "self, dim, index, source, alpha=1",
                c -> along(c).write(c.g(), c.self(), c.compute("mul", c.get(3), c.get(4)), Expr::add));
        t.add(
                "index_copy index_fill",
                "self, dim, index, source",
                c -> along(c).write(c.g(), c.self(), values(c, 3), null));
        t.add(
                "embedding",
                "weight, indices, padding_idx=-1, scale_grad_by_freq=False, sparse=False",
                c -> Gathers.gather(c.g(), c.self(), c.tensor(1), 0));
        t.add("take", "self, index", c -> Gathers.gather(c.g(), ShapeOperators.flat(c), c.tensor(1), 0));
        t.add(
                "gather",
                "self, dim, index, sparse_grad=False",
                c -> Gathers.elements(c.g(), c.self(), c.tensor(2), c.axis(1)));
        t.add("scatter", "self, dim, index, src", c -> scatter(c, null));
        t.add("scatter_add", "self, dim, index, src", c -> scatter(c, Expr::add));
        t.add("scatter_reduce", "self, dim, index, src, reduce, include_self=True", c -> {
            BinaryOperator<Expr> combine = Map.<String, BinaryOperator<Expr>>of(
                            "sum", Expr::add, "prod", Expr::mul, "amax", Expr::max, "amin", Expr::min)
                    .get(c.text(4));
            c.refuseIf(combine == null || !c.flag(5), "a mean or include_self=False");
            return scatter(c, combine);
        });
        t.add("one_hot", "self, num_classes=-1", c -> {
            Dim classes = c.size(1).is(-1)
                    ? Dim.of(c.g().readScalar(c.compute("max", c.get(0)))).plus(1)
                    : c.size(1);
            return Fills.oneHot(c.g(), c.self(), c.self().rank(), classes, Fills.vector(c.g(), Dim.list(0, 1)));
        });
        t.add(
                "nonzero argwhere",
                "self",
                c -> Shapes.transpose(c.g(), Compactions.nonZero(c.g(), c.self()), List.of(1, 0)));
        t.add("where nonzero_numpy", "condition", c -> coordinates(c.g(), c.self()));
        t.add("masked_select", "self, mask", c -> {
            List<Val> both = List.of(
                    Broadcast.expand(c.g(), c.self(), c.tensor(1).shape()),
                    Broadcast.expand(c.g(), c.tensor(1), c.self().shape()));
            return new Selection(Indices.range(0, both.getFirst().rank()), coordinates(c.g(), both.getLast()))
                    .read(c.g(), both.getFirst());
        });
        t.add("topk", "self, k, dim=-1, largest=True, sorted=True", c -> top(c, c.axis(2), c.size(1), c.flag(3)));
        t.add("sort", "self:tensor, dim=-1, descending=False, stable=None", IndexOperators::sort);
        t.add(
                "argsort",
                "self, dim=-1, descending=False, stable=None",
                c -> sort(c).items().getLast());
        t.add(
                "_unique2",
                "self, sorted=True, return_inverse=False, return_counts=False",
                c -> unique(c, ShapeOperators.flat(c), 0, c.self().shape()));
        t.add(
                "unique_dim",
                "self, dim, sorted=True, return_inverse=False, return_counts=False",
                c -> unique(c, c.self(), c.axis(1), List.of(c.self().dim(c.axis(1)))));
    }

    private static Val values(Call c, int at) {
        return FactoryOperators.asTensor(c, c.get(at), c.self().element());
    }

    private static Val vector(Call c, int at) {
        return Shapes.reshape(c.g(), c.tensor(at), List.of(c.tensor(at).count()));
    }

    private static Selection along(Call c) {
        return new Selection(List.of(c.axis(1)), List.of(vector(c, 2)));
    }

    private static List<Val> coordinates(GraphBuilder g, Val mask) {
        Val all = Compactions.nonZero(g, mask);
        return IntStream.range(0, mask.rank())
                .mapToObj(axis -> Slices.select(g, all, 0, Dim.of(axis)))
                .toList();
    }

    private static boolean isMask(Val index) {
        return index.element() == ElementType.BOOL || index.element() == ElementType.UINT8;
    }

    /** None skips an axis, and a mask stands for the coordinates of its set elements. */
    private static Selection selection(Call c) {
        List<Integer> axes = new ArrayList<>();
        List<Val> indices = new ArrayList<>();
        int axis = 0;
        for (Object item : c.items(1)) {
            if (Values.isNone(item)) {
                axis++;
                continue;
            }
            Val index = Values.handle(item).read(c.context());
            if (isMask(index)) {
                Operands.requireShape(c.g(), "a mask", index, c.self().shape().subList(axis, axis + index.rank()));
            }
            for (Val positions : isMask(index) ? coordinates(c.g(), index) : List.of(index)) {
                axes.add(c.self().axis(axis++));
                indices.add(positions);
            }
        }
        return new Selection(axes, indices);
    }

    private static Val put(Call c) {
        Val values = values(c, 2);
        if (c.items(1).size() == 1
                && !c.flag(3)
                && values.count().is(1)
                && isMask(c.tensors(1).getFirst())) {
            // This needs no count of the mask, and so no wait for the device.
            Val mask = c.tensors(1).getFirst();
            Operands.requireShape(c.g(), "a mask", mask, c.self().shape().subList(0, mask.rank()));
            return c.compute(
                    "masked_fill",
                    c.get(0),
                    Reshapes.alignedAt(c.g(), mask, 0, c.self().rank()),
                    Shapes.reshape(c.g(), values, List.of()));
        }
        return selection(c).write(c.g(), c.self(), values, c.flag(3) ? Arithmetic::add : null);
    }

    /** The source may be larger than the indices, or a number. */
    private static Val scatter(Call c, @Nullable BinaryOperator<Expr> combine) {
        Val indices = c.tensor(2);
        Val source = values(c, 3);
        for (int axis = 0; axis < source.rank(); axis++) {
            c.g().check(
                            indices.dim(axis).le(source.dim(axis)),
                            "expected indices no larger than the source %s, but found %s",
                            source.shape(),
                            indices.shape());
        }
        Val updates = c.g().map(
                        source.element(),
                        indices.shape(),
                        index -> source.rank() == 0 ? source.at() : source.at(index));
        return Scatters.elements(c.g(), c.self(), indices, updates, c.axis(1), combine);
    }

    private static Tuple top(Call c, int axis, Dim count, boolean descending) {
        Sorts.Top top = Sorts.top(c.g(), c.self(), axis, count, descending);
        return Tuple.of(List.of(top.values(), top.positions()));
    }

    private static Tuple sort(Call c) {
        return top(c, c.axis(1), c.self().dim(c.axis(1)), c.flag(2));
    }

    private static Tuple unique(Call c, Val x, int axis, List<Dim> inverseShape) {
        Uniques found = Uniques.of(c.g(), x, axis, true);
        return Tuple.of(List.of(
                Compactions.select(c.g(), x, axis, found.first()),
                Shapes.reshape(c.g(), found.inverse(), inverseShape),
                found.counts()));
    }
}
