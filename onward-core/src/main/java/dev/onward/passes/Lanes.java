package dev.onward.passes;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.ir.Atom;
import dev.onward.ir.Axes;
import dev.onward.ir.Codecs;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Scalar;
import dev.onward.ir.Sizes;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import dev.onward.ops.Indices;
import dev.onward.ops.Tuples;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The maps of a loop's body for all its iterations at once, each with a new first axis. What the host would work out
 * in each iteration goes into small tables, in the host's own 64 bits.
 */
final class Lanes {
    private static final double LARGEST_EXACT = 0x1p62;

    private final Axes iterations;
    /** For each symbol that differs between iterations, its bits at the general point of those. */
    private final Map<Symbol, Expr> symbols = new HashMap<>();

    private final Map<Expr, Val> tables = new HashMap<>();
    private final Map<Val, Val> stacks = new HashMap<>();
    private final Map<Val, Op.Map> views = new HashMap<>();
    private final List<Expr> demands = new ArrayList<>();
    private final GraphBuilder g;
    private Expr sound = Expr.TRUE;

    Lanes(GraphBuilder g, Symbol iteration, Dim count) {
        this.g = g;
        iterations = Axes.over(List.of(count));
        symbols.put(iteration, lane().to(I64));
    }

    private Dim lane() {
        return iterations.index().getFirst();
    }

    boolean varies(Dim size) {
        return !Collections.disjoint(size.symbols(), symbols.keySet());
    }

    private boolean varies(Expr value) {
        return !Collections.disjoint(value.symbols(), symbols.keySet());
    }

    /** Adds a host condition that each iteration must meet. Maps that are stacked later compute nothing where it fails. */
    void require(Expr condition) {
        demands.add(new Widener().apply(condition));
    }

    /** Takes the place of a read of a tensor. */
    void read(List<Symbol> elements, Val tensor) {
        for (int i = 0; i < elements.size(); i++) {
            Expr element = tensor.flat(Dim.of(i));
            Expr bits =
                    element.type().isFloat() ? element.bitcast(element.type().isWide() ? I64 : Scalar.I32) : element;
            Expr value = new Stacker(stacks, lane()).apply(bits.to(I64));
            symbols.put(
                    elements.get(i),
                    table(Expr.when(sound(), () -> value, () -> Expr.of(I64, 0)))
                            .at(lane()));
        }
    }

    /** Stacks a map for the reads that follow, if it is {@code regular}: its own shape and its inputs' never vary. */
    void offer(Node node, boolean regular) {
        Op.Map map = (Op.Map) node.op();
        // The tables of every map are made here, so that all demands are known before the last maps are stacked.
        new Stacker(Map.of(), lane()).apply(map.body());
        for (Dim size : node.output().shape()) {
            if (varies(size)) {
                require(size.within(Dim.of(Sizes.LIMIT + 1L)));
                tabled(size.to(I64));
            }
        }
        if (map.isView()) {
            views.put(node.output(), map);
        } else if (regular) {
            stacks.put(node.output(), stack(g, node, node.output().shape(), stacks, sound()));
        }
    }

    /** Whether something was demanded that no summary has covered. */
    boolean hasOpenDemands() {
        return !demands.isEmpty();
    }

    boolean isView(Val value) {
        return views.containsKey(value);
    }

    /** Whether all iterations meet all demands, and then the greatest value of each of some sizes. */
    List<Expr> summarise(List<Dim> sizes) {
        List<Expr> values = new ArrayList<>(List.of(sound().not().to(I64)));
        sizes.forEach(size -> values.add(tabled(size.to(I64)).at(lane())));
        Val greatest = g.map(
                ElementType.INT64,
                Dim.list(values.size()),
                at -> Fold.reduce(
                        iterations.extents(),
                        Expr.of(I64, 0),
                        lane -> Tuples.pick(
                                at.getFirst(),
                                new Rewriter().bind(iterations, lane).applyAll(values)),
                        Expr::max));
        List<Expr> found = g.read(greatest);
        return Indices.with(found, 0, found.getFirst().eq(0));
    }

    /** A map for all iterations, with zeros beyond each one's own shape and where a condition on the lane fails. */
    Val stack(GraphBuilder into, Node node, List<Dim> padded, Map<Val, Val> inputs, Expr wanted) {
        Op.Map map = (Op.Map) node.op();
        into.origin(node.origin());
        return into.map(node.output().element(), Indices.join(iterations.extents(), padded), index -> {
            Stacker stacker = new Stacker(inputs, index.getFirst());
            stacker.bind(map.axes(), Indices.from(index, 1));
            Expr inside = new Rewriter().bind(iterations, index).apply(wanted);
            for (int axis = 0; axis < padded.size(); axis++) {
                Dim size = node.output().dim(axis);
                inside = varies(size) ? inside.and(index.get(axis + 1).lt(stacker.apply(size))) : inside;
            }
            return Expr.when(
                    inside,
                    () -> stacker.apply(map.body()),
                    () -> Expr.literal(map.body().type(), 0));
        });
    }

    private Expr sound() {
        if (!demands.isEmpty()) {
            sound = table(demands.stream().reduce(sound, Expr::and)).at(lane());
            demands.clear();
        }
        return sound;
    }

    private Val tabled(Expr hostValue) {
        return tables.computeIfAbsent(hostValue, _ -> table(new Widener().apply(hostValue)));
    }

    private Val table(Expr value) {
        return g.map(
                value.type().storage(),
                iterations.extents(),
                lane -> new Rewriter().bind(iterations, lane).apply(value));
    }

    /** Turns a map's body into that of its stack. */
    private final class Stacker extends Rewriter {
        private final Map<Val, Val> inputs;
        private final Dim lane;

        Stacker(Map<Val, Val> inputs, Dim lane) {
            this.inputs = inputs;
            this.lane = lane;
        }

        @Override
        protected @Nullable Expr hostValue(Expr value) {
            return varies(value) ? tabled(value).at(lane) : value;
        }

        @Override
        protected @Nullable Expr hostPosition(Dim position) {
            return varies(position) ? tabled(position.to(I64)).at(lane) : null;
        }

        @Override
        protected Expr load(Term.Load load) {
            Op.Map view = views.get(load.tensor());
            if (view != null) {
                return apply(Codecs.unstored(load.tensor().element(), view.at(load.index())));
            }
            Val stack = inputs.get(load.tensor());
            return stack == null ? super.load(load) : stack.at(Indices.inserted(applyDims(load.index()), 0, lane));
        }
    }

    /** Turns a host expression into one of the lane. Sizes in a kernel have 32 bits, so it spells them out in 64. */
    private final class Widener extends Rewriter {
        @Override
        protected @Nullable Expr hostValue(Expr value) {
            return !varies(value)
                    ? value
                    : value.term() instanceof Term.Size(Dim size) ? wide(size).to(value.type()) : null;
        }

        private Expr wide(Dim size) {
            if (!varies(size)) {
                return size.to(I64);
            }
            Expr sum = Expr.of(I64, size.offset());
            Expr bound = Expr.of(F64, Math.abs((double) size.offset()));
            for (Dim.Product product : size.products()) {
                List<Expr> factors = Indices.inserted(
                        product.factors().stream().map(this::wide).toList(), 0, Expr.of(I64, product.coefficient()));
                sum = sum.add(factors.stream().reduce(Expr::mul).orElseThrow());
                bound = bound.add(factors.stream()
                        .map(f -> f.to(F64).abs().max(1))
                        .reduce(Expr::mul)
                        .orElseThrow());
            }
            if (size.asAtom() == null) {
                // The host refuses an overflow, and the checks of sizes count on that.
                demands.add(bound.lt(LARGEST_EXACT));
            }
            return sum;
        }

        private Expr wide(Atom atom) {
            return switch (atom) {
                case Symbol symbol -> symbols.getOrDefault(symbol, symbol.dim().to(I64));
                case Atom.Computed computed -> apply(computed.value()).to(I64);
                case Atom.Binary(Atom.Kind kind, Dim left, Dim right) -> {
                    Expr a = apply(left.to(I64));
                    Expr b = apply(right.to(I64));
                    Expr rest = a.rem(b.max(1));
                    yield switch (kind) {
                        case MIN -> a.min(b);
                        case MAX -> a.max(b);
                        case BROADCAST -> a.eq(1).select(b, a);
                        case MOD -> rest.lt(0).select(rest.add(b.max(1)), rest);
                        case FLOOR_DIV -> a.div(b.max(1)).sub(rest.lt(0).to(I64));
                    };
                }
            };
        }
    }
}
