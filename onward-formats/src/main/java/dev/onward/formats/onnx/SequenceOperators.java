package dev.onward.formats.onnx;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Value;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Lists;
import dev.onward.ir.NeedsStructure;
import dev.onward.ir.Scalar;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Extents;
import dev.onward.ops.Fills;
import dev.onward.ops.Loops;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Sequences and optionals. An optional that is present is simply its value. */
final class SequenceOperators {
    /** Up to this many parts of a split are built one by one, which keeps their sizes known. */
    private static final int MOST_UNROLLED = 64;

    private SequenceOperators() {}

    static void register(Operators ops) {
        ops.add("SequenceEmpty", 11, n -> n.listOf(List.of()));
        ops.add("SequenceConstruct", 11, n -> n.listOf(n.inputs()));
        ops.add("SequenceLength", 11, SequenceOperators::length);
        ops.add("SequenceAt", 11, SequenceOperators::at);
        ops.add("SequenceInsert", 11, SequenceOperators::insert);
        ops.add("SequenceErase", 11, n -> Lists.erase(n.g(), n.input(0), position(n, 1, -1)));
        ops.add("ConcatFromSequence", 11, SequenceOperators::concat);
        ops.add("SplitToSequence", 11, SequenceOperators::split);
        ops.addMany("SequenceMap", 17, SequenceOperators::map);
        ops.add("Optional", 15, n -> n.hasInput(0) ? n.input(0) : none(n.g()));
        ops.add("OptionalHasElement", 15, n -> Fills.scalar(n.g(), ElementType.BOOL, Expr.of(isPresent(n))));
        ops.add("OptionalGetElement", 15, SequenceOperators::element);
    }

    private static Expr position(NodeContext n, int input, long absent) {
        return n.hasInput(input) ? n.g().readScalar(n.input(input)).to(Scalar.I64) : Expr.of(Scalar.I64, absent);
    }

    private static Val length(NodeContext n) {
        List<Val> items = n.knownItems(0);
        Dim length = items != null ? Dim.of(items.size()) : Lists.length(n.g(), n.input(0));
        return Fills.scalar(n.g(), ElementType.INT64, length.to(Scalar.I64));
    }

    private static Val at(NodeContext n) {
        List<Val> items = n.knownItems(0);
        Expr position = n.g().readScalar(n.input(1)).to(Scalar.I64);
        if (items != null
                && position.isLiteral()
                && position.bits() >= -items.size()
                && position.bits() < items.size()) {
            return items.get(Math.floorMod(position.bits(), items.size()));
        }
        return Lists.at(n.g(), n.input(0), position);
    }

    private static Val insert(NodeContext n) {
        return Lists.insert(n.g(), n.input(0), n.input(1), n.hasInput(2) ? position(n, 2, 0) : null);
    }

    private static Val concat(NodeContext n) {
        List<Val> items = n.knownItems(0);
        boolean stack = n.flag("new_axis", false);
        if (items == null || items.isEmpty()) {
            return Lists.join(n.g(), n.input(0), n.integer("axis"), stack, null);
        }
        int axis = Val.axis(n.integer("axis"), items.getFirst().rank() + (stack ? 1 : 0));
        List<Val> parts = items.stream()
                .map(item -> stack ? Reshapes.unsqueeze(n.g(), item, List.of(axis)) : item)
                .toList();
        return Shapes.concat(n.g(), parts, axis);
    }

    private static Val split(NodeContext n) {
        GraphBuilder g = n.g();
        Val x = n.input(0);
        int axis = n.axis(0);
        if (n.hasInput(1) && n.input(1).rank() > 0) {
            return n.listOf(Slices.split(g, x, axis, n.dims(1)));
        }
        Dim size = Extents.size(g, Dim.of(position(n, 1, 1)));
        g.check(size.ge(Dim.ONE), "expected parts of a positive size, but found %s", size);
        boolean drops = !n.hasInput(1) && !n.flag("keepdims", true);
        BiFunction<GraphBuilder, Dim, Val> part = (inner, i) -> drops
                ? Slices.select(inner, x, axis, i)
                : Shapes.narrow(
                        inner,
                        x,
                        axis,
                        i.times(size),
                        size.is(1) ? size : size.min(x.dim(axis).minus(i.times(size))));
        Dim count = x.dim(axis).ceilDiv(size);
        if (count.isConstant() && count.value() <= MOST_UNROLLED) {
            return n.listOf(LongStream.range(0, count.value())
                    .mapToObj(i -> part.apply(g, Dim.of(i)))
                    .toList());
        }
        return Loops.map(g, count, 1, (inner, i) -> List.of(part.apply(inner, i)))
                .lists()
                .getFirst();
    }

    private static List<Val> map(NodeContext n) {
        OnnxGraph body = n.graph("body");
        List<Val> inputs = n.inputs();
        List<Dim> lengths = Stream.concat(
                        Stream.of(n.input(0)), n.inputsFrom(1).stream().filter(SequenceOperators::isList))
                .map(list -> Lists.length(n.g(), list))
                .toList();
        Dim length = ControlOperators.requireSameLength(n.g(), lengths);
        return Loops.map(n.g(), length, body.outputs().size(), (g, i) -> {
                    List<Val> items = inputs.stream()
                            .map(input -> isList(input) ? Lists.at(g, input, i.to(Scalar.I64)) : input)
                            .toList();
                    return n.build(g, body, items);
                })
                .lists();
    }

    private static Type structure(Val value) {
        if (value.type() == Type.Other.UNKNOWN) {
            throw new NeedsStructure(List.of());
        }
        return value.type();
    }

    private static boolean isList(Val value) {
        return structure(value) instanceof Type.Sequence;
    }

    private static Val none(GraphBuilder g) {
        return g.host(List.of(), List.of(Type.Other.NONE), _ -> List.of(new Value.None()))
                .getFirst();
    }

    private static boolean isPresent(NodeContext n) {
        return n.hasInput(0) && structure(n.input(0)) != Type.Other.NONE;
    }

    private static Val element(NodeContext n) {
        if (!isPresent(n)) {
            throw new OnwardException("expected an optional with a value, but found an empty one");
        }
        return n.input(0);
    }
}
