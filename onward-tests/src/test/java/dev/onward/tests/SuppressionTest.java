package dev.onward.tests;

import static dev.onward.tests.Graphs.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Suppression;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class SuppressionTest {
    /** Scores are coarse, so that many tie, and labels differ only above their 32nd bit. */
    @ParameterizedTest
    @MethodSource(Devices.ALL)
    void aListForEachLabelKeepsWhatOneListOfAllDoes(Device device) {
        Expr overlap = Expr.of(Scalar.F32, 0.2);
        for (int[] sizes : new int[][] {{0, 1}, {1, 1}, {90, 1}, {300, 4}, {200, 150}}) {
            int count = sizes[0];
            SplittableRandom random = new SplittableRandom(count);
            Tensor boxes = random(count, count, 4);
            Tensor scores =
                    Tensor.of(random.longs(count, 0, 40).toArray(), count).convert(ElementType.FLOAT32);
            long[] labels = random.longs(count, 0, sizes[1]).toArray();
            Tensor all = Graphs.reference(
                    (g, x) -> {
                        List<Val> batch = x.stream()
                                .map(each -> Reshapes.unsqueeze(g, each, List.of(0)))
                                .toList();
                        Suppression.Limits limits = new Suppression.Limits(Dim.of(count), overlap, null);
                        return Suppression.labelled(g, batch.get(0), batch.get(1), batch.get(2), limits);
                    },
                    boxes,
                    scores,
                    Tensor.of(labels, count));
            Tensor found = Graphs.run(
                    Devices.on(device).withFixedSizes(count == 90),
                    (g, x) -> Suppression.byLabel(g, x.get(0), x.get(1), x.get(2), overlap),
                    boxes,
                    scores,
                    Tensor.of(Arrays.stream(labels).map(label -> label << 40).toArray(), count));
            assertThat(found.toDoubleArray())
                    .containsExactly(Arrays.stream(all.toDoubleArray())
                            .filter(box -> box >= 0)
                            .toArray());
        }
    }
}
