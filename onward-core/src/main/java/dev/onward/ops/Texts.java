package dev.onward.ops;

import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ElementType.STRING;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.U64;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Elements;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.ScalarMath;
import dev.onward.ir.Sizes;
import dev.onward.ir.Symbol;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import java.lang.foreign.MemorySegment;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Operators on text. They run on the host, whatever the model's device is. */
public final class Texts {
    private static final Pattern DECIMAL = Pattern.compile("[+-]?+(\\d++\\.?+\\d*+|\\.\\d++)([eE][+-]?+\\d++)?+");
    private static final Pattern INTEGER = Pattern.compile("[+-]?+\\d{1,20}+");
    private static final Pattern SPACES = Pattern.compile("\\s+", Pattern.UNICODE_CHARACTER_CLASS);

    private Texts() {}

    /** Runs Java on the tensors of a call. Its result has the given type and shape. */
    public static Val onHost(
            GraphBuilder g,
            List<Val> inputs,
            ElementType type,
            List<Dim> shape,
            Function<List<Tensor>, Tensor> function) {
        return g.host(
                        inputs,
                        List.of(new Type.Array(type, shape)),
                        values -> List.of(function.apply(
                                values.stream().map(Tensor.class::cast).toList())))
                .getFirst();
    }

    private static Val each(GraphBuilder g, Val x, ElementType type, UnaryOperator<Tensor> function) {
        return onHost(g, List.of(x), type, x.shape(), tensors -> function.apply(tensors.getFirst()));
    }

    /** An int32 for each string. */
    public static Val toIntegers(GraphBuilder g, Val x, ToIntFunction<String> function) {
        return each(
                g,
                x,
                INT32,
                texts -> Tensor.of(texts.strings().stream().mapToInt(function).toArray(), texts.shape()));
    }

    /** Integers that are in the order of the strings' code points, and equal where they are. */
    public static Val ranks(GraphBuilder g, Val x) {
        Comparator<String> order = (a, b) ->
                Arrays.compare(a.codePoints().toArray(), b.codePoints().toArray());
        return each(g, x, INT32, texts -> {
            List<String> sorted =
                    texts.strings().stream().distinct().sorted(order).toList();
            return Tensor.of(
                    texts.strings().stream()
                            .mapToInt(text -> Collections.binarySearch(sorted, text, order))
                            .toArray(),
                    texts.shape());
        });
    }

    /** Joins the strings of two tensors that broadcast together. */
    public static Val concat(GraphBuilder g, Val a, Val b) {
        List<Dim> shape = Broadcast.shape(g, a.shape(), b.shape());
        return onHost(
                g,
                List.of(Broadcast.expand(g, a, shape), Broadcast.expand(g, b, shape)),
                STRING,
                shape,
                both -> Tensor.of(
                        IntStream.range(0, both.get(0).count())
                                .mapToObj(i -> both.get(0).strings().get(i)
                                        + both.get(1).strings().get(i))
                                .toList(),
                        both.get(0).shape()));
    }

    /**
     * Splits as Python does: at a delimiter, or with an empty one at runs of white space. Yields the parts along a new
     * last axis, padded with empty strings, and how many each string has.
     *
     * @param most the most splits in a string, or a negative number for any
     */
    public static List<Val> split(GraphBuilder g, Val x, String delimiter, long most) {
        Pattern separator = delimiter.isEmpty() ? SPACES : Pattern.compile(delimiter, Pattern.LITERAL);
        int limit = most < 0 || most >= Sizes.LIMIT ? -1 : (int) most + 1;
        Function<String, List<String>> splitter = delimiter.isEmpty()
                ? text -> Stream.of(separator.split(text.stripLeading(), limit))
                        .filter(part -> !part.isEmpty())
                        .toList()
                : text -> List.of(separator.split(text, limit));
        List<Type.Array> types = List.of(
                new Type.Array(
                        STRING, Tuples.appended(x.shape(), Symbol.size("parts").dim())),
                new Type.Array(INT64, x.shape()));
        return g.host(List.of(x), types, values -> {
            Tensor texts = (Tensor) values.getFirst();
            List<List<String>> parts = texts.strings().stream().map(splitter).toList();
            long[] counts = parts.stream().mapToLong(List::size).toArray();
            long width = LongStream.of(counts).max().orElse(0);
            long[] shape = LongStream.concat(LongStream.of(texts.shape()), LongStream.of(width))
                    .toArray();
            List<String> padded = new ArrayList<>(Sizes.count(shape));
            for (List<String> row : parts) {
                padded.addAll(row);
                padded.addAll(Collections.nCopies((int) width - row.size(), ""));
            }
            return List.of(Tensor.of(padded, shape), Tensor.of(counts, texts.shape()));
        });
    }

    /** A cast from or to strings, on the terms of {@link #convert}. */
    public static Val cast(GraphBuilder g, Val x, ElementType type) {
        return x.element() == type ? x : each(g, x, type, tensor -> convert(tensor, type));
    }

    /**
     * Converts between any two types. It reads decimal numbers, and {@code NaN}, {@code INF} and {@code -INF} in either
     * case. It writes numbers without an exponent, in the fewest digits that read back exactly.
     */
    public static Tensor convert(Tensor x, ElementType type) {
        if ((x.type() == STRING) == (type == STRING)) {
            return x.convert(type);
        }
        if (type == STRING) {
            return Tensor.of(
                    IntStream.range(0, x.count())
                            .mapToObj(i -> text(Scalar.of(x.type()), Elements.read(x.type(), x.data(), i)))
                            .toList(),
                    x.shape());
        }
        MemorySegment data = Elements.allocate(type, x.count());
        for (int i = 0; i < x.count(); i++) {
            Elements.write(type, data, i, number(x.strings().get(i).strip(), Scalar.of(type)));
        }
        return Tensor.wrap(type, data, x.shape());
    }

    private static long number(String text, Scalar type) {
        if (type.isInteger() && INTEGER.matcher(text).matches()) {
            return type.normalise(new BigInteger(text).longValue());
        }
        double value = switch (text.toUpperCase(Locale.ROOT)) {
            case "NAN" -> Double.NaN;
            case "INF", "+INF" -> Double.POSITIVE_INFINITY;
            case "-INF" -> Double.NEGATIVE_INFINITY;
            default -> {
                if (!DECIMAL.matcher(text).matches()) {
                    throw new OnwardException("expected a number, but found \"%.40s\"".formatted(text));
                }
                yield Double.parseDouble(text);
            }
        };
        return ScalarMath.convert(F64, type, F64.encode(value));
    }

    private static String text(Scalar type, long bits) {
        if (!type.isFloat()) {
            return type == U64 ? Long.toUnsignedString(bits) : Long.toString(bits);
        }
        double value = type.decode(bits);
        if (!Double.isFinite(value)) {
            return Double.isNaN(value) ? "NaN" : value > 0 ? "INF" : "-INF";
        }
        String shortest = type == F32 ? Float.toString((float) value) : Double.toString(value);
        return new BigDecimal(shortest).stripTrailingZeros().toPlainString();
    }
}
