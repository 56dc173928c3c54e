package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.Tensor;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.IntStream;

/**
 * How far a tensor is from the one that was expected.
 *
 * @param note what differs besides rounding, or nothing
 */
record Deviation(double relativeL2, String note) {
    static Deviation of(Tensor expected, Tensor found) {
        if (!Arrays.equals(expected.shape(), found.shape())) {
            return beyondRounding("expected the shape " + Arrays.toString(expected.shape()));
        }
        if (expected.type() == ElementType.STRING) {
            return expected.equals(found) ? new Deviation(0, "") : beyondRounding("the strings differ");
        }
        double[] wanted = expected.toDoubleArray();
        double[] actual = found.toDoubleArray();
        double largest = Arrays.stream(wanted)
                .filter(Double::isFinite)
                .map(Math::abs)
                .max()
                .orElse(0);
        double unit = largest > 0 ? largest : 1;
        double error = 0;
        double length = 0;
        int infinities = 0;
        int others = 0;
        for (int i = 0; i < wanted.length; i++) {
            if (Double.isFinite(wanted[i]) && Double.isFinite(actual[i])) {
                error += square(actual[i] / unit - wanted[i] / unit);
                length += square(wanted[i] / unit);
            } else if (Double.isFinite(wanted[i]) && Double.isInfinite(actual[i])) {
                infinities++;
            } else if (Double.compare(wanted[i], actual[i]) != 0) {
                others++;
            }
        }
        if (infinities > 0) {
            return beyondRounding(String.format(
                    Locale.ROOT,
                    "overflow: %d of %d elements are infinite in %s, where the reference reaches %.4g",
                    infinities,
                    wanted.length,
                    found.type(),
                    largest));
        }
        if (others > 0) {
            return beyondRounding(others + " of " + wanted.length + " elements are NaN or infinite on one side only");
        }
        long differing = expected.type().isFloat()
                ? 0
                : IntStream.range(0, wanted.length)
                        .filter(i -> wanted[i] != actual[i])
                        .count();
        String note = differing == 0
                ? ""
                : differing + " of " + wanted.length + " integers differ, as when rounding decides a near tie";
        // Against all zeros, the absolute error is all that there is to go by.
        return new Deviation(Math.sqrt(length > 0 ? error / length : error), note);
    }

    private static double square(double x) {
        return x * x;
    }

    static Deviation beyondRounding(String note) {
        return new Deviation(Double.POSITIVE_INFINITY, note);
    }
}
