package dev.onward.ops;

import static dev.onward.ElementType.INT32;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.Tensor;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Counts given n-grams in rows of tokens, by walking a trie of them from every start and for every skip. */
public final class NGrams {
    /** The edges of the trie, each a node and a token in one number, and the node that each leads to. */
    private final Map<Long, Integer> edges = new TreeMap<>();
    /** For each node, the column that counts its n-gram, or -1. */
    private final List<Integer> columns = new ArrayList<>(List.of(-1));

    private int longest;

    /** Adds an n-gram of tokens, which are not negative. */
    public void add(List<Integer> tokens, int column) {
        int node = 0;
        for (int token : tokens) {
            node = edges.computeIfAbsent((long) node << Integer.SIZE | token, _ -> {
                columns.add(-1);
                return columns.size() - 1;
            });
        }
        columns.set(node, column);
        longest = Math.max(longest, tokens.size());
    }

    /** The counts [rows, width] in tokens [rows, length]. The tokens of an n-gram are evenly up to {@code skips} apart. */
    public Val count(GraphBuilder g, Val tokens, int width, int skips) {
        Val keys = g.constant(
                Tensor.of(edges.keySet().stream().mapToLong(Long::longValue).toArray(), edges.size()));
        Val children = integers(g, edges.values());
        Val counted = integers(g, columns);
        Dim length = tokens.dim(1);
        List<Dim> walks = List.of(length.min(skips + 1L), Dim.of(longest), length);
        // A walk that finds nothing counts in a spare column.
        Expr spare = Expr.of(I32, width);
        Val found = g.map(INT32, List.of(tokens.dim(0), Dim.product(walks)), index -> {
            List<Dim> walk = Axes.unflatten(index.get(1), walks);
            Expr node = Fold.serial(List.of(walk.get(1).plus(1)), List.of(Expr.of(I32, 0)), (step, state) -> {
                        Dim position = walk.get(2)
                                .plus(step.getFirst().times(walk.get(0).plus(1)));
                        return List.of(Expr.when(
                                position.lt(length),
                                () -> {
                                    Expr key = state.getFirst()
                                            .to(I64)
                                            .shl(Integer.SIZE)
                                            .or(tokens.at(index.get(0), position)
                                                    .to(I64));
                                    return Lookups.orElse(children, Searches.find(keys, key), spare.constant(-1));
                                },
                                () -> spare.constant(-1)));
                    })
                    .getFirst();
            Expr column = Lookups.orElse(counted, node, spare);
            Expr repeatsUnigram = Dim.ZERO.lt(walk.get(0)).and(walk.get(1).eq(Dim.ZERO));
            return column.lt(0).or(repeatsUnigram).select(spare, column);
        });
        Val zeros = g.map(INT32, List.of(tokens.dim(0), Dim.of(width + 1L)), _ -> spare.constant(0));
        Val ones = g.map(INT32, found.shape(), _ -> spare.constant(1));
        return Shapes.narrow(g, Scatters.elements(g, zeros, found, ones, 1, Expr::add), 1, Dim.ZERO, Dim.of(width));
    }

    private static Val integers(GraphBuilder g, Collection<Integer> values) {
        return g.constant(Tensor.of(values.stream().mapToInt(Integer::intValue).toArray(), values.size()));
    }
}
