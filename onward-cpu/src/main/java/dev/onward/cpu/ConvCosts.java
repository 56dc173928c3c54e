package dev.onward.cpu;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.HostValues;
import dev.onward.ir.Pattern;
import dev.onward.ir.Window;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Chooses between a direct convolution and the {@link Winograd} forms, by the cycles that one core is expected to take.
 * The choice depends only on what the model fixes, so the same input always meets the same arithmetic.
 */
final class ConvCosts {
    /** The side that is assumed for an input image whose size the model leaves free. */
    private static final int TYPICAL_SIDE = 256;

    private static final int FEWEST_CHANNELS = 16;

    private static final double FMAS_PER_CYCLE = 2;

    /** Transformed weights are larger, and each call reads them from memory. */
    private static final double WEIGHTS_PER_CYCLE = 1.2;

    /** For each vector of a point: both passes of a transform, and the trip through the cache to or from the product. */
    private static final double CYCLES_PER_POINT = 8;

    /** What remains of the time of a product that skips half its terms. */
    private static final double SPARSE_SHARE = 0.8;

    /** With fewer, the time goes into reading the weights, which a dense product does better. */
    private static final int FEWEST_SPARSE_ROWS = 36;

    private ConvCosts() {}

    /** Whether a direct convolution of a rectified input should be a {@link SparseGemm}. */
    static boolean skipsZeros(Pattern.Conv conv, List<Dim> output, Target target) {
        return conv.weights().isConstant()
                && conv.groups() == 1
                && SparseGemm.suits(
                        target, conv.weights().dim(1), conv.weights().dim(0))
                && positions(output) >= FEWEST_SPARSE_ROWS;
    }

    /** The best form, or null for the direct one, which may be sparse. */
    static @Nullable Winograd choose(Pattern.Conv conv, List<Dim> output, boolean sparse, Target target) {
        Window window = conv.window();
        if (conv.exact()
                || window.rank() != 2
                || !window.axes().stream()
                        .allMatch(axis -> axis.size() == Winograd.TAPS
                                && axis.dilation() == 1
                                && axis.stride() == window.axis(0).stride())) {
            return null;
        }
        double inputs = conv.weights().dim(1).value();
        double outputs = conv.weights().dim(0).value() / (double) conv.groups();
        if (Math.min(inputs, outputs) < FEWEST_CHANNELS
                || Math.max(inputs, outputs) * conv.groups() > Depth.MOST_TERMS
                || (conv.groups() > 1 && outputs % target.lanes() != 0)) {
            return null;
        }
        Winograd best = null;
        double least = product(
                Winograd.TAPS * Winograd.TAPS,
                tiles(output, 1) * (sparse ? SPARSE_SHARE : 1),
                inputs * outputs,
                target);
        for (Winograd form : Winograd.ALL) {
            double points = form.points() * form.points();
            double tiles = tiles(output, form.outputs());
            double matrices = form.filters() * form.filters();
            double cycles = product(matrices, tiles * points / matrices, inputs * outputs, target)
                    + tiles
                            * (points * inputs + form.sums() * form.sums() * outputs)
                            / target.lanes()
                            * CYCLES_PER_POINT;
            if (form.stride() == window.axis(0).stride() && cycles < least) {
                best = form;
                least = cycles;
            }
        }
        return best;
    }

    private static double product(double points, double tiles, double weights, Target target) {
        return points * weights * (tiles / target.lanes() / FMAS_PER_CYCLE + 1 / WEIGHTS_PER_CYCLE);
    }

    private static double positions(List<Dim> output) {
        return output.stream()
                .skip(2)
                .mapToDouble(size -> size(size, TYPICAL_SIDE))
                .reduce(size(output.get(0), 1), (a, b) -> a * b);
    }

    private static double tiles(List<Dim> output, int side) {
        return size(output.get(0), 1)
                * Math.ceil(size(output.get(2), TYPICAL_SIDE) / side)
                * Math.ceil(size(output.get(3), TYPICAL_SIDE) / side);
    }

    /** Follows the strides from the input, so that a deep layer is known to be small. */
    private static double size(Dim size, int typical) {
        HostValues guess = new HostValues();
        size.symbols().forEach(symbol -> guess.set(symbol, typical));
        try {
            return Math.max(1, guess.evaluate(size));
        } catch (OnwardException _) {
            // The model does not allow the guessed input.
            return typical;
        }
    }
}
