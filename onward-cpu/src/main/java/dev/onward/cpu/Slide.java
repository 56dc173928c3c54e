package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.ir.Window;
import dev.onward.kernel.View;

/**
 * One axis of a window with its sizes fixed.
 *
 * @param step the bytes between neighbours of the input
 */
record Slide(int taps, int stride, int dilation, long before, int inputs, int outputs, long step) {
    private static final Slide NONE = new Slide(1, 1, 1, 0, 1, 1, 0);

    /** An axis counted from the last, which is -1. Past the window's rank it has one position and one tap. */
    static Slide of(Window window, int axis, Strided input, View output, Binding binding) {
        if (-axis > window.rank()) {
            return NONE;
        }
        Window.Axis own = window.axis(window.rank() + axis);
        return new Slide(
                own.size(),
                own.stride(),
                own.dilation(),
                binding.size(own.before()),
                input.size(axis),
                binding.count(output.shape().get(output.rank() + axis)),
                input.stride(axis));
    }

    /** The input position that a tap of an output reads, which may lie in the padding. */
    long source(int output, int tap) {
        return (long) output * stride + (long) tap * dilation - before;
    }

    boolean isInside(long source) {
        return source >= 0 && source < inputs;
    }

    /** The number of inputs from the first tap to the last. */
    int span() {
        return (taps - 1) * dilation + 1;
    }

    boolean isAlwaysInside(int tap) {
        return isInside(source(0, tap)) && isInside(source(outputs - 1, tap));
    }

    /** The first output whose tap reads at or after an input position, or the number of outputs. */
    int outputAt(long source, int tap) {
        return Math.clamp(Math.ceilDiv(source - source(0, tap), stride), 0, outputs);
    }

    /** The first tap of an output that reads at or after an input position, or the number of taps. */
    int tapAt(long source, int output) {
        return Math.clamp(Math.ceilDiv(source - source(output, 0), dilation), 0, taps);
    }

    /** Whether each output reads the input at its own position, and nothing else. */
    boolean isIdentity() {
        return taps == 1 && before == 0 && inputs == outputs && (stride == 1 || outputs == 1);
    }
}
