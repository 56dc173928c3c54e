package dev.onward.passes;

import dev.onward.ir.Action;
import dev.onward.ir.Axes;
import dev.onward.ir.Codecs;
import dev.onward.ir.Cost;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.Node;
import dev.onward.ir.Op;
import dev.onward.ir.Pattern;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Val;
import dev.onward.ir.Walker;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * Inlines maps into the kernels that read them, unless that repeats real work. Nodes are decided last to first, so
 * every place where a value is read is known by the time its turn comes.
 */
public final class MapFusion implements Pass {
    /** The instructions that may be repeated for each element to save storing and loading it. */
    private static final double SPARE_COST = 8;
    /** The most parts in a kernel, which keeps it within what a JIT compiler takes whole. */
    private static final int MOST_PARTS = 200;
    /** The longest row that one task should finish on its own. */
    private static final double LONGEST_ROW = 1 << 15;

    /** A node that remains, and what has been inlined into it. */
    private static final class Root {
        final Node node;
        final Map<Term.Load, Expr> inlined = new HashMap<>();
        int parts;

        Root(Node node) {
            this.node = node;
        }
    }

    private record Site(Root root, Term.Load load) {}

    @Override
    public Stretch apply(Stretch stretch) {
        Set<Val> statistics = statistics(stretch);
        Map<Val, Map<Site, Double>> reads = new HashMap<>();
        Set<Val> stored = new HashSet<>();
        List<Root> roots = new ArrayList<>();
        for (Node node : stretch.nodes().reversed()) {
            Map<Site, Double> sites = reads.getOrDefault(node.output(), Map.of());
            boolean needed = stretch.isExported(node.output()) || stored.contains(node.output());
            if (node.op() instanceof Op.Map map && !(map.pattern() instanceof Pattern.Stored)) {
                boolean fits = !needed && hasRoom(map, sites);
                boolean inRow = fits && statistics.contains(node.output()) && fitsInRow(map, sites.keySet());
                if (map.isView() || inRow || (fits && isCheapToRepeat(map, sites))) {
                    sites.forEach((site, count) -> {
                        Expr value = Codecs.unstored(node.output().element(), map.at(site.load.index()));
                        site.root.inlined.put(site.load, value);
                        note(
                                reads,
                                site.root,
                                value,
                                inRow ? Math.min(count, map.axes().typicalCount()) : count);
                    });
                    if (!needed) {
                        continue;
                    }
                }
            }
            roots.add(root(node, reads, stored));
        }
        return stretch.with(roots.reversed().stream().map(MapFusion::expand).toList());
    }

    /** The results of folds, and what is computed from them at the same size, such as the root of a variance. */
    private static Set<Val> statistics(Stretch stretch) {
        Set<Val> found = new HashSet<>();
        for (Node node : stretch.nodes()) {
            if (node.op() instanceof Op.Map map
                    && (map.body().hasFold()
                            || node.inputs().stream()
                                    .anyMatch(input -> found.contains(input)
                                            && input.count().equals(map.axes().count())))) {
                found.add(node.output());
            }
        }
        return found;
    }

    private static Root root(Node node, Map<Val, Map<Site, Double>> reads, Set<Val> stored) {
        Root root = new Root(node);
        if (node.op() instanceof Op.Map map) {
            note(reads, root, map.body(), map.axes().typicalCount());
        } else if (node.op() instanceof Op.Routine routine) {
            // How often a routine reads is unknown, so only what is free to repeat goes into its program.
            List<Expr> program = new ArrayList<>();
            Action.collect(routine.actions(), program);
            program.forEach(expr -> note(reads, root, expr, Float.MAX_VALUE));
            routine.initial()
                    .values()
                    .forEach(map -> note(reads, root, map.body(), map.axes().typicalCount()));
        } else {
            stored.addAll(node.inputs());
        }
        return root;
    }

    /** Records the loads of an expression that a root evaluates so many times. */
    private static void note(Map<Val, Map<Site, Double>> reads, Root root, Expr body, double evaluations) {
        new Walker() {
            @Override
            protected void visit(Expr expr) {
                root.parts++;
                if (expr.term() instanceof Term.Load load) {
                    reads.computeIfAbsent(load.tensor(), _ -> new LinkedHashMap<>())
                            .merge(new Site(root, load), repeats() * evaluations, Math::max);
                }
            }
        }.walk(body);
    }

    private static boolean hasRoom(Op.Map map, Map<Site, Double> sites) {
        int parts = Walker.parts(map.body()).size();
        return sites.keySet().stream().allMatch(site -> site.root.parts + parts * sites.size() <= MOST_PARTS);
    }

    private static boolean isCheapToRepeat(Op.Map map, Map<Site, Double> sites) {
        double evaluations =
                sites.values().stream().mapToDouble(Double::doubleValue).sum();
        double repeated = evaluations / Math.max(1, map.axes().typicalCount()) - 1;
        return !map.body().hasFold() && repeated * (Cost.of(map.body()) - 1) <= SPARE_COST;
    }

    /**
     * A fold may go where it runs once for each element. That includes a kernel that reads it all along a row, as a
     * softmax reads its sum, since lowering moves the fold ahead of the row.
     */
    private static boolean fitsInRow(Op.Map map, Set<Site> sites) {
        Site site = sites.size() == 1 ? sites.iterator().next() : null;
        if (site == null || !(site.root.node.op() instanceof Op.Map consumer)) {
            return false;
        }
        Set<Symbol> used = site.load.index().stream()
                .flatMap(dim -> dim.symbols().stream())
                .filter(symbol -> !symbol.isHost())
                .collect(Collectors.toSet());
        int leading = 0;
        while (!consumer.axes().symbols().subList(0, leading).containsAll(used)) {
            if (leading++ == consumer.axes().rank()) {
                return false;
            }
        }
        List<Dim> extents = consumer.axes().extents();
        double rows = Axes.typicalCount(extents.subList(0, leading));
        double row = Axes.typicalCount(extents.subList(leading, extents.size()));
        boolean parallel = Cost.outerFolds(map.body()).stream().allMatch(Fold::isParallel);
        boolean bounded = extents.subList(leading, extents.size()).stream()
                        .filter(size -> !size.isConstant())
                        .count()
                <= 1;
        return rows <= map.axes().typicalCount() && (row == 1 || (parallel && bounded && row <= LONGEST_ROW));
    }

    private static Node expand(Root root) {
        Rewriter inliner = new Rewriter() {
            @Override
            protected Expr load(Term.Load load) {
                Expr value = root.inlined.get(load);
                return value == null ? super.load(load) : apply(value);
            }
        };
        Node node = root.node;
        return switch (node.op()) {
            case Op.Map map -> Node.of(new Op.Map(map.axes(), inliner.apply(map.body())), node.output(), node.origin());
            case Op.Routine routine -> {
                Map<Integer, Op.Map> initial = new TreeMap<>();
                routine.initial()
                        .forEach((at, map) -> initial.put(at, new Op.Map(map.axes(), inliner.apply(map.body()))));
                List<Action> actions = Action.rewrite(routine.actions(), inliner);
                yield Node.of(new Op.Routine(routine.tasks(), actions, initial), node.outputs(), node.origin());
            }
            default -> node;
        };
    }
}
