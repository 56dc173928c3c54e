package dev.onward.formats.onnx;

import static dev.onward.ElementType.INT64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Attentions;
import dev.onward.ops.Indices;
import dev.onward.ops.Lookups;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Operands;
import dev.onward.ops.Scatters;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** ONNX Runtime's decoder attention, in which each sequence of a batch has its own length in the cache. */
final class GroupQueryAttention {
    private final NodeContext n;
    private final GraphBuilder g;
    /** The position of each sequence's last token. */
    private final Val ends;

    private final Dim fresh;
    private final Dim total;

    private GroupQueryAttention(NodeContext n) {
        this.n = n;
        this.g = n.g();
        this.ends = Shapes.reshape(g, n.input(5), List.of(n.input(0).dim(0)));
        this.fresh = n.input(0).dim(1);
        Dim given = Dim.of(g.readScalar(n.input(6)));
        g.check(fresh.le(given), "expected a total length of at least %s, but found %s", fresh, given);
        this.total = given.max(fresh);
    }

    static void register(Operators microsoft) {
        microsoft.addMany("GroupQueryAttention", 1, n -> new GroupQueryAttention(n).build());
    }

    private List<Val> build() {
        Choices.refuse(n, "qk_output");
        Choices.refuseInputs(n, 12, 13);
        n.choice("k_quant_type", "NONE");
        n.choice("v_quant_type", "NONE");
        List<Val> parts = n.hasInput(1) ? List.of(n.input(0), n.input(1), n.input(2)) : unpack();
        Val pasts = pasts();
        Val queries = rotated(AttentionOperators.heads(n, parts.get(0), "num_heads"), pasts);
        Val keys =
                cache(n.optional(3), rotated(AttentionOperators.heads(n, parts.get(1), "kv_num_heads"), pasts), pasts);
        Val values = cache(n.optional(4), AttentionOperators.heads(n, parts.get(2), "kv_num_heads"), pasts);
        Val products =
                Attentions.scores(g, queries, Shapes.narrow(g, keys, 2, Dim.ZERO, total), AttentionOperators.scale(n));
        Val scores = Attentions.biased(g, Attentions.capped(g, products, n.real("softcap", 0)), n.optional(10));
        long window = n.integer("local_window_size", -1);
        Val masked = Attentions.masked(g, scores, Double.NEGATIVE_INFINITY, i -> {
            Expr age = pasts.at(i.get(0)).add(i.get(2).minus(i.get(3)).to(I64));
            return age.ge(0).and(window > 0 ? age.lt(Expr.of(I64, window)) : Expr.TRUE);
        });
        Val sums = Attentions.weigh(g, weights(masked), Shapes.narrow(g, values, 2, Dim.ZERO, total));
        return List.of(Attentions.mergeHeads(g, sums), keys, values);
    }

    private List<Val> unpack() {
        long queries = n.positive("num_heads");
        long keys = n.positive("kv_num_heads");
        Dim size = Operands.share(g, "the hidden size", n.input(0).dim(2), Dim.of(queries + 2 * keys));
        return Slices.split(g, n.input(0), 2, List.of(size.times(queries), size.times(keys), size.times(keys)));
    }

    /** How many tokens of each sequence are in the cache. A first prompt has none, however it is padded. */
    private Val pasts() {
        Dim room = total.minus(fresh).min(n.hasInput(3) ? n.input(3).dim(2) : Dim.ZERO);
        return g.map(INT64, ends.shape(), i -> {
            Expr past = fresh.eq(total)
                    .select(
                            Expr.of(I64, 0),
                            ends.at(i).to(I64).sub(fresh.minus(1).to(I64)));
            return g.checked(
                    Operands.isOn(past, room.plus(1)),
                    past,
                    "a sequence length does not fit the cache and the total length");
        });
    }

    private Val rotated(Val x, Val pasts) {
        if (!n.flag("do_rotary", false)) {
            return x;
        }
        Val positions = n.hasInput(9)
                ? n.input(9)
                : g.map(
                        INT64,
                        List.of(x.dim(0), fresh),
                        i -> pasts.at(i.get(0)).add(i.get(1).to(I64)));
        return Attentions.rotate(
                g,
                x,
                Lookups.rows(g, n.input(7), positions),
                Lookups.rows(g, n.input(8), positions),
                n.input(7).dim(-1),
                n.flag("rotary_interleaved", false));
    }

    /** The cached tokens, then the new ones, then zeros. */
    private Val cache(@Nullable Val past, Val update, Val pasts) {
        Operands.requireShape(g, "keys and values", update, ends.dim(0), update.dim(1), fresh, update.dim(3));
        Dim held = past == null ? Dim.ZERO : past.dim(2);
        Operands.requireShape(g, "a cache", past, Indices.with(update.shape(), 2, held));
        Expr zero = Expr.of(update.scalar(), 0);
        Val base = g.map(
                update.element(),
                Indices.with(update.shape(), 2, held.max(total)),
                i -> past == null
                        ? zero
                        : Expr.when(
                                i.get(2).lt(held).and(i.get(2).to(I64).lt(pasts.at(i.get(0)))),
                                () -> past.at(i),
                                () -> zero));
        return Scatters.stretch(g, base, update, pasts, 2, false);
    }

    /** A sink is one more score for each head, which takes its share of the softmax and has no value. */
    private Val weights(Val scores) {
        Val sinks = n.optional(11);
        if (sinks == null && n.integer("smooth_softmax", 0) != 1) {
            return Normalisations.softmax(g, scores, List.of(3));
        }
        Operands.requireShape(g, "sinks", sinks, scores.dim(1));
        Val column = g.map(
                scores.element(),
                Indices.with(scores.shape(), 3, Dim.ONE),
                i -> sinks == null ? Expr.of(scores.scalar(), 0) : sinks.at(i.get(1)));
        return Shapes.narrow(
                g,
                Normalisations.softmax(g, Shapes.concat(g, List.of(scores, column), 3), List.of(3)),
                3,
                Dim.ZERO,
                total);
    }
}
