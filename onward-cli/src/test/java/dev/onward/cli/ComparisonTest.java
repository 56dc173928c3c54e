package dev.onward.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onward.Tensor;
import dev.onward.Value;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ComparisonTest {
    private static final Tolerance LOOSE = new Tolerance.RelativeL2(0.1);
    private static final Tensor ONE = Tensor.of(new float[] {1});

    private static boolean agree(Tolerance tolerance, Value expected, Value found) {
        return catchThrowable(() -> new Comparison(tolerance).check("y", expected, found)) == null;
    }

    @ParameterizedTest
    @CsvSource({
        "1000, 1000.9, true, true",
        "1000, 1001.1, false, true",
        "1000, 1200, false, false",
        "0, 0.9e-7, true, true",
        "0, 1.1e-7, false, true",
        "0, -0.0, true, true",
        "NaN, NaN, true, true",
        "NaN, 1, false, false",
        "1, NaN, false, false",
        "Infinity, Infinity, true, true",
        "Infinity, -Infinity, false, false",
        "Infinity, 1e300, false, false",
        "1, Infinity, false, false"
    })
    void floatsAreJudgedAsNumPyDoesOrAsAWhole(double expected, double found, boolean elementwise, boolean whole) {
        Tensor want = Tensor.of(new double[] {1, expected}, 2);
        Tensor have = Tensor.of(new double[] {1, found}, 2);
        assertThat(agree(Tolerance.SUITE, want, have)).isEqualTo(elementwise);
        assertThat(agree(LOOSE, want, have)).isEqualTo(whole);
    }

    @Test
    void aNetworksIntegersAreExact() {
        assertThat(agree(LOOSE, Tensor.of(new long[] {1L << 60}), Tensor.of(new long[] {(1L << 60) + 1})))
                .isFalse();
    }

    @Test
    void valuesOfAnotherTypeShapeOrStructureDiffer() {
        List<Value> values = List.of(
                ONE,
                ONE.reshape(1),
                Tensor.of(new double[] {1}),
                Tensor.of(List.of("a")),
                Tensor.of(List.of("b")),
                new Value.None(),
                new Value.Sequence(List.of()),
                new Value.Sequence(List.of(ONE)),
                new Value.Sequence(List.of(ONE, ONE)),
                new Value.Dictionary(Map.of("a", ONE)),
                new Value.Dictionary(Map.of("b", ONE)));
        for (Value expected : values) {
            assertThat(values)
                    .filteredOn(found -> agree(Tolerance.SUITE, expected, found))
                    .containsExactly(expected);
        }
    }

    @Test
    void aDifferenceIsPlaced() {
        Value expected = new Value.Sequence(List.of(ONE, Tensor.of(new int[] {1, 2, 3, 4}, 2, 2)));
        Value found = new Value.Sequence(List.of(ONE, Tensor.of(new int[] {1, 2, 0, 0}, 2, 2)));
        assertThatThrownBy(() -> new Comparison(Tolerance.SUITE).check("y", expected, found))
                .hasMessage("y, item 1 at [1, 0]: expected 3, but found 0 (2 of 4 differ)");
    }
}
