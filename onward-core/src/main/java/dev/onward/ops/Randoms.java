package dev.onward.ops;

import static dev.onward.ElementType.BOOL;
import static dev.onward.ElementType.FLOAT64;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I64;
import static dev.onward.ir.Scalar.U64;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;

/** Random numbers as a hash of a seed and the element's position, so every call and every device draws the same. */
public final class Randoms {
    private static final long GOLDEN_GAMMA = 0x9e3779b97f4a7c15L;

    private Randoms() {}

    /** The finaliser of SplitMix64. */
    private static Expr mix(Expr bits) {
        Expr first = bits.xor(bits.shr(30)).mul(Expr.literal(U64, 0xbf58476d1ce4e5b9L));
        Expr second = first.xor(first.shr(27)).mul(Expr.literal(U64, 0x94d049bb133111ebL));
        return second.xor(second.shr(31));
    }

    /** A float that is uniform from 0 up to but excluding 1. */
    public static Expr unit(Scalar type, long seed, List<Dim> index, List<Dim> shape) {
        Expr counter = Axes.flatten(index, shape).to(U64).add(1);
        Expr bits = mix(mix(Expr.literal(U64, seed)).add(counter.mul(Expr.literal(U64, GOLDEN_GAMMA))));
        int precision = type == F64 ? 53 : 24;
        return bits.shr(Long.SIZE - precision).to(I64).to(type).mul(Math.scalb(1.0, -precision));
    }

    public static Val uniform(GraphBuilder g, ElementType type, List<Dim> shape, long seed, double low, double high) {
        return g.map(
                type,
                shape,
                index -> unit(floats(type), seed, index, shape).mul(high - low).add(low));
    }

    /** By the Box-Muller transform. */
    public static Val normal(
            GraphBuilder g, ElementType type, List<Dim> shape, long seed, double mean, double deviation) {
        return g.map(type, shape, index -> {
            Expr radius =
                    unit(floats(type), seed, index, shape).neg().log1p().mul(-2).sqrt();
            Expr angle = unit(floats(type), seed + GOLDEN_GAMMA, index, shape).mul(2 * Math.PI);
            return radius.mul(angle.cos()).mul(deviation).add(mean);
        });
    }

    /** One where a draw falls below the input, and otherwise zero. */
    public static Val bernoulli(GraphBuilder g, ElementType type, Val chances, long seed) {
        return g.map(
                type,
                chances.shape(),
                index -> unit(floats(chances.element()), seed, index, chances.shape())
                        .lt(chances.at(index))
                        .to(Scalar.of(type)));
    }

    /** Zeroes each element by some chance and scales up the others. Also yields which were kept. */
    public static List<Val> dropout(GraphBuilder g, Val x, Expr chance, long seed) {
        Val kept = g.map(
                BOOL, x.shape(), index -> unit(F32, seed, index, x.shape()).ge(chance.to(F32)));
        Expr share = chance.to(x.scalar()).neg().add(1);
        return List.of(
                g.map(
                        x.element(),
                        x.shape(),
                        index -> kept.at(index).select(x.at(index).div(share), share.constant(0))),
                kept);
    }

    /** Draws classes [batch, samples] from logits [batch, classes]. */
    public static Val multinomial(GraphBuilder g, ElementType type, Val logits, Dim samples, long seed) {
        Operands.requireRank("logits", logits, 2);
        Dim classes = logits.dim(1);
        g.check(Dim.ZERO.lt(classes), "expected at least one class, but found %s", logits.shape());
        Val chances = Normalisations.softmax(g, Elementwise.cast(g, logits, FLOAT64), List.of(1));
        Val bounds = Prefixes.cumulative(g, chances, 1, Prefixes.Monoid.sum(F64), false, false);
        List<Dim> shape = List.of(logits.dim(0), samples);
        return g.map(type, shape, index -> {
            Expr draw = unit(F64, seed, index, shape).mul(bounds.at(index.getFirst(), classes.minus(1)));
            return Searches.leading(
                            classes.minus(1).max(0),
                            i -> bounds.at(index.getFirst(), i).le(draw))
                    .to(Scalar.of(type));
        });
    }

    private static Scalar floats(ElementType type) {
        if (!type.isFloat()) {
            throw new OnwardException("expected a floating-point type, but found " + type);
        }
        return Scalar.of(type);
    }
}
