package dev.onward.ops;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Discrete Fourier transforms of tensors whose last axis holds a real part and perhaps an imaginary one. The length is
 * split into small factors, each a stage of Stockham's algorithm, so only a large prime factor costs quadratic time.
 * The stages decimate in frequency and pair conjugate terms, as FFTPACK's do.
 */
public final class Fourier {
    /** In order of preference. */
    private static final List<Integer> RADICES = List.of(16, 8, 4, 2, 15, 9, 3, 5, 7, 11, 13);
    /** The stages for a length that is known only at run time. The last takes whatever factor is left. */
    private static final int OPEN_STAGES = 6;

    private static final Dim COMPLEX = Dim.of(2);

    private Fourier() {}

    /** The transform of the input cut or padded to a length. A one-sided result omits the mirrored half. */
    public static Val forward(GraphBuilder g, Val x, int axis, Dim length, boolean oneSided) {
        Val spectrum = transform(g, x, axis, length, -1, index -> padded(x, axis, index));
        List<Dim> shape = Indices.with(
                spectrum.shape(),
                axis,
                oneSided ? spectrum.dim(axis).floorDiv(2).plus(1) : spectrum.dim(axis));
        return g.map(x.element(), shape, index -> {
            // The middle bin of a real signal is real, whatever the rounding was.
            Expr real = x.dim(-1).eq(Dim.ONE).and(index.get(axis).times(2).eq(spectrum.dim(axis)));
            return real.and(index.getLast().eq(Dim.ONE)).select(Expr.of(x.scalar(), 0), spectrum.at(index));
        });
    }

    /** The inverse of {@link #forward}. A one-sided input gives a real result. */
    public static Val inverse(GraphBuilder g, Val x, int axis, Dim length, boolean oneSided) {
        Val signal = transform(g, x, axis, length, 1, index -> {
            Dim mirror = length.max(1).minus(index.get(axis));
            return Expr.when(
                    Expr.of(oneSided).and(mirror.lt(index.get(axis))),
                    () -> padded(x, axis, Indices.with(index, axis, mirror))
                            .mul(index.getLast().times(-2).plus(1).to(x.scalar())),
                    () -> padded(x, axis, index));
        });
        List<Dim> shape = Indices.with(signal.shape(), x.rank() - 1, oneSided ? Dim.ONE : COMPLEX);
        return g.map(x.element(), shape, index -> signal.at(index).div(length.to(x.scalar())));
    }

    /** The transforms of the frames of a signal [batch, samples, parts]: [batch, frames, bins, 2]. */
    public static Val shortTime(
            GraphBuilder g, Val signal, Dim step, Dim length, @Nullable Val window, boolean oneSided) {
        Operands.requireRank("a signal", signal, 3);
        g.check(
                Dim.ZERO.lt(step).and(Dim.ZERO.lt(length)).and(length.le(signal.dim(1))),
                "expected a positive step and frames of 1 to %s samples, but found %s and %s",
                signal.dim(1),
                step,
                length);
        Operands.requireShape(g, "a window", window, length);
        Dim hop = step.min(signal.dim(1)).max(1);
        Dim size = length.min(signal.dim(1)).max(1);
        Dim count = signal.dim(1).minus(size).max(0).floorDiv(hop).plus(1);
        Val frames = g.map(signal.element(), List.of(signal.dim(0), count, size, signal.dim(2)), index -> {
            Expr sample = signal.at(index.get(0), index.get(1).times(hop).plus(index.get(2)), index.get(3));
            return window == null ? sample : sample.mul(window.at(index.get(2)));
        });
        return forward(g, frames, 2, size, oneSided);
    }

    private static Expr padded(Val x, int axis, List<Dim> index) {
        return Expr.when(
                index.get(axis).lt(x.dim(axis)).and(index.getLast().lt(x.dim(-1))),
                () -> x.at(index),
                () -> Expr.of(x.scalar(), 0));
    }

    private static Val transform(
            GraphBuilder g, Val x, int axis, Dim given, int sign, Function<List<Dim>, Expr> input) {
        g.check(
                Expr.of(axis < x.rank() - 1)
                        .and(x.dim(-1).minus(1).within(COMPLEX))
                        .and(Dim.ZERO.lt(given)),
                "expected a last axis of 1 or 2 parts, another axis to transform and a positive length, but found %s, %s and %s",
                x.shape(),
                axis,
                given);
        Dim length = given.max(1);
        ElementType type = x.scalar().storage();
        Val roots = g.map(type, List.of(length, COMPLEX), index -> {
            Expr angle = index.get(0).to(F64).mul(sign * 2 * Math.PI).div(length.to(F64));
            return Tuples.pick(index.get(1), List.of(angle.cos(), angle.sin())).to(x.scalar());
        });
        Val values = g.map(type, Indices.with(Indices.with(x.shape(), axis, length), x.rank() - 1, COMPLEX), input);
        Dim left = length;
        for (int stage = 1; !left.is(1); stage++) {
            boolean last = !length.isConstant() && stage == OPEN_STAGES;
            Dim radix = last ? left : radix(left);
            values = stage(g, values, axis, roots, radix, length.floorDiv(left));
            left = last ? Dim.ONE : left.floorDiv(radix).max(1);
        }
        return values;
    }

    /** A small factor of a number, or else the number. */
    private static Dim radix(Dim number) {
        Expr radix = number.to(I64);
        for (int factor : RADICES.reversed()) {
            radix = number.mod(factor).eq(Dim.ZERO).select(radix.constant(factor), radix);
        }
        return Dim.of(radix).max(1);
    }

    /** Splits each of {@code lanes} interleaved transforms into {@code radix} shorter ones. */
    private static Val stage(GraphBuilder g, Val values, int axis, Val roots, Dim radix, Dim lanes) {
        Dim length = values.dim(axis);
        Expr stride = length.floorDiv(radix).to(I32);
        return g.map(values.element(), values.shape(), index -> {
            Expr position = index.get(axis).to(I32);
            Expr lane = position.rem(lanes.to(I32));
            Expr branch = position.div(lanes.to(I32)).rem(radix.to(I32));
            Expr start = position.div(lanes.times(radix).to(I32)).mul(lanes.to(I32));
            List<Dim> outer = index.subList(0, index.size() - 1);
            Function<Dim, Complex> input = term -> {
                Expr source = start.add(lane).add(term.to(I32).mul(stride));
                return Complex.at(values, Indices.with(outer, axis, Dim.clamped(source, length)));
            };
            Complex sum = butterfly(input, radix, branch, turns -> root(roots, turns.mul(stride)));
            Complex turned = sum.times(root(roots, start.mul(branch)));
            return Tuples.pick(index.getLast(), List.of(turned.re, turned.im));
        });
    }

    private static Complex root(Val roots, Expr power) {
        return Complex.at(roots, List.of(Dim.clamped(power, roots.dim(0))));
    }

    /** One bin of a short transform. Terms at equal distances from the ends share a cosine and a sine. */
    private static Complex butterfly(Function<Dim, Complex> input, Dim radix, Expr bin, Function<Expr, Complex> root) {
        Complex first = input.apply(Dim.ZERO);
        Expr zero = first.re.constant(0);
        Expr sign = bin.and(1).mul(-2).add(1).to(zero.type());
        Complex middle = input.apply(radix.floorDiv(2));
        Expr even = radix.mod(2).eq(Dim.ZERO);
        List<Expr> start = List.of(
                even.select(first.re.add(middle.re.mul(sign)), first.re),
                even.select(first.im.add(middle.im.mul(sign)), first.im),
                zero,
                zero,
                bin);
        List<Expr> sums = Fold.serial(List.of(radix.minus(1).floorDiv(2)), start, (step, state) -> {
            Complex a = input.apply(step.getFirst().plus(1));
            Complex b = input.apply(radix.minus(step.getFirst()).minus(1));
            Complex turn = root.apply(state.get(4));
            Expr next = state.get(4).sub(radix.to(I32)).add(bin);
            return List.of(
                    state.get(0).add(a.re.add(b.re).mul(turn.re)),
                    state.get(1).add(a.im.add(b.im).mul(turn.re)),
                    state.get(2).add(a.re.sub(b.re).mul(turn.im)),
                    state.get(3).add(a.im.sub(b.im).mul(turn.im)),
                    next.lt(0).select(next.add(radix.to(I32)), next));
        });
        return new Complex(sums.get(0).sub(sums.get(3)), sums.get(1).add(sums.get(2)));
    }

    private record Complex(Expr re, Expr im) {
        static Complex at(Val x, List<Dim> index) {
            return new Complex(x.at(Tuples.appended(index, Dim.ZERO)), x.at(Tuples.appended(index, Dim.ONE)));
        }

        Complex times(Complex other) {
            return new Complex(
                    re.mul(other.re).sub(im.mul(other.im)), re.mul(other.im).add(im.mul(other.re)));
        }
    }
}
