package dev.onward.ops;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.UINT8;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.F64;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Codecs;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.Collections;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Maps between real numbers and their codes: {@code real = (code - zero) * scale}. Both broadcast to the tensor. */
public record Quantiser(Val scale, @Nullable Val zero) {
    /** For parameters that have one value, or one for each position of an axis, or one for each block of that axis. */
    public static Quantiser along(GraphBuilder g, Val x, Val scale, @Nullable Val zero, long axis, int block) {
        return new Quantiser(spread(g, x, scale, axis, block), zero == null ? null : spread(g, x, zero, axis, block));
    }

    /** One such parameter in a shape that broadcasts to {@code x}. A block of 0 means that there are none. */
    public static Val spread(GraphBuilder g, Val x, Val parameter, long axis, int block) {
        if (parameter.rank() == 0 || parameter.count().is(1) || axis >= x.rank()) {
            return Shapes.reshape(g, parameter, List.of());
        }
        int own = x.axis(axis);
        if (block > 0) {
            Operands.requireShape(
                    g,
                    "a value for each block",
                    parameter,
                    Indices.with(x.shape(), own, x.dim(own).ceilDiv(block)));
            return g.map(
                    parameter.element(),
                    x.shape(),
                    index ->
                            parameter.at(Indices.with(index, own, index.get(own).floorDiv(block))));
        }
        Val spread = parameter.rank() > 1
                ? parameter
                : Shapes.reshape(
                        g, parameter, Indices.with(Collections.nCopies(x.rank() - own, Dim.ONE), 0, parameter.dim(0)));
        Broadcast.require(g, spread, x.shape());
        return spread;
    }

    /** The unsigned 8-bit mapping that just covers a tensor's values and zero. */
    public static Quantiser covering(GraphBuilder g, Val x) {
        Function<BinaryOperator<Expr>, Val> extreme = join -> g.map(
                FLOAT32,
                List.of(),
                _ -> Fold.reduce(
                        x.shape(), Expr.of(F32, 0), index -> x.at(index).to(F32), join));
        Val least = extreme.apply(Expr::min);
        Val scale = Elementwise.binary(
                g,
                extreme.apply(Expr::max),
                least,
                (high, low) ->
                        high.eq(low).select(high.constant(1), high.sub(low)).div(255));
        return new Quantiser(
                scale, g.map(UINT8, List.of(), _ -> code(UINT8, least.at().neg().div(scale.at()), Expr.of(F32, 0))));
    }

    /** The codes less their zero points, in a type that holds the differences. */
    static Val centre(GraphBuilder g, Val codes, @Nullable Val zero, Scalar type) {
        return zero == null
                ? Elementwise.cast(g, codes, type.storage())
                : Elementwise.apply(
                        g,
                        type.storage(),
                        List.of(codes, zero),
                        x -> x.get(0).to(type).sub(x.get(1).to(type)));
    }

    public Val decode(GraphBuilder g, Val codes, ElementType type) {
        Val centred = centre(g, codes, zero, codes.scalar());
        return Elementwise.apply(
                g,
                type,
                List.of(centred, scale),
                x -> x.get(0).to(F32).mul(x.get(1).to(F32)).to(Scalar.of(type)));
    }

    /** {@code x / scale}, divided in a given precision. */
    public Val steps(GraphBuilder g, Val x, ElementType precision) {
        Scalar type = Scalar.of(precision);
        UnaryOperator<Expr> rounded = value -> Codecs.round(precision, value.to(type));
        return Elementwise.apply(
                g,
                precision,
                List.of(x, scale),
                both -> rounded.apply(rounded.apply(both.get(0)).div(rounded.apply(both.get(1)))));
    }

    /** The nearest integer codes, or the outermost ones. */
    public Val encode(GraphBuilder g, Val x, ElementType type) {
        return round(g, steps(g, x, FLOAT32), type);
    }

    /** The integer codes for values that are already divided by the scale. */
    public Val round(GraphBuilder g, Val steps, ElementType type) {
        return zero == null
                ? g.map(type, steps.shape(), index -> code(type, steps.at(index), Expr.of(steps.scalar(), 0)))
                : Elementwise.apply(
                        g,
                        type,
                        List.of(steps, zero),
                        x -> code(type, x.get(0), x.get(1).to(steps.scalar())));
    }

    /** The codes of this mapping for sums whose unit is {@code unit}. */
    public Val recode(GraphBuilder g, Val sums, Val unit, ElementType type) {
        return round(g, new Quantiser(steps(g, unit, FLOAT32), null).decode(g, sums, FLOAT32), type);
    }

    private static Expr code(ElementType type, Expr steps, Expr zero) {
        return steps.round().add(zero).max(lowest(type)).min(highest(type)).to(Scalar.of(type));
    }

    static double lowest(ElementType type) {
        if (!type.isInteger()) {
            throw new OnwardException("expected an integer type for quantised values, but found " + type);
        }
        return (double) Maths.lowest(type).bits();
    }

    static double highest(ElementType type) {
        return F64.decode(Maths.highest(type).to(F64).bits());
    }
}
