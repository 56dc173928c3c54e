package dev.onward.formats.onnx;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT32;
import static dev.onward.ir.Scalar.I32;

import dev.onward.OnwardException;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Activations;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Lookups;
import dev.onward.ops.MatMuls;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Operands;
import dev.onward.ops.Quantiser;
import dev.onward.ops.Rearrangements;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** What ONNX Runtime's optimiser fuses. Each is built from its parts, which Onward's own passes fuse again. */
final class FusedOperators {
    private static final float EPSILON = 1e-12f;

    private FusedOperators() {}

    static void register(Operators microsoft) {
        microsoft.add("Gelu", 1, n -> Elementwise.unary(n.g(), n.input(0), Activations::gelu));
        microsoft.add("BiasGelu", 1, n -> Elementwise.unary(n.g(), plus(n, n.input(0), n.input(1)), Activations::gelu));
        microsoft.add(
                "FastGelu",
                1,
                n -> Elementwise.unary(n.g(), plus(n, n.input(0), n.optional(1)), Activations::geluTanh));
        microsoft.add(
                "QuickGelu",
                1,
                n -> Elementwise.unary(
                        n.g(), n.input(0), x -> x.mul(Activations.sigmoid(x.mul(n.real("alpha", 1.702f))))));
        microsoft.add("FusedConv", 1, FusedOperators::conv);
        microsoft.add("FusedGemm", 1, FusedOperators::gemm);
        microsoft.add("FusedMatMul", 1, FusedOperators::matmul);
        microsoft.addMany("SkipLayerNormalization", 1, n -> skip(n, n.optional(4), true));
        microsoft.addMany("SkipSimplifiedLayerNormalization", 1, n -> skip(n, n.optional(3), false));
        microsoft.addMany("EmbedLayerNormalization", 1, n -> embed(n, n.optional(8), (_, x) -> x));
        microsoft.addMany(
                "QEmbedLayerNormalization",
                1,
                n -> embed(
                        n,
                        null,
                        (input, codes) ->
                                new Quantiser(n.input(input + 6), n.input(input + 11)).decode(n.g(), codes, FLOAT32)));
    }

    private static Val plus(NodeContext n, Val x, @Nullable Val addend) {
        if (addend == null) {
            return x;
        }
        Broadcast.require(n.g(), addend, x.shape());
        return Elementwise.binary(n.g(), x, addend, Expr::add);
    }

    private static Val activate(NodeContext n, Val x, NamedActivations functions) {
        return n.has("activation") ? Elementwise.unary(n.g(), x, functions.next(n.string("activation"))) : x;
    }

    private static Val conv(NodeContext n) {
        Val sum = plus(n, n.standard("Conv", 11, n.input(0), n.input(1), n.optional(2)), n.optional(3));
        Iterator<Float> parameters = NamedActivations.parameters(n, "activation_params");
        return activate(n, sum, new NamedActivations(parameters, parameters));
    }

    private static Val gemm(NodeContext n) {
        Val product = n.standard("Gemm", 13, n.input(0), n.input(1), n.optional(2));
        String second = n.has("activation_gamma") ? "activation_gamma" : "activation_beta";
        return activate(
                n,
                product,
                new NamedActivations(
                        NamedActivations.parameters(n, "activation_alpha"), NamedActivations.parameters(n, second)));
    }

    private static Val matmul(NodeContext n) {
        Val product = MatMuls.matmul(n.g(), arranged(n, n.input(0), "A"), arranged(n, n.input(1), "B"));
        return Elementwise.unary(n.g(), product, x -> x.mul(n.real("alpha", 1)));
    }

    private static Val arranged(NodeContext n, Val x, String side) {
        int rows = x.rank() - 2;
        Val batched = n.flag("transBatch" + side, false) ? Rearrangements.moveAxis(n.g(), x, 0, rows) : x;
        return n.flag("trans" + side, false) && rows >= 0
                ? Rearrangements.moveAxis(n.g(), batched, rows, rows + 1)
                : batched;
    }

    private static Val layerNorm(NodeContext n, Val x, Val scale, @Nullable Val bias) {
        var moments = Normalisations.Moments.of(n.g(), x, List.of(x.axis(-1)));
        return Normalisations.affine(n.g(), moments.standardise(x, n.real("epsilon", EPSILON)), scale, bias);
    }

    private static List<Val> skip(NodeContext n, @Nullable Val bias, boolean centred) {
        Val sum = plus(n, plus(n, n.input(0), n.input(1)), bias);
        List<Integer> row = List.of(sum.axis(-1));
        float epsilon = n.real("epsilon", EPSILON);
        Val result = centred
                ? layerNorm(n, sum, n.input(2), n.optional(3))
                : Normalisations.affine(
                        n.g(), Normalisations.rootMeanSquare(n.g(), sum, row, epsilon), n.input(2), null);
        if (n.wants(1) || n.wants(2)) {
            throw new OnwardException("the statistics that training takes from outputs 1 and 2 are not supported");
        }
        return List.of(result, sum, sum, sum);
    }

    /** {@code decode} makes floats of what is taken from the input at a position. */
    private static List<Val> embed(NodeContext n, @Nullable Val positions, BiFunction<Integer, Val, Val> decode) {
        GraphBuilder g = n.g();
        Val words = n.input(0);
        Operands.requireRank("token numbers", words, 2);
        BiFunction<Integer, Val, Val> rows = (table, ids) -> decode.apply(table, Lookups.rows(g, n.input(table), ids));
        Val places = positions != null
                ? positions
                : g.map(INT32, List.of(words.dim(1)), index -> index.getFirst().to(I32));
        Val sum = plus(
                n,
                plus(n, rows.apply(2, words), rows.apply(3, places)),
                n.hasInput(1) ? rows.apply(4, n.input(1)) : null);
        Val mask = n.optional(7);
        Operands.requireShape(g, "a mask", mask, words.shape());
        Val lengths = g.map(
                INT32,
                List.of(words.dim(0)),
                index -> mask == null
                        ? Expr.of(I32, 0)
                        : Fold.sum(
                                I32,
                                List.of(words.dim(1)),
                                token -> mask.at(index.getFirst(), token.getFirst())
                                        .eq(1)
                                        .to(I32)));
        return List.of(layerNorm(n, sum, decode.apply(5, n.input(5)), decode.apply(6, n.input(6))), lengths, sum);
    }
}
