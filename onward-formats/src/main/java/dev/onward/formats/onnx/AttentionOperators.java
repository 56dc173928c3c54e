package dev.onward.formats.onnx;

import static dev.onward.ElementType.BOOL;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Activations;
import dev.onward.ops.Attentions;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.LinearAttention;
import dev.onward.ops.Lookups;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Operands;
import dev.onward.ops.Shapes;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The standard operators of transformers and their recurrent relatives. */
final class AttentionOperators {
    private AttentionOperators() {}

    static void register(Operators ops) {
        ops.addMany("Attention", 23, AttentionOperators::attention);
        ops.add("RotaryEmbedding", 23, n -> rotary(n, n.input(1), n.input(2), n.optional(3)));
        ops.addMany("LinearAttention", 27, AttentionOperators::linear);
        ops.addMany("CausalConvWithState", 27, AttentionOperators::causalConv);
        ops.in("ai.onnx.preview").add("FlexAttention", 1, AttentionOperators::flex);
    }

    /** An input with its heads on an axis of their own, which it may have already. */
    static Val heads(NodeContext n, Val x, String attribute) {
        return x.rank() == 4 ? x : Attentions.splitHeads(n.g(), x, Dim.of(n.positive(attribute)));
    }

    /** The node's scale, where none or zero asks for the usual one. */
    static @Nullable Double scale(NodeContext n) {
        return n.real("scale", 0) == 0 ? null : (Double) (double) n.real("scale");
    }

    private static List<Val> attention(NodeContext n) {
        GraphBuilder g = n.g();
        Val queries = heads(n, n.input(0), "q_num_heads");
        Val keys = Attentions.extend(g, n.optional(4), heads(n, n.input(1), "kv_num_heads"));
        Val values = Attentions.extend(g, n.optional(5), heads(n, n.input(2), "kv_num_heads"));
        Val products = Attentions.scores(g, queries, keys, n.has("scale") ? (Double) (double) n.real("scale") : null);
        Val capped = Attentions.capped(g, products, n.real("softcap", 0));
        Val scores = Attentions.biased(g, capped, n.hasInput(3) ? padded(g, n.input(3), keys.dim(2)) : null);
        if (n.flag("is_causal", false)) {
            scores = Attentions.causal(g, scores, n.hasInput(4) ? n.input(4).dim(2) : Dim.ZERO);
        }
        if (n.hasInput(6)) {
            Val lengths = n.input(6);
            Operands.requireShape(g, "key counts", lengths, scores.dim(0));
            scores = Attentions.masked(
                    g,
                    scores,
                    Double.NEGATIVE_INFINITY,
                    i -> i.get(3).to(I64).lt(lengths.at(i.get(0)).to(I64)));
        }
        Val soft = Normalisations.softmax(
                g, Elementwise.cast(g, scores, n.type("softmax_precision", scores.element())), List.of(3));
        Val weights = Elementwise.cast(g, soft, queries.element());
        Val sums = Elementwise.cast(
                g, Attentions.weigh(g, Elementwise.cast(g, weights, values.element()), values), queries.element());
        Val shown = Choices.numbered(
                "qk_matmul_output_mode",
                n.integer("qk_matmul_output_mode", 0),
                List.of(products, capped, scores, weights));
        return List.of(n.input(0).rank() == 3 ? Attentions.mergeHeads(g, sums) : sums, keys, values, shown);
    }

    /** A mask may be shorter than the keys, and then hides the rest. */
    private static Val padded(GraphBuilder g, Val mask, Dim keys) {
        Dim length = mask.dim(-1);
        g.check(length.le(keys), "expected a mask of at most %s keys, but found %s", keys, mask.shape());
        Expr hidden = mask.element() == BOOL ? Expr.FALSE : Expr.of(mask.scalar(), Double.NEGATIVE_INFINITY);
        return g.map(
                mask.element(),
                Indices.with(mask.shape(), mask.rank() - 1, keys),
                index -> Expr.when(index.getLast().lt(length), () -> mask.at(index), () -> hidden));
    }

    private static Val flex(NodeContext n) {
        GraphBuilder g = n.g();
        Val values = n.input(2);
        ElementType precision = n.type("softmax_precision", values.scalar().storage());
        Val products =
                Attentions.scores(g, n.input(0), n.input(1), n.has("scale") ? (Double) (double) n.real("scale") : null);
        Val scores = modified(n, "score_mod", Elementwise.cast(g, products, precision));
        Val weights = modified(n, "prob_mod", Normalisations.softmax(g, scores, List.of(3)));
        return Elementwise.cast(
                g, Attentions.weigh(g, weights, Elementwise.cast(g, values, precision)), values.element());
    }

    private static Val modified(NodeContext n, String attribute, Val x) {
        Val result = n.has(attribute)
                ? n.build(n.g(), n.graph(attribute), List.of(x)).getFirst()
                : x;
        Operands.requireShape(n.g(), "a result of " + attribute, result, x.shape());
        return result;
    }

    /** Rotates the node's first input. Without positions the tables hold an angle for each token. */
    static Val rotary(NodeContext n, Val cosines, Val sines, @Nullable Val positions) {
        GraphBuilder g = n.g();
        Val x = n.input(0);
        Val split = x.rank() == 3 && n.integer("num_heads", 0) == 0
                ? Attentions.splitHeads(
                        g,
                        x,
                        Operands.share(
                                g, "the hidden size", x.dim(2), cosines.dim(-1).times(2)))
                : heads(n, x, "num_heads");
        long features = n.integer("rotary_embedding_dim", 0);
        Dim pairs = features == 0 ? cosines.dim(-1) : Dim.of(features / 2);
        UnaryOperator<Val> angles = table -> positions == null ? table : Lookups.rows(g, table, positions);
        Val rotated = Attentions.rotate(
                g, split, angles.apply(cosines), angles.apply(sines), pairs, n.flag("interleaved", false));
        return x.rank() == 3 ? Attentions.mergeHeads(g, rotated) : rotated;
    }

    private static List<Val> linear(NodeContext n) {
        GraphBuilder g = n.g();
        String rule = n.choice("update_rule", "gated_delta", "linear", "gated", "delta");
        if (rule.contains("gated") != n.hasInput(4) || rule.contains("delta") != n.hasInput(5)) {
            throw new OnwardException(
                    "expected a decay just for a gated rule and a beta just for a delta rule, but found otherwise for '"
                            + rule + "'");
        }
        Dim heads = Dim.of(n.positive("kv_num_heads"));
        var attention = new LinearAttention(
                Attentions.splitHeads(g, n.input(0), Dim.of(n.positive("q_num_heads"))),
                Attentions.splitHeads(g, n.input(1), heads),
                Attentions.splitHeads(g, n.input(2), heads),
                n.hasInput(4) ? Attentions.splitHeads(g, n.input(4), heads) : null,
                n.hasInput(5) ? Attentions.splitHeads(g, n.input(5), n.input(5).dim(2)) : null);
        List<Val> results = attention.run(g, n.optional(3), scale(n));
        return List.of(Attentions.mergeHeads(g, results.get(0)), results.get(1));
    }

    private static List<Val> causalConv(NodeContext n) {
        GraphBuilder g = n.g();
        Val x = n.input(0);
        Operands.requireRank("an input", x, 3);
        Window window =
                Window.of(Window.Axis.of(Math.toIntExact(g.fixed(n.input(1).dim(2))), 1, 0));
        int channels = Math.toIntExact(g.fixed(n.input(1).dim(0)));
        List<Dim> kept = Indices.with(x.shape(), 2, Dim.of(window.axis(0).size() - 1L));
        Operands.requireShape(g, "a state", n.optional(3), kept);
        Val past = n.hasInput(3) ? n.input(3) : g.map(x.element(), kept, _ -> Expr.of(x.scalar(), 0));
        Val all = Shapes.concat(g, List.of(past, x), 2);
        Val y = Convolutions.conv(g, all, n.input(1), n.optional(2), window, channels);
        boolean plain = n.choice("activation", "none", "silu", "swish").equals("none");
        return List.of(
                plain ? y : Elementwise.unary(g, y, value -> value.mul(Activations.sigmoid(value))),
                Shapes.narrow(g, all, 2, x.dim(2), kept.get(2)));
    }
}
