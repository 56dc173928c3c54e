package dev.onward.ops;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT32;
import static dev.onward.ElementType.UINT8;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.I32;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Exact products of small integers, with int32 results. A float holds every integer up to 2^24, so the sum is cut into
 * stretches that cannot pass that, and each runs on the tuned floating-point kernels.
 */
public final class IntegerProducts {
    private static final double EXACT = 1 << 24;
    private static final int MOST_STRETCHES = 64;
    /** Long stretches are a multiple of this, which suits the kernels' tiles. */
    private static final int ALIGNMENT = 64;

    /** Integer codes and their zero points, which broadcast to them. */
    public record Codes(Val values, @Nullable Val zero) {
        private Val centred(GraphBuilder g, Scalar type) {
            return Quantiser.centre(g, values, zero, type);
        }

        /** The furthest that a code can be from its zero point. */
        private double reach() {
            double low = Quantiser.lowest(values.element());
            double high = Quantiser.highest(values.element());
            double[] zeros = zero == null
                    ? new double[] {0}
                    : zero.isConstant()
                            ? zero.tensor().toDoubleArray()
                            : new double[] {Quantiser.lowest(zero.element()), Quantiser.highest(zero.element())};
            return Arrays.stream(zeros)
                    .map(point -> Math.max(point - low, high - point))
                    .max()
                    .orElse(1);
        }
    }

    @FunctionalInterface
    private interface Stretch {
        Val product(Scalar type, Dim start, Dim length);
    }

    private IntegerProducts() {}

    /** As {@link MatMuls#matmul}. */
    public static Val matmul(GraphBuilder g, Codes a, Codes b) {
        int inner = Math.max(0, b.values.rank() - 2);
        Dim depth = b.values.dim(inner);
        g.check(
                a.values.dim(-1).eq(depth),
                "cannot multiply matrices of shapes %s and %s",
                a.values.shape(),
                b.values.shape());
        return sum(
                g,
                depth,
                a.reach() * b.reach(),
                (type, start, length) -> MatMuls.matmul(
                        g,
                        Shapes.narrow(g, a.centred(g, type), a.values.rank() - 1, start, length),
                        Shapes.narrow(g, b.centred(g, type), inner, start, length)));
    }

    /** The float32 product of two quantised matrices, plus a bias. */
    public static Val decoded(GraphBuilder g, Val a, Quantiser ofA, Val b, Quantiser ofB, @Nullable Val bias) {
        Val sums = matmul(g, new Codes(a, ofA.zero()), new Codes(b, ofB.zero()));
        Val product = new Quantiser(Elementwise.binary(g, ofA.scale(), ofB.scale(), Expr::mul), null)
                .decode(g, sums, FLOAT32);
        return bias == null ? product : Elementwise.binary(g, product, Elementwise.cast(g, bias, FLOAT32), Expr::add);
    }

    /** As {@link #decoded}, for floats on the left that are quantised to their own range first. */
    public static Val dynamic(GraphBuilder g, Val x, Val b, Quantiser ofB, @Nullable Val bias) {
        Quantiser covering = Quantiser.covering(g, x);
        return decoded(g, covering.encode(g, x, UINT8), covering, b, ofB, bias);
    }

    /** As {@link Convolutions#conv}. The padding holds the zero point. */
    public static Val conv(GraphBuilder g, Codes x, Codes weights, Window window, int groups) {
        Dim depth = weights.values.dim(1);
        Operands.requireShape(g, "an input", x.values, Indices.with(x.values.shape(), 1, depth.times(groups)));
        double taps = Dim.product(window.sizes()).value();
        return sum(g, depth, taps * x.reach() * weights.reach(), (type, start, length) -> {
            Val all = x.centred(g, type);
            Val channels = length.equals(depth)
                    ? all
                    : g.map(all.element(), Indices.with(all.shape(), 1, length.times(groups)), index -> {
                        Dim channel = index.get(1)
                                .floorDiv(length)
                                .times(depth)
                                .plus(start)
                                .plus(index.get(1).mod(length));
                        return all.at(Indices.with(index, 1, channel));
                    });
            return Convolutions.conv(
                    g, channels, Shapes.narrow(g, weights.centred(g, type), 1, start, length), null, window, groups);
        });
    }

    /** Sums over a depth of which each position adds at most {@code largest}. */
    private static Val sum(GraphBuilder g, Dim depth, double largest, Stretch stretch) {
        long longest = (long) (EXACT / largest);
        if (!depth.isConstant() || depth.is(0) || depth.value() > longest * MOST_STRETCHES) {
            return stretch.product(I32, Dim.ZERO, depth);
        }
        long step = depth.value() <= longest || longest < ALIGNMENT ? longest : longest / ALIGNMENT * ALIGNMENT;
        return LongStream.iterate(0, start -> start < depth.value(), start -> start + step)
                .mapToObj(start -> Elementwise.cast(
                        g,
                        g.exactly(() -> stretch.product(
                                F32, Dim.of(start), depth.minus(start).min(step))),
                        INT32))
                .reduce((a, b) -> Elementwise.binary(g, a, b, Expr::add))
                .orElseThrow();
    }
}
