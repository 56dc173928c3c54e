package dev.onward.ops;

import dev.onward.ir.Atom;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Sizes;
import java.util.List;

/** Turns integers that a model computes or reads into sizes and offsets that kernels can rely on. */
public final class Extents {
    private Extents() {}

    /** A size, with a check that it is one. */
    public static Dim size(GraphBuilder g, Dim value) {
        return bounded(g, value, 0);
    }

    public static List<Dim> sizes(GraphBuilder g, List<Dim> values) {
        return values.stream().map(value -> size(g, value)).toList();
    }

    /** A distance along an axis, in either direction. */
    public static Dim offset(GraphBuilder g, Dim value) {
        return bounded(g, value, -Sizes.LIMIT);
    }

    /** Clamping changes nothing that passes the check, but tells the algebra the range. */
    private static Dim bounded(GraphBuilder g, Dim value, long least) {
        Dim most = Dim.of(Sizes.LIMIT);
        g.check(
                value.ge(Dim.of(least)).and(value.le(most)),
                "expected a size from %s to %s, but found %s",
                least,
                most,
                value);
        return isOfSizes(value) ? value : value.max(least).min(most);
    }

    /** Whether a value is plain arithmetic on sizes, as opposed to any integer that was read from a tensor. */
    public static boolean isOfSizes(Dim value) {
        return value.products().stream()
                .flatMap(product -> product.factors().stream())
                .allMatch(atom -> atom.range().min() >= 0
                        || (atom instanceof Atom.Binary both && isOfSizes(both.left()) && isOfSizes(both.right())));
    }

    /** One of two host integers. */
    public static Dim choose(Expr condition, Dim then, Dim otherwise) {
        return Dim.of(condition.select(then.to(Scalar.I64), otherwise.to(Scalar.I64)));
    }
}
