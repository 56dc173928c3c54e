package dev.onward.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Pools;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Shapes;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Group and instance norms against their formula, on tensors that a tuned kernel has left channels-last. */
@ParameterizedClass
@MethodSource(Devices.ALL)
class ChannelNormsTest {
    private static final double EPSILON = 1e-5;

    private final Device device;

    ChannelNormsTest(Device device) {
        this.device = device;
    }

    private static Tensor standardised(Tensor x, int groups) {
        double[] values = x.toDoubleArray();
        int length = (int) (values.length / x.size(0) / groups);
        for (int start = 0; start < values.length; start += length) {
            double[] group = Arrays.copyOfRange(values, start, start + length);
            double mean = Arrays.stream(group).sum() / length;
            double variance =
                    Arrays.stream(group).map(v -> (v - mean) * (v - mean)).sum() / length;
            for (int i = 0; i < length; i++) {
                values[start + i] = (group[i] - mean) / Math.sqrt(variance + EPSILON);
            }
        }
        return Tensor.of(values, x.shape()).convert(x.type());
    }

    /** The channels have unlike means, far from 0. */
    @ParameterizedTest
    @CsvSource({"24, 1, 37, 35", "24, 3, 5, 7", "20, 20, 33, 2", "6, 2, 130, 131", "18, 6, 1, 1"})
    void eachGroupGetsMeanZeroAndVarianceOne(int channels, int groups, int height, int width) {
        float[] values = Graphs.random(1, 2, channels, height, width).toFloatArray();
        for (int i = 0; i < values.length; i++) {
            values[i] += 10 + i / (height * width) % 5;
        }
        Tensor input = Tensor.of(values, 2, channels, height, width);
        Graphs.Definition norm = (g, inputs) -> {
            Val fixed = Shapes.reshape(
                    g,
                    inputs.getFirst(),
                    List.of(
                            inputs.getFirst().dim(0),
                            Dim.of(channels),
                            inputs.getFirst().dim(2),
                            inputs.getFirst().dim(3)));
            Val x = Pools.max(g, fixed, Window.of(Window.Axis.of(1, 1, 0), Window.Axis.of(1, 1, 0)));
            Val rows = Reshapes.toRequest(g, x, Dim.list(0, groups, -1), true);
            return Shapes.reshape(g, Normalisations.instances(g, rows, EPSILON), x.shape());
        };
        for (boolean fixed : new boolean[] {true, false}) {
            Graphs.assertClose(
                    Graphs.run(Devices.on(device).withFixedSizes(fixed), norm, input),
                    standardised(input, groups),
                    2e-5);
        }
    }

    @Test
    void slicesThatAreNoGroupsOfChannelsKeepTheirOwnMoments() {
        Tensor input = Graphs.random(2, 2, 6, 4, 5);
        for (long[] shape : new long[][] {{2, 4, 30}, {4, 3, 20}, {2, 12, 10}}) {
            Tensor found = Graphs.run(
                    Devices.on(device),
                    (g, x) -> Normalisations.instances(g, Shapes.reshape(g, x.getFirst(), Dim.list(shape)), EPSILON),
                    input);
            assertThat(found.shape()).isEqualTo(shape);
            Graphs.assertClose(found, standardised(input.reshape(shape), (int) shape[1]), 1e-5);
        }
    }
}
