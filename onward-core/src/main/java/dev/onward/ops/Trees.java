package dev.onward.ops;

import static dev.onward.ElementType.INT32;
import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I32;

import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import java.util.Arrays;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.IntStream;

/** An ensemble of decision trees, held as tables. Every tree is walked for every row in parallel. */
public final class Trees {
    /** How a branch compares a feature with its values. */
    public enum Test {
        AT_MOST(BELOW | AT),
        LESS(BELOW),
        AT_LEAST(AT | ABOVE),
        GREATER(ABOVE),
        EQUAL(AT),
        UNEQUAL(BELOW | ABOVE | UNORDERED),
        MEMBER(0);

        private final int outcomes;

        Test(int outcomes) {
            this.outcomes = outcomes;
        }
    }

    public enum Aggregate {
        AVERAGE,
        SUM,
        MIN,
        MAX
    }

    /**
     * A node that tests a feature. A child is the position of a branch, or the complement of the position of a leaf.
     *
     * @param values the threshold, or the members of a set
     * @param missingPasses whether NaN passes the test
     */
    public record Branch(int feature, Test test, List<Double> values, boolean missingPasses, int pass, int fail) {}

    /** What a leaf gives to one target. */
    public record Vote(int leaf, int target, double weight) {}

    // The outcomes of a comparison. A test is the set of those that pass it.
    private static final int BELOW = 1;
    private static final int AT = 2;
    private static final int ABOVE = 4;
    private static final int UNORDERED = 8;

    private final List<Branch> branches;
    private final int[] roots;
    private final int leaves;
    private final int depth;

    /** The roots are written as children are. */
    public Trees(List<Branch> branches, int[] roots, int leaves) {
        this.branches = List.copyOf(branches);
        this.roots = roots.clone();
        this.leaves = leaves;
        this.depth = depth();
    }

    /** The most branches on a path, found by peeling off the branches that nothing leads to. */
    private int depth() {
        int[] parents = new int[branches.size()];
        Arrays.stream(roots).forEach(this::requireNode);
        branches.stream().flatMapToInt(this::innerChildren).forEach(child -> parents[child]++);
        int[] level = IntStream.range(0, parents.length)
                .filter(node -> parents[node] == 0)
                .toArray();
        int levels = 0;
        for (; level.length > 0; levels++) {
            level = Arrays.stream(level)
                    .flatMap(node -> innerChildren(branches.get(node)))
                    .filter(child -> --parents[child] == 0)
                    .toArray();
        }
        if (Arrays.stream(parents).anyMatch(count -> count > 0)) {
            throw new OnwardException("expected trees, but found a cycle among the nodes");
        }
        return levels;
    }

    private IntStream innerChildren(Branch branch) {
        return IntStream.of(requireNode(branch.pass), requireNode(branch.fail)).filter(child -> child >= 0);
    }

    private int requireNode(int node) {
        if (node >= branches.size() || ~node >= leaves) {
            throw new OnwardException("expected one of " + branches.size() + " branches or " + leaves
                    + " leaves, but found " + Math.max(node, ~node));
        }
        return node;
    }

    /** The score [rows, targets] of floats [rows, features]. A target without any vote scores zero. */
    public Val score(GraphBuilder g, Val x, List<Vote> votes, int targets, Aggregate aggregate) {
        boolean extreme = aggregate == Aggregate.MIN || aggregate == Aggregate.MAX;
        double none = !extreme ? 0 : aggregate == Aggregate.MIN ? Double.POSITIVE_INFINITY : Double.NEGATIVE_INFINITY;
        double[] table = new double[Sizes.count(new long[] {leaves, targets})];
        Arrays.fill(table, none);
        for (Vote vote : votes) {
            if (vote.target < 0 || vote.target >= targets) {
                throw new OnwardException("expected one of " + targets + " targets, but found " + vote.target);
            }
            int at = vote.leaf * targets + vote.target;
            table[at] = switch (aggregate) {
                case AVERAGE, SUM -> table[at] + vote.weight;
                case MIN -> Math.min(table[at], vote.weight);
                case MAX -> Math.max(table[at], vote.weight);
            };
        }
        Val weights =
                g.constant(Tensor.of(table, leaves, targets).convert(x.scalar().storage()));
        Val reached = reach(g, x);
        Expr identity = Expr.of(x.scalar(), none);
        BinaryOperator<Expr> join = !extreme ? Expr::add : aggregate == Aggregate.MIN ? Expr::min : Expr::max;
        return g.map(x.element(), List.of(x.dim(0), Dim.of(targets)), index -> {
            Expr total = Fold.reduce(
                    Dim.list(roots.length),
                    identity,
                    tree -> weights.at(
                            Dim.clamped(reached.at(index.get(0), tree.getFirst()), weights.dim(0)), index.get(1)),
                    join);
            return total.eq(identity)
                    .select(total.constant(0), aggregate == Aggregate.AVERAGE ? total.div(roots.length) : total);
        });
    }

    /** The leaf at which each row ends in each tree. */
    private Val reach(GraphBuilder g, Val x) {
        Operands.requireRank("features", x, 2);
        IntSummaryStatistics features =
                branches.stream().mapToInt(Branch::feature).summaryStatistics();
        g.check(
                Expr.of(features.getMin() >= 0).and(Dim.of(features.getMax()).lt(x.dim(1))),
                "expected the features %s to %s, but found %s",
                features.getMin(),
                features.getMax(),
                x.shape());
        Val starts = g.constant(Tensor.of(roots, roots.length));
        Walk walk = new Walk(g, x);
        return g.map(
                INT32,
                List.of(x.dim(0), starts.dim(0)),
                index -> Fold.serial(Dim.list(depth), List.of(starts.at(index.get(1))), (_, state) -> {
                            Expr node = state.getFirst();
                            return List.of(Expr.when(
                                    node.ge(0),
                                    () -> walk.child(index.get(0), Dim.clamped(node, Dim.of(branches.size()))),
                                    () -> node));
                        })
                        .getFirst()
                        .not());
    }

    /** The branches as constants, and the step from one to its child. */
    private final class Walk {
        private enum Field {
            FEATURE,
            OUTCOMES,
            PASS,
            FAIL,
            FIRST_VALUE,
            VALUES
        }

        private final Val x;
        private final Val fields;
        private final Val values;

        Walk(GraphBuilder g, Val x) {
            this.x = x;
            IntStream.Builder rows = IntStream.builder();
            int first = 0;
            for (Branch branch : branches) {
                int outcomes = (branch.test == Test.MEMBER ? AT : branch.test.outcomes)
                        | (branch.missingPasses ? UNORDERED : 0);
                IntStream.of(branch.feature, outcomes, branch.pass, branch.fail, first, branch.values.size())
                        .forEach(rows);
                first += branch.values.size();
            }
            this.fields = g.constant(Tensor.of(rows.build().toArray(), branches.size(), Field.values().length));
            double[] all = branches.stream()
                    .flatMap(branch -> branch.values.stream())
                    .mapToDouble(Double::doubleValue)
                    .toArray();
            this.values = g.constant(Tensor.of(all, all.length));
        }

        @SuppressWarnings("EnumOrdinal") // The order of the fields is the layout of the table.
        Expr child(Dim row, Dim node) {
            Function<Field, Expr> field = name -> fields.at(node, Dim.of(name.ordinal()));
            Expr feature =
                    x.at(row, Dim.clamped(field.apply(Field.FEATURE), x.dim(1))).to(F64);
            Expr outcomes = field.apply(Field.OUTCOMES);
            boolean sets = branches.stream().anyMatch(branch -> branch.test == Test.MEMBER);
            Dim count =
                    sets ? Dim.clamped(field.apply(Field.VALUES), values.dim(0).plus(1)) : Dim.ONE;
            Expr found = Fold.serial(
                            List.of(count), List.of(feature.isNaN().to(I32).mul(UNORDERED)), (i, seen) -> {
                                Expr value = values.at(Dim.clamped(
                                        field.apply(Field.FIRST_VALUE)
                                                .add(i.getFirst().to(I32)),
                                        values.dim(0)));
                                return List.of(seen.getFirst()
                                        .or(feature.lt(value).to(I32).mul(BELOW))
                                        .or(feature.eq(value).to(I32).mul(AT))
                                        .or(feature.gt(value).to(I32).mul(ABOVE)));
                            })
                    .getFirst();
            return found.and(outcomes).ne(0).select(field.apply(Field.PASS), field.apply(Field.FAIL));
        }
    }
}
