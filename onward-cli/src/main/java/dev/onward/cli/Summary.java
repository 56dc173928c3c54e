package dev.onward.cli;

import dev.onward.ElementType;
import dev.onward.Tensor;
import java.lang.foreign.MemorySegment;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A few lines that show a tensor to a person: all of a small one, and the start and statistics of a large one. */
final class Summary {
    private static final int WHOLE_ROWS = 16;
    private static final int WHOLE_COLUMNS = 16;
    private static final int FIRST = 8;
    private static final int LARGEST = 5;

    private Summary() {}

    static String of(Tensor tensor) {
        StringBuilder text = new StringBuilder(tensor.toString());
        int count = tensor.count();
        if (count == 0) {
            return text.toString();
        }
        int columns = tensor.rank() == 0 ? 1 : (int) tensor.size(tensor.rank() - 1);
        if (columns <= WHOLE_COLUMNS && count / columns <= WHOLE_ROWS) {
            int width = IntStream.range(0, count)
                    .map(i -> element(tensor, i).length())
                    .reduce(0, Math::max);
            for (int i = 0; i < count; i++) {
                String element = element(tensor, i);
                text.append(i % columns == 0 ? "\n  " : " ")
                        .append(" ".repeat(width - element.length()))
                        .append(element);
            }
            return text.toString();
        }
        text.append("\n  starts with ")
                .append(IntStream.range(0, FIRST)
                        .mapToObj(i -> element(tensor, i))
                        .collect(Collectors.joining(" ")));
        if (tensor.type() != ElementType.STRING) {
            double[] values = tensor.toDoubleArray();
            text.append("\n  ").append(statistics(values));
            if (Arrays.stream(tensor.shape()).anyMatch(size -> size == count)) {
                text.append("\n  largest: ").append(largest(values));
            }
        }
        return text.toString();
    }

    private static String statistics(double[] values) {
        DoubleSummaryStatistics numbers =
                Arrays.stream(values).filter(value -> !Double.isNaN(value)).summaryStatistics();
        if (numbers.getCount() == 0) {
            return "all NaN";
        }
        return "min " + number(numbers.getMin()) + ", mean " + number(numbers.getAverage()) + ", max "
                + number(numbers.getMax())
                + (numbers.getCount() < values.length ? ", " + (values.length - numbers.getCount()) + " NaN" : "");
    }

    private static String largest(double[] values) {
        return IntStream.range(0, values.length)
                .boxed()
                .sorted(Comparator.comparingDouble(i -> -values[i]))
                .limit(LARGEST)
                .map(i -> "[" + i + "] " + number(values[i]))
                .collect(Collectors.joining(", "));
    }

    /** The element at a row-major position. */
    static String element(Tensor tensor, int position) {
        ElementType type = tensor.type();
        if (type == ElementType.STRING) {
            return '"' + tensor.strings().get(position) + '"';
        }
        MemorySegment bytes = tensor.data().asSlice((long) position * type.bytes(), type.bytes());
        Tensor one = Tensor.wrap(type, bytes);
        if (type.isFloat()) {
            return number(one.toDoubleArray()[0]);
        }
        long value = one.toLongArray()[0];
        return type == ElementType.BOOL
                ? Boolean.toString(value != 0)
                : type.isUnsigned() ? Long.toUnsignedString(value) : Long.toString(value);
    }

    /** Six significant digits at most. */
    static String number(double value) {
        if (!Double.isFinite(value)) {
            return Double.toString(value);
        }
        BigDecimal rounded = new BigDecimal(value).round(new MathContext(6)).stripTrailingZeros();
        return Math.abs(value) >= 1e6 || Math.abs(value) < 1e-6 ? rounded.toString() : rounded.toPlainString();
    }
}
