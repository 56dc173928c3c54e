package dev.onward.formats.onnx;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.FLOAT64;

import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Scores;
import dev.onward.ops.Shapes;
import dev.onward.ops.Trees;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The tree ensembles of ai.onnx.ml. */
final class TreeOperators {
    private static final List<String> MODES =
            List.of("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER");
    private static final List<Trees.Test> TESTS = List.of(
            Trees.Test.AT_MOST,
            Trees.Test.LESS,
            Trees.Test.AT_LEAST,
            Trees.Test.GREATER,
            Trees.Test.EQUAL,
            Trees.Test.UNEQUAL,
            Trees.Test.MEMBER);

    /** How the older operators name a node. */
    private record Id(int tree, int node) {}

    private record Ensemble(Trees trees, List<Trees.Vote> votes) {}

    private TreeOperators() {}

    static void register(Operators ml) {
        ml.add("TreeEnsemble", 5, TreeOperators::ensemble);
        ml.add("TreeEnsembleRegressor", 1, TreeOperators::regress);
        ml.addMany("TreeEnsembleClassifier", 1, TreeOperators::classify);
    }

    /** An attribute with an integer for each of some nodes or votes. */
    private static int[] column(NodeContext n, String name, int count) {
        return LongStream.of(n.integers(name, count, 0))
                .mapToInt(Math::toIntExact)
                .toArray();
    }

    private static double[] reals(String name, Tensor values, int count) {
        if (values.count() != count) {
            throw new OnwardException(
                    "expected " + count + " values as the attribute '" + name + "', but found " + values.count());
        }
        return values.toDoubleArray();
    }

    /** An attribute that is either floats or a tensor. */
    private static Tensor reals(NodeContext n, String name) {
        return Tables.first(n, name + "_as_tensor", name);
    }

    private static Val ensemble(NodeContext n) {
        long[] modes = n.tensor("nodes_modes").toLongArray();
        int count = modes.length;
        double[] splits = reals("nodes_splits", n.tensor("nodes_splits"), count);
        int[] features = column(n, "nodes_featureids", count);
        int[] missing = column(n, "nodes_missing_value_tracks_true", count);
        int[] passes = children(n, "true", count);
        int[] fails = children(n, "false", count);
        double[] members =
                n.has("membership_values") ? n.tensor("membership_values").toDoubleArray() : new double[0];
        int member = 0;
        List<Trees.Branch> branches = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Trees.Test test = Choices.numbered("nodes_modes", modes[i], TESTS);
            List<Double> values = List.of(splits[i]);
            if (test == Trees.Test.MEMBER) {
                values = Arrays.stream(members, Math.min(member, members.length), members.length)
                        .takeWhile(value -> !Double.isNaN(value))
                        .boxed()
                        .toList();
                member += values.size() + 1;
            }
            branches.add(new Trees.Branch(features[i], test, values, missing[i] != 0, passes[i], fails[i]));
        }
        double[] weights = n.tensor("leaf_weights").toDoubleArray();
        int[] targets = column(n, "leaf_targetids", weights.length);
        List<Trees.Vote> votes = IntStream.range(0, weights.length)
                .mapToObj(leaf -> new Trees.Vote(leaf, targets[leaf], weights[leaf]))
                .toList();
        Trees trees = new Trees(branches, column(n, "tree_roots", n.integers("tree_roots").length), weights.length);
        var aggregate = Choices.numbered(
                "aggregate_function", n.integer("aggregate_function", 1), List.of(Trees.Aggregate.values()));
        Val scores = trees.score(n.g(), n.input(0), votes, n.positive("n_targets"), aggregate);
        return Choices.numbered("post_transform", n.integer("post_transform", 0), List.of(Tables.Transform.values()))
                .apply(n.g(), scores);
    }

    private static int[] children(NodeContext n, String side, int count) {
        int[] ids = column(n, "nodes_" + side + "nodeids", count);
        int[] leaves = column(n, "nodes_" + side + "leafs", count);
        return IntStream.range(0, count)
                .map(i -> leaves[i] != 0 ? ~ids[i] : ids[i])
                .toArray();
    }

    private static Val regress(NodeContext n) {
        var aggregate = Choices.of(n, "aggregate_function", Trees.Aggregate.SUM);
        return Tables.Transform.of(n).apply(n.g(), score(n, older(n, "target"), n.positive("n_targets", 1), aggregate));
    }

    /** With two classes a file may vote for one alone. Its score is a probability if it can be one, else a margin. */
    private static List<Val> classify(NodeContext n) {
        GraphBuilder g = n.g();
        Tensor labels = Tables.first(n, "classlabels_strings", "classlabels_int64s");
        Tables.Transform transform = Tables.Transform.of(n);
        Ensemble ensemble = older(n, "class");
        Val scores;
        if (labels.count() == 2
                && ensemble.votes.stream().map(Trees.Vote::target).distinct().count() == 1) {
            List<Trees.Vote> votes = ensemble.votes.stream()
                    .map(vote -> new Trees.Vote(vote.leaf(), 0, vote.weight()))
                    .toList();
            boolean chance = (transform == Tables.Transform.NONE || transform == Tables.Transform.PROBIT)
                    && votes.stream().allMatch(vote -> vote.weight() >= 0);
            scores = Scores.ofBothClasses(
                    g, score(n, new Ensemble(ensemble.trees, votes), 1, Trees.Aggregate.SUM), chance ? 1 : 0);
        } else {
            scores = score(n, ensemble, labels.count(), Trees.Aggregate.SUM);
        }
        return List.of(Tables.best(g, scores, labels), transform.apply(g, scores));
    }

    private static Val score(NodeContext n, Ensemble ensemble, int targets, Trees.Aggregate aggregate) {
        GraphBuilder g = n.g();
        Val x = n.input(0).element() == FLOAT64 ? Tables.rows(g, n.input(0)) : Tables.features(n);
        Val scores = ensemble.trees.score(g, x, ensemble.votes, targets, aggregate);
        boolean based = (n.has("base_values") || n.has("base_values_as_tensor"))
                && reals(n, "base_values").count() > 0;
        if (based) {
            Val given = g.constant(reals(n, "base_values").convert(x.element()));
            // A classifier that votes for one of two classes may still give a base for both.
            Val base = targets == 1 && given.dim(0).is(2) ? Shapes.narrow(g, given, 0, Dim.ONE, Dim.ONE) : given;
            Broadcast.require(g, base, scores.shape());
            scores = Elementwise.binary(g, scores, base, Expr::add);
        }
        return Elementwise.cast(g, scores, FLOAT32);
    }

    /** Reads the older operators' single table of branches and leaves. Each tree starts with its root. */
    private static Ensemble older(NodeContext n, String votePrefix) {
        List<String> modes = n.strings("nodes_modes");
        int count = modes.size();
        int[] trees = column(n, "nodes_treeids", count);
        int[] ids = column(n, "nodes_nodeids", count);
        Map<Id, Integer> nodes = new HashMap<>();
        Map<Integer, Integer> roots = new LinkedHashMap<>();
        int leaves = 0;
        for (int i = 0; i < count; i++) {
            int node = modes.get(i).equals("LEAF") ? ~leaves++ : i - leaves;
            nodes.put(new Id(trees[i], ids[i]), node);
            roots.putIfAbsent(trees[i], node);
        }
        double[] values = reals("nodes_values", reals(n, "nodes_values"), count);
        int[] features = column(n, "nodes_featureids", count);
        int[] missing = column(n, "nodes_missing_value_tracks_true", count);
        int[] passes = column(n, "nodes_truenodeids", count);
        int[] fails = column(n, "nodes_falsenodeids", count);
        List<Trees.Branch> branches = IntStream.range(0, count)
                .filter(i -> !modes.get(i).equals("LEAF"))
                .mapToObj(i -> new Trees.Branch(
                        features[i],
                        test(modes.get(i)),
                        List.of(values[i]),
                        missing[i] != 0,
                        find(nodes, trees[i], passes[i]),
                        find(nodes, trees[i], fails[i])))
                .toList();
        return new Ensemble(
                new Trees(
                        branches,
                        roots.values().stream().mapToInt(Integer::intValue).toArray(),
                        leaves),
                votes(n, votePrefix, nodes));
    }

    private static List<Trees.Vote> votes(NodeContext n, String prefix, Map<Id, Integer> nodes) {
        double[] weights = reals(n, prefix + "_weights").toDoubleArray();
        int[] trees = column(n, prefix + "_treeids", weights.length);
        int[] ids = column(n, prefix + "_nodeids", weights.length);
        int[] targets = column(n, prefix + "_ids", weights.length);
        // Some converters also give weights to branches, where no row ends.
        return IntStream.range(0, weights.length)
                .mapToObj(i -> new Trees.Vote(~find(nodes, trees[i], ids[i]), targets[i], weights[i]))
                .filter(vote -> vote.leaf() >= 0)
                .toList();
    }

    private static Trees.Test test(String mode) {
        if (!MODES.contains(mode)) {
            throw Choices.unknown("nodes_modes", MODES, mode);
        }
        return TESTS.get(MODES.indexOf(mode));
    }

    private static int find(Map<Id, Integer> nodes, int tree, int node) {
        Integer found = nodes.get(new Id(tree, node));
        if (found == null) {
            throw new OnwardException("expected a node " + node + " in tree " + tree + ", but found none");
        }
        return found;
    }
}
