package dev.onward.ops;

import static dev.onward.ElementType.BOOL;
import static dev.onward.ir.Scalar.F64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The steps of dot-product attention on tensors [batch, heads, sequence, size]. Keys and values may have fewer heads
 * than queries; each then serves a group of adjacent query heads, and is not copied.
 */
public final class Attentions {
    private Attentions() {}

    /** From [batch, sequence, heads * size]. */
    public static Val splitHeads(GraphBuilder g, Val x, Dim heads) {
        Operands.requireRank("an input", x, 3);
        Dim size = Operands.share(g, "the hidden size", x.dim(2), heads);
        return g.map(
                x.element(),
                List.of(x.dim(0), heads, x.dim(1), size),
                i -> x.at(i.get(0), i.get(2), i.get(1).times(size).plus(i.get(3))));
    }

    /** To [batch, sequence, heads * size]. */
    public static Val mergeHeads(GraphBuilder g, Val x) {
        return Shapes.reshape(
                g,
                Shapes.transpose(g, x, List.of(0, 2, 1, 3)),
                List.of(x.dim(0), x.dim(2), x.dim(1).times(x.dim(3))));
    }

    /** The scaled products [batch, heads, queries, keys]. With no scale it is one over the root of the size. */
    public static Val scores(GraphBuilder g, Val queries, Val keys, @Nullable Double scale) {
        Operands.requireRank("queries", queries, 4);
        Operands.requireRank("keys", keys, 4);
        Expr factor = scale(scale, queries.dim(3)).to(queries.scalar());
        // Scaling first keeps the products within the range of a 16-bit float.
        Val scaled = Elementwise.unary(g, queries, x -> x.mul(factor));
        return weigh(g, scaled, Shapes.transpose(g, keys, List.of(0, 1, 3, 2)));
    }

    static Expr scale(@Nullable Double scale, Dim size) {
        return scale == null ? Expr.of(F64, 1).div(size.to(F64).sqrt()) : Expr.of(F64, scale);
    }

    /** Sums values by weights [batch, heads, queries, keys]. */
    public static Val weigh(GraphBuilder g, Val weights, Val values) {
        Operands.requireRank("values", values, 4);
        Dim heads = values.dim(1);
        Dim group = Operands.share(g, "the query heads", weights.dim(1), heads);
        Dim rows = weights.dim(2);
        Val grouped = group.is(1)
                ? weights
                : g.map(
                        weights.element(),
                        List.of(weights.dim(0), heads, group.times(rows), weights.dim(3)),
                        i -> weights.at(
                                i.get(0),
                                i.get(1).times(group).plus(i.get(2).floorDiv(rows)),
                                i.get(2).mod(rows),
                                i.get(3)));
        Val sums = MatMuls.product(g, grouped, values, null);
        return group.is(1)
                ? sums
                : g.map(
                        sums.element(),
                        Indices.with(weights.shape(), 3, values.dim(3)),
                        i -> sums.at(
                                i.get(0),
                                i.get(1).floorDiv(group),
                                i.get(1).mod(group).times(rows).plus(i.get(2)),
                                i.get(3)));
    }

    /** Squashes scores softly to within a bound, unless that is not positive. */
    public static Val capped(GraphBuilder g, Val scores, double bound) {
        return bound > 0 ? Elementwise.unary(g, scores, x -> x.div(bound).tanh().mul(bound)) : scores;
    }

    /** Applies a mask that broadcasts to the scores. A boolean one says what is visible, and any other is added. */
    public static Val biased(GraphBuilder g, Val scores, @Nullable Val mask) {
        if (mask == null) {
            return scores;
        }
        Broadcast.require(g, mask, scores.shape());
        return mask.element() == BOOL
                ? masked(g, scores, Double.NEGATIVE_INFINITY, i -> Broadcast.at(mask, i, scores.shape()))
                : g.map(
                        scores.element(),
                        scores.shape(),
                        i -> scores.at(i)
                                .add(Broadcast.at(mask, i, scores.shape()).to(scores.scalar())));
    }

    /** Adds a penalty to each score that is not visible. */
    public static Val masked(GraphBuilder g, Val scores, double penalty, Function<List<Dim>, Expr> visible) {
        return g.map(scores.element(), scores.shape(), i -> {
            Expr score = scores.at(i);
            return visible.apply(i)
                    .select(score, Double.isInfinite(penalty) ? score.constant(penalty) : score.add(penalty));
        });
    }

    /** Hides from each query the keys after its own position, where the first query follows {@code past} keys. */
    public static Val causal(GraphBuilder g, Val scores, Dim past) {
        return masked(
                g, scores, Double.NEGATIVE_INFINITY, i -> i.get(3).le(i.get(2).plus(past)));
    }

    /** New keys or values after those of earlier calls, if there are any. */
    public static Val extend(GraphBuilder g, @Nullable Val past, Val fresh) {
        Operands.requireRank("keys and values", fresh, 4);
        if (past == null) {
            return fresh;
        }
        Operands.requireRank("a cache", past, 4);
        return Shapes.concat(g, List.of(past, fresh), 2);
    }

    /**
     * Rotary position embedding: turns pairs of the leading features by angles [batch, sequence, pairs].
     *
     * @param interleaved whether a pair is two neighbours, or one feature from each half
     */
    public static Val rotate(GraphBuilder g, Val x, Val cosines, Val sines, Dim pairs, boolean interleaved) {
        Operands.requireRank("an input", x, 4);
        g.check(
                pairs.times(2).within(x.dim(3).plus(1)),
                "expected at most %s features to rotate, but found %s",
                x.dim(3),
                pairs.times(2));
        List<Dim> angles = List.of(x.dim(0), x.dim(2), pairs);
        Broadcast.require(g, cosines, angles);
        Operands.requireShape(g, "sines", sines, cosines.shape());
        return g.map(
                x.element(),
                x.shape(),
                i -> Expr.when(
                        i.get(3).lt(pairs.times(2)),
                        () -> {
                            Dim pair = interleaved
                                    ? i.get(3).floorDiv(2)
                                    : i.get(3).mod(pairs);
                            Dim side = interleaved ? i.get(3).mod(2) : i.get(3).floorDiv(pairs);
                            Dim sign = side.times(2).minus(1);
                            Expr other =
                                    x.at(Indices.with(i, 3, i.get(3).minus(interleaved ? sign : sign.times(pairs))));
                            List<Dim> angle = List.of(i.get(0), i.get(2), pair);
                            return x.at(i)
                                    .mul(Broadcast.at(cosines, angle, angles))
                                    .add(other.mul(Broadcast.at(sines, angle, angles))
                                            .mul(sign.to(x.scalar())));
                        },
                        () -> x.at(i)));
    }
}
