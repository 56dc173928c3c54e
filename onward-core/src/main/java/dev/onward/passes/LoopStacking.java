package dev.onward.passes;

import dev.onward.ElementType;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.ir.ControlFlow;
import dev.onward.ir.Dim;
import dev.onward.ir.Evaluator;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Region;
import dev.onward.ir.Scalar;
import dev.onward.ir.Sizes;
import dev.onward.ir.Symbol;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Extents;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Runs all iterations of a loop in the same kernels, where they are independent and only append to a list that is then
 * stacked. Pasting a mask for each box is such a loop. It stays as the other arm of a branch, for calls in which an
 * iteration would fail, or in which their sizes differ too much.
 */
public final class LoopStacking {
    /** A stacked tensor may have this many elements, or twice as many as the result. */
    private static final double FREE_SIZE = 1 << 22;

    private static final int MOST_NODES = 256;
    /** Each try passes over the whole region. */
    private static final int MOST_TRIES = 64;

    private final Node loop;
    private final Op.Loop op;
    private final List<Node> body;
    private final Val item;

    private LoopStacking(Node loop, Op.Loop op) {
        this.loop = loop;
        this.op = op;
        Node append = appends(op).getFirst();
        this.body =
                op.body().nodes().stream().filter(node -> !node.equals(append)).toList();
        this.item = append.inputs().getLast();
    }

    public static Region apply(Region region, Evaluator evaluator) {
        Region result = region;
        Set<Val> empty = new HashSet<>();
        int tries = 0;
        for (Node node : region.nodes()) {
            if (node.op() instanceof Op.ListOf && node.inputs().isEmpty()) {
                empty.add(node.output());
            } else if (node.op() instanceof Op.Loop op
                    && onlyAppends(op)
                    && empty.contains(node.inputs().getFirst())
                    && tries++ < MOST_TRIES) {
                result = Objects.requireNonNullElse(new LoopStacking(node, op).replaceIn(result, evaluator), result);
            }
        }
        return result;
    }

    private static List<Node> appends(Op.Loop op) {
        return op.body().nodes().stream()
                .filter(node -> node.op() instanceof Op.ListInsert insert
                        && insert.position() == null
                        && List.of(node.inputs().getFirst()).equals(op.body().parameters())
                        && node.outputs().equals(op.body().results()))
                .toList();
    }

    private static boolean onlyAppends(Op.Loop op) {
        List<Node> nodes = op.body().nodes();
        return op.enter().isTrue()
                && op.again().isTrue()
                && nodes.size() <= MOST_NODES
                && appends(op).size() == 1
                && nodes.stream().filter(node -> !isPlain(node)).count() == 1;
    }

    private static boolean isPlain(Node node) {
        return switch (node.op()) {
            case Op.Map map ->
                !map.body().hasFold() && !map.body().canFail() && node.output().element() != ElementType.STRING;
            case Op.Check check -> !check.condition().canFail();
            case Op.Read read ->
                node.inputs().getFirst().type() instanceof Type.Array
                        && node.inputs().getFirst().count().is(read.elements().size());
            default -> false;
        };
    }

    private @Nullable Region replaceIn(Region region, Evaluator evaluator) {
        GraphBuilder g = new GraphBuilder(evaluator, Limits.DEFAULT, true);
        g.origin(loop.origin());
        Val stacked;
        try {
            stacked = build(g);
        } catch (OnwardException _) {
            // Fixed sizes can be too large to stack.
            return null;
        }
        return stacked == null
                ? null
                : new StackedList(loop.output(), stacked)
                        .replace(region, loop, g.finish(List.of(), List.of()).nodes());
    }

    private @Nullable Val build(GraphBuilder g) {
        Dim count = Extents.size(g, Dim.of(op.limit()).max(0));
        Lanes lanes = new Lanes(g, op.iteration(), count);
        Set<Val> ragged = new HashSet<>();
        List<Node> stacked = new ArrayList<>();
        for (Node node : body) {
            boolean readsRagged = node.inputs().stream().anyMatch(ragged::contains);
            if (node.op() instanceof Op.Check check) {
                lanes.require(check.condition());
            } else if (node.op() instanceof Op.Read read) {
                if (readsRagged) {
                    return null;
                }
                lanes.read(read.elements(), node.inputs().getFirst());
            } else {
                if (readsRagged || node.output().shape().stream().anyMatch(lanes::varies)) {
                    ragged.add(node.output());
                }
                lanes.offer(node, !ragged.contains(node.output()));
                if (!lanes.isView(node.output()) || node.output().equals(item)) {
                    stacked.add(node);
                }
            }
        }
        boolean alike = stacked.stream().anyMatch(node -> node.output().equals(item))
                && item.shape().stream().noneMatch(lanes::varies);
        return alike ? branch(g, lanes, count, stacked) : null;
    }

    private @Nullable Val branch(GraphBuilder g, Lanes lanes, Dim count, List<Node> maps) {
        List<Dim> varying = maps.stream()
                .flatMap(node -> node.output().shape().stream())
                .filter(lanes::varies)
                .distinct()
                .toList();
        g.origin(loop.origin());
        List<Expr> summary = lanes.summarise(varying);
        UnaryOperator<Dim> padded = size -> varying.contains(size)
                ? Dim.of(summary.get(1 + varying.indexOf(size))).max(0).min(Sizes.LIMIT)
                : size;
        Type.Array type = new Type.Array(item.element(), Indices.inserted(item.shape(), 0, count));
        Expr room = elements(type.shape()).mul(2).max(FREE_SIZE).min(Sizes.LIMIT);
        long outer = Symbol.variable().serial();

        GraphBuilder arm = g.nested();
        Map<Val, Val> stacks = new HashMap<>();
        Expr fits = summary.getFirst().and(Dim.ZERO.lt(count));
        for (Node node : maps) {
            List<Dim> shape = node.output().shape().stream().map(padded).toList();
            fits = fits.and(elements(Indices.inserted(shape, 0, count)).le(room));
            stacks.put(node.output(), lanes.stack(arm, node, shape, stacks, Expr.TRUE));
        }
        Region together = arm.finish(List.of(), List.of(Objects.requireNonNull(stacks.get(item))));
        Node join = new Node(new Op.ListJoin(0, true, type), loop.outputs(), List.of(Val.of(type)), loop.origin());
        Region inTurn = new Region(List.of(), List.of(loop, join), join.outputs());
        return lanes.hasOpenDemands()
                ? null
                : ControlFlow.branch(g, fits, together, inTurn, outer).getFirst();
    }

    private static Expr elements(List<Dim> shape) {
        return shape.stream().map(size -> size.to(Scalar.F64)).reduce(Expr.of(Scalar.F64, 1), Expr::mul);
    }
}
