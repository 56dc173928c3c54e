package dev.onward.cli;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.Value;
import java.util.Arrays;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Compares outputs with expected ones. Structure, types, shapes, strings, NaNs and infinities must be the same. */
final class Comparison {
    private final Tolerance tolerance;
    private double largestError;

    Comparison(Tolerance tolerance) {
        this.tolerance = tolerance;
    }

    /** The largest relative L2 error of the tensors so far. */
    double largestError() {
        return largestError;
    }

    /** Throws an exception that describes the first difference. */
    void check(String what, Value expected, Value found) {
        if (!outline(expected).equals(outline(found))) {
            throw new OnwardException(what + ": expected " + outline(expected) + ", but found " + outline(found));
        }
        switch (expected) {
            case Tensor tensor -> checkElements(what, tensor, (Tensor) found);
            case Value.Sequence(var items) -> {
                for (int i = 0; i < items.size(); i++) {
                    check(
                            what + ", item " + i,
                            items.get(i),
                            ((Value.Sequence) found).items().get(i));
                }
            }
            case Value.Dictionary(var entries) ->
                ((Value.Dictionary) found)
                        .entries()
                        .forEach((key, item) ->
                                check(what + ", key " + key, entries.getOrDefault(key, new Value.None()), item));
            case Value.None _ -> {}
        }
    }

    private static String outline(Value value) {
        return switch (value) {
            case Tensor tensor -> tensor.toString();
            case Value.Sequence(var items) -> "a sequence of " + items.size();
            case Value.Dictionary(var entries) -> "a dictionary of " + entries.size();
            case Value.None _ -> "none";
        };
    }

    private void checkElements(String what, Tensor expected, Tensor found) {
        if (expected.type() == ElementType.STRING) {
            requireAll(
                    what,
                    expected,
                    found,
                    i -> expected.strings().get(i).equals(found.strings().get(i)));
            return;
        }
        double[] want = expected.toDoubleArray();
        double[] have = found.toDoubleArray();
        double error = relativeL2(want, have);
        switch (tolerance) {
            case Tolerance.Elementwise(var relative, var absolute) ->
                requireAll(
                        what, expected, found, i -> isClose(want[i], have[i], absolute + relative * Math.abs(want[i])));
            case Tolerance.RelativeL2(var limit) -> {
                if (!expected.type().isFloat()) {
                    long[] exact = expected.toLongArray();
                    long[] actual = found.toLongArray();
                    requireAll(what, expected, found, i -> exact[i] == actual[i]);
                }
                requireAll(what, expected, found, i -> isClose(want[i], have[i], Double.MAX_VALUE));
                if (!(error <= limit)) {
                    throw new OnwardException(what + ": expected a relative L2 error of at most "
                            + Summary.number(limit) + ", but found " + Summary.number(error));
                }
            }
        }
        largestError = Math.max(largestError, error);
    }

    private static boolean isClose(double expected, double found, double limit) {
        return Double.isFinite(expected) ? Math.abs(found - expected) <= limit : Double.compare(expected, found) == 0;
    }

    private static double relativeL2(double[] expected, double[] found) {
        double error = 0;
        double length = 0;
        for (int i = 0; i < expected.length; i++) {
            if (Double.isFinite(expected[i])) {
                error += (found[i] - expected[i]) * (found[i] - expected[i]);
                length += expected[i] * expected[i];
            }
        }
        return error == 0 ? 0 : Math.sqrt(error / length);
    }

    private static void requireAll(String what, Tensor expected, Tensor found, IntPredicate agrees) {
        int first = IntStream.range(0, expected.count())
                .filter(agrees.negate())
                .findFirst()
                .orElse(-1);
        if (first < 0) {
            return;
        }
        long[] index = expected.shape();
        long rest = first;
        for (int axis = index.length - 1; axis >= 0; axis--) {
            index[axis] = rest % expected.size(axis);
            rest /= expected.size(axis);
        }
        long differing =
                IntStream.range(first, expected.count()).filter(agrees.negate()).count();
        throw new OnwardException(what + " at " + Arrays.toString(index) + ": expected "
                + Summary.element(expected, first) + ", but found " + Summary.element(found, first) + " (" + differing
                + " of " + expected.count() + " differ)");
    }
}
