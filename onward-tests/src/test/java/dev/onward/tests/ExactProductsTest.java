package dev.onward.tests;

import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.UINT8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onward.Device;
import dev.onward.Precision;
import dev.onward.Tensor;
import dev.onward.ir.Sizes;
import dev.onward.ir.Window;
import dev.onward.ops.Convolutions;
import dev.onward.ops.IntegerProducts;
import dev.onward.ops.IntegerProducts.Codes;
import dev.onward.ops.MatMuls;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Quantised products equal integer arithmetic, where sums pass 2^24 and in every precision that a device has. */
@ParameterizedClass
@MethodSource(Devices.FAST)
class ExactProductsTest {
    private final Device device;

    ExactProductsTest(Device device) {
        this.device = device;
    }

    private static Tensor bright(long seed, long... shape) {
        return Tensor.of(
                        new SplittableRandom(seed)
                                .ints(Sizes.count(shape), 200, 256)
                                .toArray(),
                        shape)
                .convert(UINT8);
    }

    private void check(Graphs.Definition quantised, Graphs.Definition inIntegers, Tensor input) {
        Tensor expected = Graphs.run(Devices.on(device), inIntegers, input.convert(INT32));
        assertThat(IntStream.of(expected.toIntArray()).max().orElseThrow()).isGreaterThan(1 << 24);
        for (Precision precision : device.kind() == Device.Kind.CUDA
                ? List.of(Precision.MODEL, Precision.FP16)
                : List.of(Precision.MODEL)) {
            assertThat(Graphs.run(Devices.on(device).withPrecision(precision), quantised, input))
                    .isEqualTo(expected);
        }
    }

    @Test
    void aLongMatrixProductIsExact() {
        Tensor weights = bright(1, 3001, 70);
        check(
                (g, x) -> IntegerProducts.matmul(g, new Codes(x.get(0), null), new Codes(g.constant(weights), null)),
                (g, x) -> MatMuls.matmul(g, x.get(0), g.constant(weights.convert(INT32))),
                bright(2, 2, 33, 3001));
    }

    @Test
    void aConvolutionThatSuitsWinogradIsExact() {
        Tensor weights = bright(1, 64, 84, 3, 3);
        Window window = Window.of(Window.Axis.of(3, 1, 1), Window.Axis.of(3, 1, 1));
        check(
                (g, x) -> IntegerProducts.conv(
                        g, new Codes(x.get(0), null), new Codes(g.constant(weights), null), window, 1),
                (g, x) -> Convolutions.conv(g, x.get(0), g.constant(weights.convert(INT32)), null, window, 1),
                bright(2, 1, 84, 32, 32));
    }
}
