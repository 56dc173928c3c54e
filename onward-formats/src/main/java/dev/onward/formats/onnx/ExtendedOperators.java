package dev.onward.formats.onnx;

/** The operators beyond those of ordinary feed-forward networks. */
final class ExtendedOperators {
    private ExtendedOperators() {}

    static void register(Operators ops) {}
}
