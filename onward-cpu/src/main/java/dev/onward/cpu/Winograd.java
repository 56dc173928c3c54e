package dev.onward.cpu;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A way to compute several outputs of a short filter with fewer multiplications: the outputs are {@code output *
 * ((filter * taps) x (input * inputs))}, where x multiplies point by point. In two axes it is applied along each.
 * Where there are more points than {@link #sums}, the products of the last are added to those of the first.
 */
record Winograd(int stride, List<List<Float>> input, List<List<Float>> filter, List<List<Float>> output) {
    static final int TAPS = 3;

    /** The point that reaches every output with a factor of 1, so that a bias can be added there. */
    static final int BIAS_POINT = 1;

    private static final double[] POINTS = {0, 1, -1, 2, -2, 0.5};

    static final List<Winograd> ALL =
            List.of(of(2, TAPS), of(4, TAPS), of(5, TAPS), halving(2), halving(4), halving(5));

    int outputs() {
        return output.size();
    }

    int points() {
        return input.size();
    }

    /** The products that the outputs are made of. */
    int sums() {
        return output.getFirst().size();
    }

    /** The points that have filters of their own, which come first. Any others share that of the last of these. */
    int filters() {
        return Math.min(points(), sums() + 1);
    }

    /** The inputs that a tile reads. */
    int span() {
        return input.getFirst().size();
    }

    MicroKernel forward(Target target) {
        return MicroKernel.of(new Transform(input, true), target);
    }

    MicroKernel back(Target target) {
        return MicroKernel.of(new Transform(output, false), target);
    }

    /** By Toom and Cook's method: evaluate at some points and at infinity, multiply, and interpolate. */
    static Winograd of(int outputs, int taps) {
        int points = outputs + taps - 1;
        double[][] input = new double[points][];
        double[][] filter = new double[points][taps];
        double[][] output = new double[outputs][points];
        for (int point = 0; point < points; point++) {
            boolean finite = point < points - 1;
            // The coefficients of the polynomial whose roots are the other finite points, and its value at this one.
            double[] coefficients = new double[points];
            coefficients[0] = 1;
            double value = 1;
            for (int root = 0; root < points - 1; root++) {
                if (root != point) {
                    for (int power = points - 1; power >= 0; power--) {
                        coefficients[power] =
                                (power > 0 ? coefficients[power - 1] : 0) - POINTS[root] * coefficients[power];
                    }
                    value *= finite ? POINTS[point] - POINTS[root] : 1;
                }
            }
            input[point] = coefficients;
            for (int tap = 0; tap < taps; tap++) {
                filter[point][tap] = finite ? Math.pow(POINTS[point], tap) / value : tap == taps - 1 ? 1 : 0;
            }
            for (int i = 0; i < outputs; i++) {
                output[i][point] = finite ? Math.pow(POINTS[point], i) : i == outputs - 1 ? 1 : 0;
            }
        }
        return new Winograd(1, lists(input), lists(filter), lists(output));
    }

    /**
     * With a stride of 2, the outer taps are a two-tap filter on the even inputs, and the middle one meets the odd. It
     * does so at the same finite points, where its factors go to the inputs.
     */
    private static Winograd halving(int outputs) {
        Winograd even = of(outputs, 2);
        int points = even.points() + outputs;
        double[][] input = new double[points][points];
        double[][] filter = new double[points][TAPS];
        for (int point = 0; point < even.points(); point++) {
            for (int i = 0; i < even.span(); i++) {
                input[point][2 * i] = even.input.get(point).get(i);
            }
            filter[point][0] = even.filter.get(point).getFirst();
            filter[point][2] = even.filter.get(point).getLast();
        }
        for (int point = 0; point < outputs; point++) {
            for (int i = 0; i < outputs; i++) {
                input[even.points() + point][2 * i + 1] = input[point][2 * i] * filter[point][0];
            }
            filter[even.points() + point][1] = 1;
        }
        return new Winograd(2, lists(input), lists(filter), even.output);
    }

    private static List<List<Float>> lists(double[][] matrix) {
        List<List<Float>> rows = new ArrayList<>();
        for (double[] row : matrix) {
            rows.add(Arrays.stream(row).mapToObj(value -> (float) value).toList());
        }
        return List.copyOf(rows);
    }
}
