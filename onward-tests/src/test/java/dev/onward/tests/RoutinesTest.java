package dev.onward.tests;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.I64;
import static dev.onward.tests.Graphs.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.Model;
import dev.onward.Outputs;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Sizes;
import dev.onward.ir.Val;
import dev.onward.ops.Compactions;
import dev.onward.ops.Prefixes;
import dev.onward.ops.Scatters;
import dev.onward.ops.Shapes;
import dev.onward.ops.Sorts;
import dev.onward.ops.Suppression;
import dev.onward.ops.Uniques;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds sorts, prefixes, scatters, compaction and suppression to plain Java, around every size at which they split. */
@ParameterizedClass
@MethodSource(Devices.ALL)
class RoutinesTest {
    private static final int[] AWKWARD = {0, 1, 2, 15, 16, 17, 33, 255, 256, 257, 513, 4097};

    private final Device device;

    RoutinesTest(Device device) {
        this.device = device;
    }

    /** Runs one model with free sizes at the awkward sizes and some large ones, and a fixed one at the last size. */
    private void check(
            BiFunction<GraphBuilder, List<Val>, List<Val>> graph,
            IntFunction<List<Tensor>> inputs,
            UnaryOperator<List<Tensor>> expected,
            int... large) {
        boolean slow = device.equals(Device.interpreter());
        int[] sizes = IntStream.concat(IntStream.of(AWKWARD), IntStream.of(large))
                .filter(size -> !slow || size < 1000)
                .toArray();
        Tensor[] example = inputs.apply(sizes[sizes.length - 1]).toArray(Tensor[]::new);
        List<Tensor> wanted = expected.apply(List.of(example));
        try (Model free = Graphs.compile(Devices.on(device).withFixedSizes(false), wanted.size(), graph, example);
                Model fixed = Graphs.compile(Devices.on(device), wanted.size(), graph, example)) {
            for (int size : sizes) {
                List<Tensor> given = inputs.apply(size);
                assertThat(run(free, given, wanted.size())).as("size %d", size).isEqualTo(expected.apply(given));
            }
            assertThat(run(fixed, List.of(example), wanted.size())).isEqualTo(wanted);
        }
    }

    private static List<Tensor> run(Model model, List<Tensor> inputs, int count) {
        Outputs outputs = model.run(inputs.toArray(Value[]::new));
        return IntStream.range(0, count).mapToObj(outputs::tensor).toList();
    }

    private static Tensor integers(long from, long to, long... shape) {
        return Tensor.of(
                new SplittableRandom(to)
                        .longs(Sizes.count(shape), from, Math.max(to, from + 1))
                        .toArray(),
                shape);
    }

    private static Tensor vector(LongStream values) {
        long[] all = values.toArray();
        return Tensor.of(all, all.length);
    }

    /** Few distinct floats, so that ties are common, with NaNs and infinities among them. */
    private static Tensor tied(long... shape) {
        double[] values = integers(-3, 500, shape).toDoubleArray();
        Arrays.setAll(values, i -> values[i] < 0 ? (values[i] + 2) / 0 : values[i]);
        return Tensor.of(values, shape).convert(FLOAT32);
    }

    private static IntStream order(double[] values, int from, int to, boolean descending) {
        Comparator<Integer> order = Comparator.comparingDouble(i -> values[i]);
        return IntStream.range(from, to)
                .boxed()
                .sorted(descending ? order.reversed() : order)
                .mapToInt(i -> i - from);
    }

    @Test
    void aSortIsStableInEveryRowAndPutsNaNLast() {
        check(
                (g, x) -> List.of(
                        Sorts.top(g, x.get(0), 1, x.get(0).dim(1), false).positions()),
                size -> List.of(tied(3, size)),
                x -> {
                    int size = (int) x.get(0).size(1);
                    double[] values = x.get(0).toDoubleArray();
                    return List.of(vector(IntStream.range(0, 3)
                                    .flatMap(row -> order(values, row * size, (row + 1) * size, false))
                                    .asLongStream())
                            .reshape(3, size));
                },
                4096,
                8193,
                12_289,
                70_001);
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT16", "FLOAT32", "FLOAT64", "INT32", "INT64"})
    void negativeKeysComeFirstAndBothZerosAreEqual(ElementType type) {
        Tensor keys = Tensor.of(new double[] {0, -1, -0.0, 2, -3, 0, -1}, 7).convert(type);
        BiFunction<GraphBuilder, List<Val>, List<Val>> both = (g, x) -> List.of(
                Sorts.top(g, x.get(0), 0, Dim.of(7), false).positions(),
                Sorts.top(g, x.get(0), 0, Dim.of(7), true).positions());
        try (Model model = Graphs.compile(Devices.on(device), 2, both, keys)) {
            assertThat(run(model, List.of(keys), 2))
                    .containsExactly(
                            vector(LongStream.of(4, 1, 6, 0, 2, 5, 3)), vector(LongStream.of(3, 0, 2, 5, 1, 6, 4)));
        }
    }

    @Test
    void theTopFewAreTheStartOfTheWholeSort() {
        check(
                (g, x) -> List.of(Sorts.top(g, x.get(0), 0, Dim.of(g.readScalar(x.get(1))), true)
                        .positions()),
                size -> List.of(tied(size), Tensor.of(new long[] {Math.min(size > 500 ? size / 9 : size / 3, 1000)})),
                x -> List.of(vector(order(x.get(0).toDoubleArray(), 0, x.get(0).count(), true)
                        .limit(x.get(1).toLongArray()[0])
                        .asLongStream())),
                200_000);
    }

    @Test
    void aPrefixSumCarriesAcrossChunks() {
        check(
                (g, x) -> List.of(
                        Prefixes.cumulative(g, x.get(0), 0, Prefixes.Monoid.sum(I64), false, false),
                        Prefixes.cumulative(g, x.get(0), 0, Prefixes.Monoid.sum(I64), true, true)),
                size -> List.of(integers(-(1L << 40), 1L << 40, size, 2)),
                x -> {
                    long[] values = x.get(0).toLongArray();
                    long[] upTo = values.clone();
                    long[] after = new long[values.length];
                    for (int i = 2; i < values.length; i++) {
                        upTo[i] += upTo[i - 2];
                        int back = values.length - 1 - i;
                        after[back] = after[back + 2] + values[back + 2];
                    }
                    return List.of(
                            Tensor.of(upTo, x.get(0).shape()),
                            Tensor.of(after, x.get(0).shape()));
                },
                65_536,
                65_537,
                65_793,
                300_001);
    }

    @Test
    void nonZeroListsIndicesInOrder() {
        check(
                (g, x) -> List.of(Compactions.nonZero(g, x.get(0))),
                size -> List.of(integers(0, size == 17 ? 1 : 3, size, 5)),
                x -> {
                    long[] values = x.get(0).toLongArray();
                    Supplier<LongStream> found = () -> IntStream.range(0, values.length)
                            .filter(i -> values[i] != 0)
                            .asLongStream();
                    return List.of(vector(LongStream.concat(
                                    found.get().map(i -> i / 5), found.get().map(i -> i % 5)))
                            .reshape(2, found.get().count()));
                },
                200_001);
    }

    @Test
    void uniqueValuesKeepTheOrderInWhichTheyFirstOccur() {
        check(
                (g, x) -> {
                    Uniques found = Uniques.of(g, x.get(0), 0, false);
                    return List.of(found.first(), found.inverse(), found.counts());
                },
                size -> List.of(integers(0, size / 2, size)),
                x -> {
                    long[] values = x.get(0).toLongArray();
                    Map<Long, List<Integer>> places = IntStream.range(0, values.length)
                            .boxed()
                            .collect(Collectors.groupingBy(i -> values[i], LinkedHashMap::new, Collectors.toList()));
                    Map<Long, Integer> numbers = new HashMap<>();
                    places.keySet().forEach(value -> numbers.put(value, numbers.size()));
                    return List.of(
                            vector(places.values().stream().mapToLong(List::getFirst)),
                            vector(LongStream.of(values).map(value -> Objects.requireNonNull(numbers.get(value)))),
                            vector(places.values().stream().mapToLong(List::size)));
                },
                50_001);
    }

    /** Applies updates in order. Each targets the row that {@code rows} gives, which may count from the end. */
    private static Tensor scattered(List<Tensor> x, IntUnaryOperator rows, boolean add) {
        float[] result = x.get(0).toFloatArray();
        float[] updates = x.get(2).toFloatArray();
        int width = (int) x.get(0).size(1);
        for (int i = 0; i < updates.length; i++) {
            int at = Math.floorMod(rows.applyAsInt(i), (int) x.get(0).size(0)) * width + i % width;
            result[at] = add ? result[at] + updates[i] : updates[i];
        }
        return Tensor.of(result, x.get(0).shape());
    }

    @Test
    void scatteredRowsApplyInOrder() {
        check(
                (g, x) -> List.of(
                        Scatters.slices(g, x.get(0), oneDeep(g, x.get(1)), x.get(2), null),
                        Scatters.slices(g, x.get(0), oneDeep(g, x.get(1)), x.get(2), Expr::add)),
                size -> List.of(random(1, size / 3 + 1, 4), integers(-size / 3, size / 3, size, 1), random(2, size, 4)),
                x -> {
                    int[] rows = x.get(1).toIntArray();
                    return List.of(scattered(x, i -> rows[i / 4], false), scattered(x, i -> rows[i / 4], true));
                },
                100_000);
    }

    @Test
    void scatteredElementsApplyInOrderInFewLanesOrMany() {
        IntFunction<Integer> lanes = size -> size == 257 ? 40 : 3;
        check(
                (g, x) -> List.of(
                        Scatters.elements(g, x.get(0), x.get(1), x.get(2), 0, null),
                        Scatters.elements(g, x.get(0), x.get(1), x.get(2), 0, Expr::add)),
                size -> List.of(
                        random(1, 50, lanes.apply(size)),
                        integers(-50, 50, size, lanes.apply(size)),
                        random(2, size, lanes.apply(size))),
                x -> {
                    int[] rows = x.get(1).toIntArray();
                    return List.of(scattered(x, i -> rows[i], false), scattered(x, i -> rows[i], true));
                },
                30_001);
    }

    @Test
    void aScatterOutOfRangeFailsAndLeavesTheModelUsable() {
        Graphs.Definition scatter = (g, x) -> Scatters.elements(g, x.get(0), x.get(1), x.get(2), 0, null);
        Tensor one = Tensor.of(new float[] {1}, 1);
        try (Model model =
                Graphs.compile(Devices.on(device).withFixedSizes(false), scatter, one, integers(0, 1, 1), one)) {
            for (long index : new long[] {1, -2, 1L << 32}) {
                assertThatThrownBy(() -> model.run(one, vector(LongStream.of(index)), one))
                        .hasMessageContaining("out of range");
            }
            assertThatThrownBy(() -> model.run(random(1, 0), integers(0, 1, 1), one))
                    .hasMessageContaining("out of range");
            assertThat(model.run(random(1, 1), integers(0, 1, 1), one).tensor(0))
                    .isEqualTo(one);
        }
    }

    /** With few to keep and a low overlap, the sweep goes on past the table that a GPU makes for it. */
    @ParameterizedTest
    @CsvSource({"700, 0.3", "40, 0.3", "16, 0.02"})
    void suppressionMatchesTheGreedyDefinition(int most, float overlap) {
        check(
                (g, x) -> List.of(Suppression.select(
                        g,
                        x.get(0),
                        x.get(1),
                        false,
                        new Suppression.Limits(Dim.of(most), Expr.of(F32, overlap), Expr.of(F32, 20)))),
                size -> List.of(
                        integers(0, 200, 1, size, 4).convert(FLOAT32),
                        integers(0, 100, 1, 2, size).convert(FLOAT32)),
                x -> {
                    int size = (int) x.get(0).size(1);
                    float[] boxes = x.get(0).toFloatArray();
                    double[] scores = x.get(1).toDoubleArray();
                    LongStream.Builder rows = LongStream.builder();
                    for (int kind = 0; kind < 2; kind++) {
                        List<Integer> kept = new ArrayList<>();
                        for (int box : order(scores, kind * size, (kind + 1) * size, true)
                                .toArray()) {
                            if (scores[kind * size + box] > 20
                                    && kept.size() < most
                                    && kept.stream().noneMatch(other -> overlap(boxes, box, other) > overlap)) {
                                kept.add(box);
                                rows.add(0).add(kind).add(box);
                            }
                        }
                    }
                    Tensor all = vector(rows.build());
                    return List.of(all.reshape(all.count() / 3, 3));
                },
                5000);
    }

    private static Val oneDeep(GraphBuilder g, Val rows) {
        return Shapes.reshape(g, rows, List.of(rows.dim(0), Dim.ONE));
    }

    private static float overlap(float[] boxes, int a, int b) {
        float shared = 1;
        float areaA = 1;
        float areaB = 1;
        for (int axis = 0; axis < 2; axis++) {
            float[] first = {boxes[4 * a + axis], boxes[4 * a + axis + 2]};
            float[] second = {boxes[4 * b + axis], boxes[4 * b + axis + 2]};
            Arrays.sort(first);
            Arrays.sort(second);
            shared *= Math.max(0, Math.min(first[1], second[1]) - Math.max(first[0], second[0]));
            areaA *= first[1] - first[0];
            areaB *= second[1] - second[0];
        }
        return shared / (areaA + areaB - shared);
    }
}
