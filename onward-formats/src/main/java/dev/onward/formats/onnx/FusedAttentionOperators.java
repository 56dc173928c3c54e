package dev.onward.formats.onnx;

import static dev.onward.ElementType.INT64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Attentions;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.IntegerProducts;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Operands;
import dev.onward.ops.Quantiser;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The attention operators that ONNX Runtime's optimiser and quantiser make of an encoder or a decoder. */
final class FusedAttentionOperators {
    private static final int QUERIES = 0;
    private static final int KEYS = 1;
    private static final int VALUES = 2;

    private FusedAttentionOperators() {}

    static void register(Operators microsoft) {
        microsoft.addMany("Attention", 1, FusedAttentionOperators::projected);
        microsoft.addMany("QAttention", 1, FusedAttentionOperators::quantised);
        microsoft.addMany("MultiHeadAttention", 1, FusedAttentionOperators::multiHead);
        microsoft.add("RotaryEmbedding", 1, FusedAttentionOperators::rotary);
    }

    private static List<Val> projected(NodeContext n) {
        Operands.requireRank("weights", n.input(1), 2);
        return packed(
                n,
                MatMuls.product(n.g(), n.input(0), n.input(1), n.optional(2)),
                n.optional(3),
                n.optional(4),
                n.optional(5));
    }

    private static List<Val> quantised(NodeContext n) {
        GraphBuilder g = n.g();
        Val all = IntegerProducts.decoded(
                g,
                n.input(0),
                new Quantiser(n.input(3), n.optional(6)),
                n.input(1),
                new Quantiser(n.input(4), n.optional(7)),
                n.input(2));
        return packed(n, Elementwise.cast(g, all, n.input(2).element()), n.optional(5), n.optional(8), null);
    }

    /** Attends where queries, keys and values lie side by side, and the cache stacks keys on values. */
    private static List<Val> packed(
            NodeContext n, Val all, @Nullable Val mask, @Nullable Val past, @Nullable Val bias) {
        GraphBuilder g = n.g();
        Choices.refuse(n, "do_rotary", "past_present_share_buffer");
        List<Dim> sizes = n.has("qkv_hidden_sizes")
                ? Dim.list(n.integers("qkv_hidden_sizes", 3, 0))
                : Collections.nCopies(3, Operands.share(g, "the projection", all.dim(2), Dim.of(3)));
        List<Val> parts = Slices.split(g, all, 2, sizes).stream()
                .map(x -> AttentionOperators.heads(n, x, "num_heads"))
                .toList();
        Operands.requireShape(g, "a cache", past, past == null ? List.of() : Indices.with(past.shape(), 0, Dim.of(2)));
        Val keys = Attentions.extend(g, past == null ? null : Slices.select(g, past, 0, Dim.ZERO), parts.get(KEYS));
        Val values = Attentions.extend(g, past == null ? null : Slices.select(g, past, 0, Dim.ONE), parts.get(VALUES));
        Val output = attend(
                n, parts.get(QUERIES), keys, values, mask, bias, keys.dim(2).minus(all.dim(1)));
        return n.wants(1) ? List.of(output, Rearrangements.stack(g, List.of(keys, values), 0)) : List.of(output);
    }

    private static List<Val> multiHead(NodeContext n) {
        GraphBuilder g = n.g();
        Choices.refuseInputs(n, 8, 9);
        List<Val> parts = n.input(0).rank() == 5
                ? List.of(
                        interleaved(g, n.input(0), 0, 3),
                        interleaved(g, n.input(0), 1, 3),
                        interleaved(g, n.input(0), 2, 3))
                : n.input(1).rank() == 5
                        ? List.of(n.input(0), interleaved(g, n.input(1), 0, 2), interleaved(g, n.input(1), 1, 2))
                        : List.of(n.input(0), n.input(1), n.input(2));
        if (n.hasInput(3)) {
            parts = withBias(g, parts, n.input(3));
        }
        parts = parts.stream()
                .map(x -> AttentionOperators.heads(n, x, "num_heads"))
                .toList();
        Val keys = Attentions.extend(g, n.optional(6), parts.get(KEYS));
        Val values = Attentions.extend(g, n.optional(7), parts.get(VALUES));
        Dim past = keys.dim(2).minus(parts.get(KEYS).dim(2));
        return List.of(attend(n, parts.get(QUERIES), keys, values, n.optional(4), n.optional(5), past), keys, values);
    }

    /** One of the parts of [batch, sequence, heads, parts, size], as [batch, sequence, heads * size]. */
    private static Val interleaved(GraphBuilder g, Val x, int part, int parts) {
        Operands.requireShape(g, "packed inputs", x, Indices.with(x.shape(), 3, Dim.of(parts)));
        return Shapes.reshape(
                g,
                Slices.select(g, x, 3, Dim.of(part)),
                List.of(x.dim(0), x.dim(1), x.dim(2).times(x.dim(4))));
    }

    /** Keys and values that are already split into heads have had their bias. */
    private static List<Val> withBias(GraphBuilder g, List<Val> parts, Val bias) {
        List<Val> biases = Slices.split(
                g,
                bias,
                0,
                parts.stream()
                        .map(x -> x.rank() == 4 ? x.dim(1).times(x.dim(3)) : x.dim(2))
                        .toList());
        return IntStream.range(0, 3)
                .mapToObj(i -> parts.get(i).rank() == 4
                        ? parts.get(i)
                        : Elementwise.binary(g, parts.get(i), biases.get(i), Expr::add))
                .toList();
    }

    private static Val attend(
            NodeContext n, Val queries, Val keys, Val values, @Nullable Val mask, @Nullable Val bias, Dim past) {
        GraphBuilder g = n.g();
        Val scores = Attentions.biased(g, Attentions.scores(g, queries, keys, AttentionOperators.scale(n)), bias);
        if (mask != null) {
            scores = Attentions.masked(
                    g, scores, n.real("mask_filter_value", -10_000), visible(g, mask, scores.shape()));
        }
        if (n.flag("unidirectional", false)) {
            scores = Attentions.causal(g, scores, past);
        }
        return Attentions.mergeHeads(g, Attentions.weigh(g, Normalisations.softmax(g, scores, List.of(3)), values));
    }

    /** A mask has a flag for each key or each pair, or for each sequence its end and then perhaps its start. */
    private static Function<List<Dim>, Expr> visible(GraphBuilder g, Val mask, List<Dim> shape) {
        Dim batch = shape.get(0);
        if (mask.rank() == 1) {
            Expr hasStarts = mask.dim(0).eq(batch.times(2));
            g.check(
                    hasStarts.or(mask.dim(0).eq(batch)),
                    "expected one or two positions for each of %s sequences, but found %s",
                    batch,
                    mask.shape());
            return i -> {
                Expr key = i.get(3).to(mask.scalar());
                return key.lt(mask.at(i.get(0)))
                        .and(Expr.when(hasStarts, () -> key.ge(mask.at(i.get(0).plus(batch))), () -> Expr.TRUE));
            };
        }
        UnaryOperator<List<Dim>> own =
                all -> mask.rank() == 2 ? List.of(all.get(0), all.get(3)) : Indices.without(all, 1);
        Broadcast.require(g, mask, own.apply(shape));
        return i -> Broadcast.at(mask, own.apply(i), own.apply(shape)).to(I64).gt(0);
    }

    /** A single position is that of the first token. */
    private static Val rotary(NodeContext n) {
        Choices.refuse(n, "is_packed_batching");
        if (n.real("scale", 1) != 1) {
            throw new OnwardException("the attribute 'scale' is supported only as 1");
        }
        GraphBuilder g = n.g();
        Val positions = n.input(1);
        if (positions.rank() < 2) {
            Expr first = Operands.only(g, "the first position", positions).to(I64);
            positions = g.map(
                    INT64,
                    List.of(Dim.ONE, n.input(0).dim(-2)),
                    index -> first.add(index.get(1).to(I64)));
        }
        return AttentionOperators.rotary(n, n.input(2), n.input(3), positions);
    }
}
