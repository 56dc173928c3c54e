package dev.onward.formats.onnx;

import static dev.onward.ElementType.FLOAT32;

import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Extents;
import dev.onward.ops.Filterbanks;
import dev.onward.ops.Fourier;
import dev.onward.ops.Operands;
import dev.onward.ops.Shapes;
import dev.onward.ops.Tuples;

/** Fourier transforms, windows and mel filters. */
final class SignalOperators {
    private SignalOperators() {}

    static void register(Operators ops) {
        ops.add("DFT", 17, n -> transform(n, n.integer("axis", 1)));
        ops.add("DFT", 20, n -> transform(n, n.hasInput(2) ? n.g().fixed(Dim.of(n.g().readScalar(n.input(2)))) : -2));
        ops.add("STFT", 17, SignalOperators::shortTime);
        ops.add("HannWindow", 17, n -> window(n, 0.5, -0.5));
        ops.add("HammingWindow", 17, n -> window(n, 25.0 / 46, -21.0 / 46));
        ops.add("BlackmanWindow", 17, n -> window(n, 0.42, -0.5, 0.08));
        ops.add("MelWeightMatrix", 17, SignalOperators::mel);
    }

    private static Dim size(NodeContext n, int input) {
        return Extents.size(n.g(), Dim.of(n.g().readScalar(n.input(input))));
    }

    private static Val transform(NodeContext n, long givenAxis) {
        Val x = n.input(0);
        int axis = x.axis(givenAxis);
        boolean inverse = n.flag("inverse", false);
        boolean oneSided = n.flag("onesided", false);
        Dim length = n.hasInput(1)
                ? size(n, 1)
                : inverse && oneSided ? x.dim(axis).minus(1).times(2) : x.dim(axis);
        return inverse
                ? Fourier.inverse(n.g(), x, axis, length, oneSided)
                : Fourier.forward(n.g(), x, axis, length, oneSided);
    }

    private static Val shortTime(NodeContext n) {
        Val window = n.optional(2);
        Dim length = n.hasInput(3)
                ? size(n, 3)
                : window != null ? window.dim(0) : n.input(0).dim(1);
        // PyTorch's exporter leaves out the last axis of a real signal.
        Val signal = n.input(0).rank() == 2
                ? Shapes.reshape(n.g(), n.input(0), Tuples.appended(n.input(0).shape(), Dim.ONE))
                : n.input(0);
        return Fourier.shortTime(n.g(), signal, size(n, 1), length, window, n.flag("onesided", true));
    }

    private static Val window(NodeContext n, double... weights) {
        return Filterbanks.cosineWindow(
                n.g(), n.type("output_datatype", FLOAT32), size(n, 0), n.flag("periodic", true), weights);
    }

    private static Val mel(NodeContext n) {
        GraphBuilder g = n.g();
        return Filterbanks.mel(
                g,
                n.type("output_datatype", FLOAT32),
                size(n, 0),
                size(n, 1),
                Operands.only(g, "the sample rate", n.input(2)),
                Operands.only(g, "the lower edge", n.input(3)),
                Operands.only(g, "the upper edge", n.input(4)));
    }
}
