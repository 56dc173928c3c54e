package dev.onward.tests;

import static dev.onward.ElementType.BOOL;
import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.FLOAT64;
import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.STRING;
import static dev.onward.ir.Scalar.F32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.onward.Device;
import dev.onward.Model;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Fourier;
import dev.onward.ops.Randoms;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Recurrences;
import dev.onward.ops.RecurrentCells;
import dev.onward.ops.Scores;
import dev.onward.ops.Shapes;
import dev.onward.ops.Texts;
import dev.onward.ops.Trees;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The maths that no other engine's recorded outputs can check, held to its definition. */
@ParameterizedClass
@MethodSource(Devices.ALL)
class ExtendedMathsTest {
    private static final int DRAWS = 20_000;

    private final Device device;

    ExtendedMathsTest(Device device) {
        this.device = device;
    }

    private double[] run(Graphs.Definition graph, Tensor... inputs) {
        return Graphs.run(Devices.on(device), graph, inputs).toDoubleArray();
    }

    private static double share(double[] values, Predicate<Double> test) {
        return (double) Arrays.stream(values).boxed().filter(test).count() / values.length;
    }

    @Test
    void drawsFollowTheirDistributionsAndRepeat() {
        Tensor chances = Tensor.of(
                Stream.generate(() -> 0.2).limit(DRAWS).mapToDouble(x -> x).toArray(), DRAWS);
        Graphs.Definition uniform =
                (g, x) -> Randoms.uniform(g, FLOAT32, x.get(0).shape(), 1, 2, 6);
        double[] even = run(uniform, chances);
        assertThat(share(even, x -> x >= 2 && x < 6)).isEqualTo(1);
        assertThat(share(even, x -> x < 3)).isCloseTo(0.25, within(0.01));
        assertThat(even).isEqualTo(Graphs.reference(uniform, chances).toDoubleArray());
        assertThat(even)
                .isNotEqualTo(run((g, x) -> Randoms.uniform(g, FLOAT32, x.get(0).shape(), 2, 2, 6), chances));

        double[] normal = run((g, x) -> Randoms.normal(g, FLOAT64, x.get(0).shape(), 1, 5, 2), chances);
        assertThat(share(normal, x -> x < 5)).isCloseTo(0.5, within(0.01));
        assertThat(share(normal, x -> Math.abs(x - 5) < 2)).isCloseTo(0.6827, within(0.01));

        assertThat(share(run((g, x) -> Randoms.bernoulli(g, BOOL, x.get(0), 1), chances), x -> x == 1))
                .isCloseTo(0.2, within(0.01));
        double[] thinned = run(
                (g, x) -> Randoms.dropout(g, x.get(0), Expr.of(F32, 0.75), 1).getFirst(), chances);
        assertThat(share(thinned, x -> x == 0.8)).isCloseTo(0.25, within(0.01));
    }

    @Test
    void classesAreDrawnByTheirLogits() {
        Tensor logits = Tensor.of(
                new float[] {100, Float.NEGATIVE_INFINITY, 100 + (float) Math.log(3), Float.NEGATIVE_INFINITY}, 1, 4);
        double[] classes = run((g, x) -> Randoms.multinomial(g, INT32, x.get(0), Dim.of(DRAWS), 1), logits);
        assertThat(share(classes, x -> x == 0 || x == 2)).isEqualTo(1);
        assertThat(share(classes, x -> x == 0)).isCloseTo(0.25, within(0.01));
    }

    @Test
    void probitGivesTheNormalQuantiles() {
        double[] found = run(
                (g, x) -> Elementwise.unary(g, x.get(0), Scores::probit),
                Tensor.of(new double[] {0.5, 0.975, 1e-4, 1}, 4));
        assertThat(Arrays.copyOf(found, 3))
                .containsExactly(new double[] {0, 1.959963984540054, -3.7190164854557084}, within(1e-9));
        assertThat(found[3]).isEqualTo(Double.POSITIVE_INFINITY);
    }

    @Test
    void oneModelTransformsEveryLength() {
        Graphs.Definition forward =
                (g, x) -> Fourier.forward(g, x.get(0), 0, x.get(0).dim(0), false);
        try (Model model =
                Graphs.compile(Devices.on(device).withFixedSizes(false), forward, Tensor.of(new double[2], 1, 2))) {
            for (int length : new int[] {1, 2, 3, 34, 45, 77, 101, 128, 400, 1024}) {
                Tensor signal = Graphs.random(length, length, 2).convert(FLOAT64);
                double[] x = signal.toDoubleArray();
                double[] sums = new double[x.length];
                for (int k = 0; k < length; k++) {
                    for (int j = 0; j < length; j++) {
                        double angle = -2 * Math.PI * (j * k % length) / length;
                        sums[2 * k] += x[2 * j] * Math.cos(angle) - x[2 * j + 1] * Math.sin(angle);
                        sums[2 * k + 1] += x[2 * j] * Math.sin(angle) + x[2 * j + 1] * Math.cos(angle);
                    }
                }
                Graphs.assertClose(model.run(signal).tensor(0), Tensor.of(sums, length, 2), 1e-12);
            }
        }
    }

    @Test
    void aRecurrenceOverNoStepsKeepsItsState() {
        Graphs.Definition layer = (g, x) -> {
            var cell = RecurrentCells.simple(g.constant(Graphs.random(1, 2, 2)), null, Expr::tanh);
            var result = Recurrences.run(g, cell, x.get(0), List.of(x.get(1)), null, true);
            return Shapes.concat(g, List.of(result.outputs(), Rearrangements.stack(g, result.states(), 0)), 0);
        };
        Tensor state = Graphs.random(2, 3, 2);
        assertThat(run(layer, Graphs.random(3, 0, 3, 2), state)).isEqualTo(state.toDoubleArray());
    }

    @Test
    void numbersSurviveATripThroughText() {
        Tensor numbers = Tensor.of(new float[] {0.1f, -1e-7f, 3e10f, 7, Float.NaN, Float.NEGATIVE_INFINITY}, 6);
        Tensor texts = Graphs.run(Devices.on(device), (g, x) -> Texts.cast(g, x.get(0), STRING), numbers);
        assertThat(texts.strings()).containsExactly("0.1", "-0.0000001", "30000000000", "7", "NaN", "-INF");
        Graphs.Definition parse = (g, x) -> Texts.cast(g, x.get(0), FLOAT32);
        assertThat(run(parse, texts)).isEqualTo(numbers.toDoubleArray());
        assertThatThrownBy(() -> run(parse, Tensor.of(List.of("1f"))))
                .hasMessage("the model: expected a number, but found \"1f\"");
    }

    @Test
    void aTreeWithACycleIsRefused() {
        var loop = new Trees.Branch(0, Trees.Test.LESS, List.of(0.0), false, 0, ~0);
        assertThatThrownBy(() -> new Trees(List.of(loop), new int[] {0}, 1))
                .isInstanceOf(OnwardException.class)
                .hasMessageContaining("cycle");
    }
}
