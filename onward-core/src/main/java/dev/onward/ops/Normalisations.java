package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Pattern;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Scales a tensor by statistics of itself. Those are kept in the compute type, so in 32 bits for narrower floats. */
public final class Normalisations {
    private Normalisations() {}

    /** The mean and the biased variance over some axes, which they keep. */
    public record Moments(Reduction over, Val mean, Val variance) {
        public static Moments of(GraphBuilder g, Val x, List<Integer> axes) {
            Reduction over = Reduction.ofRows(g, x.shape(), axes);
            Val mean = average(over, x, x::at);
            return new Moments(
                    over, mean, average(over, x, index -> square(x.at(index).sub(over.at(mean, index)))));
        }

        public Val inverseDeviation(double epsilon) {
            return Elementwise.unary(over.g(), variance, value -> inverseRoot(value, epsilon));
        }

        /** Gives {@code x} mean 0 and variance 1. */
        public Val standardise(Val x, double epsilon) {
            Val factor = inverseDeviation(epsilon);
            return over.g()
                    .map(
                            x.element(),
                            x.shape(),
                            index -> x.at(index).sub(over.at(mean, index)).mul(over.at(factor, index)));
        }
    }

    static Val average(Reduction over, Val x, Function<List<Dim>, Expr> element) {
        return over.sum(
                x.scalar().storage(),
                x.scalar(),
                element,
                total -> total.div(over.count().to(x.scalar())));
    }

    static Expr square(Expr value) {
        return value.mul(value);
    }

    static Expr inverseRoot(Expr value, double epsilon) {
        return value.constant(1).div(value.add(epsilon).sqrt());
    }

    public static Val softmax(GraphBuilder g, Val x, List<Integer> axes) {
        return exponential(g, x, axes, false);
    }

    public static Val logSoftmax(GraphBuilder g, Val x, List<Integer> axes) {
        return exponential(g, x, axes, true);
    }

    private static Val exponential(GraphBuilder g, Val x, List<Integer> axes, boolean log) {
        Reduction over = Reduction.ofRows(g, x.shape(), axes);
        ElementType wide = x.scalar().storage();
        Val most = over.apply(wide, Maths.lowest(wide), x::at, Expr::max, total -> total);
        Function<List<Dim>, Expr> shifted = index -> x.at(index).sub(over.at(most, index));
        Val scale = over.sum(
                wide,
                x.scalar(),
                shifted.andThen(Expr::exp),
                total -> log ? total.log() : total.constant(1).div(total));
        return g.map(
                x.element(),
                x.shape(),
                index -> log
                        ? shifted.apply(index).sub(over.at(scale, index))
                        : shifted.apply(index).exp().mul(over.at(scale, index)),
                !log && axes.equals(List.of(x.rank() - 1)) ? new Pattern.Softmax(x) : null);
    }

    /** One at the first largest element along an axis, and zero elsewhere. */
    public static Val hardmax(GraphBuilder g, Val x, int axis) {
        Val best = Reductions.argExtreme(g, x, axis, true, false);
        return g.map(
                x.element(),
                x.shape(),
                index -> best.at(Indices.without(index, axis))
                        .eq(index.get(axis).to(Scalar.I64))
                        .to(x.scalar()));
    }

    /** {@code x * scale + shift} in the type of {@code x}, to whose shape both must broadcast. */
    public static Val affine(GraphBuilder g, Val x, Val scale, @Nullable Val shift) {
        Broadcast.require(g, scale, x.shape());
        if (shift != null) {
            Broadcast.require(g, shift, x.shape());
        }
        return g.map(x.element(), x.shape(), index -> {
            Expr scaled = x.at(index).mul(Broadcast.at(scale, index, x.shape()).to(x.scalar()));
            return shift == null
                    ? scaled
                    : scaled.add(Broadcast.at(shift, index, x.shape()).to(x.scalar()));
        });
    }

    /** {@link #affine} with values that line up with the axes of [N, C, ...] from the channels on. */
    public static Val perChannel(GraphBuilder g, Val x, Val scale, Val shift) {
        // A group norm that is exported as an instance norm has these, which would part its two reshapes.
        if (!g.beforeReshapes(x).equals(x)
                && x.rank() > 1
                && holdsOnly(scale, x.dim(1), 1)
                && holdsOnly(shift, x.dim(1), 0)) {
            return x;
        }
        return affine(g, x, Reshapes.alignedAt(g, scale, 1, x.rank()), Reshapes.alignedAt(g, shift, 1, x.rank()));
    }

    private static boolean holdsOnly(Val values, Dim count, double value) {
        return values.isConstant()
                && values.element().isFloat()
                && values.shape().equals(List.of(count))
                && Arrays.stream(values.tensor().toDoubleArray()).allMatch(each -> each == value);
    }

    /** Batch norm with given statistics, as one scale and shift that fold into the weights before it. */
    public static Val batch(GraphBuilder g, Val x, Val scale, Val shift, Val mean, Val variance, double epsilon) {
        ElementType wide = x.scalar().storage();
        Val factor = Elementwise.apply(
                g,
                wide,
                List.of(scale, variance),
                v -> v.get(0)
                        .to(x.scalar())
                        .div(v.get(1).to(x.scalar()).add(epsilon).sqrt()));
        Val offset = Elementwise.apply(
                g,
                wide,
                List.of(shift, mean, factor),
                v -> v.get(0).to(x.scalar()).sub(v.get(1).to(x.scalar()).mul(v.get(2))));
        return perChannel(g, x, factor, offset);
    }

    /** Splits the channels of [N, C, ...] into [N, groups, C / groups, ...]. */
    public static Val inGroups(GraphBuilder g, Val x, int groups) {
        g.check(x.dim(1).mod(groups).eq(Dim.ZERO), "cannot split the channels of %s into %s groups", x.shape(), groups);
        List<Dim> leading = List.of(x.dim(0), Dim.of(groups), x.dim(1).floorDiv(groups));
        return Shapes.reshape(g, x, Indices.join(leading, Indices.from(x.shape(), 2)));
    }

    /** Standardises each slice of the first two axes, as instance norm does, and group norm after {@link #inGroups}. */
    public static Val instances(GraphBuilder g, Val x, double epsilon) {
        // Exporters write a group norm as an instance norm between two reshapes.
        Val source = g.beforeReshapes(x);
        Dim groups = x.dim(1);
        boolean grouped = source.rank() > 2
                && source.dim(0).equals(x.dim(0))
                && source.dim(1).isConstant()
                && groups.isConstant()
                && groups.value() > 0
                && source.dim(1).value() > 0
                && source.dim(1).value() % groups.value() == 0;
        if (!grouped) {
            return ChannelNorms.standardise(g, x, 1, epsilon);
        }
        long size = source.dim(1).value() / groups.value();
        return Shapes.reshape(g, ChannelNorms.standardise(g, source, size, epsilon), x.shape());
    }

    /** Divides by the root mean square over some axes. */
    public static Val rootMeanSquare(GraphBuilder g, Val x, List<Integer> axes, double epsilon) {
        Reduction over = Reduction.ofRows(g, x.shape(), axes);
        Val factor = Elementwise.unary(g, average(over, x, index -> square(x.at(index))), v -> inverseRoot(v, epsilon));
        return g.map(x.element(), x.shape(), index -> x.at(index).mul(over.at(factor, index)));
    }

    /** Divides by the p-norm along an axis. Zeros stay zeros. */
    public static Val unitNorm(GraphBuilder g, Val x, int axis, double p) {
        Reduction over = Reduction.ofRows(g, x.shape(), List.of(axis));
        Val norms = Reductions.norm(over, Elementwise.cast(g, x, x.scalar().storage()), p);
        return g.map(x.element(), x.shape(), index -> {
            Expr norm = over.at(norms, index);
            return norm.eq(0).select(norm, x.at(index).div(norm));
        });
    }

    /** Local response norm over {@code size} neighbouring channels of [N, C, ...]. */
    public static Val localResponse(GraphBuilder g, Val x, int size, double alpha, double beta, double bias) {
        Dim channels = x.dim(1);
        return g.map(x.element(), x.shape(), index -> {
            Expr squares = Fold.sum(x.scalar(), Dim.list(size), step -> {
                Dim channel = index.get(1).plus(step.getFirst()).minus((size - 1) / 2);
                return Expr.when(
                        channel.within(channels),
                        () -> square(x.at(Indices.with(index, 1, channel))),
                        () -> Expr.of(x.scalar(), 0));
            });
            return x.at(index).div(squares.mul(alpha / size).add(bias).pow(squares.constant(beta)));
        });
    }

    /** Divides by the p-th root of {@code epsilon} plus the sum of the p-th powers over some axes. */
    public static Val unitLength(GraphBuilder g, Val x, List<Integer> axes, double p, double epsilon) {
        Reduction over = Reduction.ofRows(g, x.shape(), axes);
        Val norms = Reductions.sum(
                over,
                Elementwise.cast(g, x, x.scalar().storage()),
                value -> Reductions.normTerm(value, p),
                sum -> Reductions.normRoot(sum.add(epsilon), p));
        return g.map(x.element(), x.shape(), index -> x.at(index).div(over.at(norms, index)));
    }
}
