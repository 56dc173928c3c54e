package dev.onward.formats.onnx;

import dev.onward.ops.Determinants;
import dev.onward.ops.Einsum;

/** The operators beyond those of ordinary feed-forward networks. */
final class ExtendedOperators {
    private ExtendedOperators() {}

    static void register(Operators ops) {
        SelectionOperators.register(ops);
        SignalOperators.register(ops);
        ops.add("Det", 11, n -> Determinants.of(n.g(), n.input(0)));
        ops.add("Einsum", 12, n -> Einsum.of(n.g(), n.string("equation"), n.inputs()));
        ops.add("ImageDecoder", 20, ImageDecoding::decode);
    }
}
