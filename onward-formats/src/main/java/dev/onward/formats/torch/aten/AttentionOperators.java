package dev.onward.formats.torch.aten;

import dev.onward.formats.torch.values.Handle;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Attentions;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Operands;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;

/** Attention, and the fused layers that PyTorch's transformer modules are traced to. */
final class AttentionOperators {
    /** The mask type of a fused layer whose mask is [batch, keys]. */
    private static final int PADDING_MASK = 1;

    private AttentionOperators() {}

    static void register(Table t) {
        t.add(
                "scaled_dot_product_attention",
                "query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, scale=None, enable_gqa=False",
                AttentionOperators::attend);
        t.add(
                "_native_multi_head_attention",
                "query, key, value, embed_dim, num_head, qkv_weight, qkv_bias, proj_weight, proj_bias, mask=None, "
                        + "need_weights=True, average_attn_weights=True, mask_type=None",
                AttentionOperators::multiHead);
        t.add(
                "_transformer_encoder_layer_fwd",
                "src, embed_dim, num_heads, qkv_weight, qkv_bias, proj_weight, proj_bias, use_gelu, norm_first, eps, "
                        + "norm_weight_1, norm_bias_1, norm_weight_2, norm_bias_2, ffn_weight_1, ffn_bias_1, ffn_weight_2, ffn_bias_2, mask=None, mask_type=None",
                AttentionOperators::encoderLayer);
    }

    /** As [batch, heads, sequence, size], where the batch is all the axes before those. */
    private static Val inHeads(GraphBuilder g, Val x) {
        Val full = Reshapes.unsqueeze(g, x, Indices.range(0, Math.max(0, 4 - x.rank())));
        int heads = full.rank() - 3;
        return Shapes.reshape(
                g,
                full,
                Indices.inserted(
                        Indices.from(full.shape(), heads),
                        0,
                        Dim.product(full.shape().subList(0, heads))));
    }

    private static Val attend(Call c) {
        GraphBuilder g = c.g();
        c.refuseIf(c.real(4) > 0, "dropout (call eval() on the model before saving it)");
        Val query = c.self();
        Val scores = Attentions.scores(
                g, inHeads(g, query), inHeads(g, c.tensor(1)), c.has(6) ? Double.valueOf(c.real(6)) : null);
        Val mask = !c.has(3) || hidesNothing(c.handle(3))
                ? null
                : inHeads(
                        g,
                        query.rank() > 4
                                ? Broadcast.expand(
                                        g, c.tensor(3), Indices.with(query.shape(), query.rank() - 1, Dim.ONE))
                                : c.tensor(3));
        scores = Attentions.biased(g, c.flag(5) ? Attentions.causal(g, scores, Dim.ZERO) : scores, mask);
        Val weights = Normalisations.softmax(g, scores, List.of(3));
        // A query that may see no key gives zeros, where the softmax alone gives NaN.
        Val guarded = mask == null
                ? weights
                : Elementwise.unary(g, weights, x -> x.isNaN().select(x.constant(0), x));
        Val sums = Attentions.weigh(g, guarded, inHeads(g, c.tensor(2)));
        return Shapes.reshape(g, sums, Indices.with(query.shape(), query.rank() - 1, sums.dim(3)));
    }

    /** Exporters write a mask even where the model was given none. */
    private static boolean hidesNothing(Handle mask) {
        double neutral = mask.type().element().isFloat() ? 0 : 1;
        return mask.storage().get() instanceof Val whole
                && whole.isConstant()
                && Arrays.stream(whole.tensor().toDoubleArray()).allMatch(value -> value == neutral);
    }

    private static Tuple multiHead(Call c) {
        GraphBuilder g = c.g();
        Dim width = Dim.of(c.fixed(3));
        boolean self = c.get(0).equals(c.get(1)) && c.get(0).equals(c.get(2));
        List<Val> heads = new ArrayList<>();
        Val packed = LinearOperators.linear(g, c.self(), c.tensor(5), c.tensor(6));
        Operands.requireShape(g, "a bias", c.tensor(6), width.times(3));
        for (int i = 0; i < 3; i++) {
            Dim first = width.times(i);
            Val part = self
                    ? Shapes.narrow(g, packed, 2, first, width)
                    : LinearOperators.linear(
                            g,
                            c.tensor(i),
                            Shapes.narrow(g, c.tensor(5), 0, first, width),
                            Shapes.narrow(g, c.tensor(6), 0, first, width));
            heads.add(Attentions.splitHeads(g, part, Dim.of(c.fixed(4))));
        }
        Val scores = Attentions.scores(g, heads.get(0), heads.get(1), null);
        if (c.has(9)) {
            Val hidden = c.tensor(9).rank() == 2 && c.has(12) && c.fixed(12) == PADDING_MASK
                    ? Reshapes.unsqueeze(g, c.tensor(9), List.of(1, 2))
                    : c.tensor(9);
            scores = Attentions.biased(g, scores, c.compute("logical_not", hidden));
        }
        Val weights = Normalisations.softmax(g, scores, List.of(3));
        Val result = LinearOperators.linear(
                g, Attentions.mergeHeads(g, Attentions.weigh(g, weights, heads.get(2))), c.tensor(7), c.tensor(8));
        return Tuple.of(
                List.of(result, !c.flag(10) ? Values.NONE : c.flag(11) ? c.invoke("mean", weights, 1) : weights));
    }

    private static Object encoderLayer(Call c) {
        Object attended = residual(
                c,
                c.get(0),
                10,
                x -> Values.items(
                                c.context(),
                                c.invoke(
                                        "_native_multi_head_attention",
                                        x,
                                        x,
                                        x,
                                        c.get(1),
                                        c.get(2),
                                        c.get(3),
                                        c.get(4),
                                        c.get(5),
                                        c.get(6),
                                        c.get(18),
                                        false,
                                        false,
                                        c.get(19)))
                        .getFirst());
        return residual(
                c,
                attended,
                12,
                x -> c.invoke(
                        "linear",
                        c.invoke(c.flag(7) ? "gelu" : "relu", c.invoke("linear", x, c.get(14), c.get(15))),
                        c.get(16),
                        c.get(17)));
    }

    private static Object residual(Call c, Object x, int normAt, UnaryOperator<Object> block) {
        UnaryOperator<Object> norm =
                y -> c.invoke("layer_norm", y, c.get(1), c.get(normAt), c.get(normAt + 1), c.get(9));
        return c.flag(8)
                ? c.invoke("add", x, block.apply(norm.apply(x)))
                : norm.apply(c.invoke("add", x, block.apply(x)));
    }
}
