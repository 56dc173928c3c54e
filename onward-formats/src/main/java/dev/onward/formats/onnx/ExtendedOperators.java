package dev.onward.formats.onnx;

import dev.onward.ops.Determinants;
import dev.onward.ops.Einsum;

/** The operators beyond those of ordinary feed-forward networks. */
final class ExtendedOperators {
    private ExtendedOperators() {}

    static void register(Operators ops) {
        SelectionOperators.register(ops);
        SamplingOperators.register(ops);
        SignalOperators.register(ops);
        RecurrentOperators.register(ops);
        AttentionOperators.register(ops);
        QuantisedOperators.register(ops);
        TextOperators.register(ops);
        TrainingOperators.register(ops);
        ops.add("Det", 11, n -> Determinants.of(n.g(), n.input(0)));
        ops.add("Einsum", 12, n -> Einsum.of(n.g(), n.string("equation"), n.inputs()));
        ops.add("ImageDecoder", 20, ImageDecoding::decode);

        Operators ml = ops.in("ai.onnx.ml");
        FeatureOperators.register(ml);
        DictionaryOperators.register(ml);
        LinearOperators.register(ml);
        TreeOperators.register(ml);

        Operators microsoft = ops.in("com.microsoft");
        FusedOperators.register(microsoft);
        FusedAttentionOperators.register(microsoft);
        GroupQueryAttention.register(microsoft);
        QLinearOperators.register(microsoft);
        PackedWeightOperators.register(microsoft);
        microsoft.addMany("DynamicQuantizeLSTM", 1, RecurrentOperators::quantised);
        // ONNX Runtime writes this operator of its own into the standard domain.
        ops.add("SimplifiedLayerNormalization", 1, n -> n.standard("RMSNormalization", 23, n.input(0), n.input(1)));
    }
}
