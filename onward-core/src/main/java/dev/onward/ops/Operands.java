package dev.onward.ops;

import static dev.onward.ir.Scalar.I32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Checks on the inputs of an operator, which name the input that fails. */
public final class Operands {
    private Operands() {}

    public static void requireRank(String name, Val x, int rank) {
        if (x.rank() != rank) {
            throw new OnwardException("expected " + name + " of rank " + rank + ", but found " + x);
        }
    }

    public static void requireRankAtLeast(String name, Val x, int rank) {
        if (x.rank() < rank) {
            throw new OnwardException("expected " + name + " of rank " + rank + " or more, but found " + x);
        }
    }

    /** An absent input passes. */
    public static void requireShape(GraphBuilder g, String name, @Nullable Val x, List<Dim> shape) {
        if (x != null) {
            g.check(Indices.same(x.shape(), shape), "expected %s of shape %s, but found %s", name, shape, x.shape());
        }
    }

    public static void requireShape(GraphBuilder g, String name, @Nullable Val x, Dim... shape) {
        requireShape(g, name, x, List.of(shape));
    }

    /** The only element of a tensor of any rank. */
    public static Expr only(GraphBuilder g, String name, Val x) {
        g.check(x.count().eq(Dim.ONE), "expected one value as %s, but found %s", name, x.shape());
        return x.at(Collections.nCopies(x.rank(), Dim.ZERO));
    }

    /** The size of each of some equal parts. */
    public static Dim share(GraphBuilder g, String name, Dim whole, Dim parts) {
        g.check(
                Dim.ZERO.lt(parts).and(whole.mod(parts.max(1)).eq(Dim.ZERO)),
                "expected %s to divide into %s equal parts, but found %s",
                name,
                parts,
                whole);
        return whole.floorDiv(parts.max(1));
    }

    /** The test that an integer from data is a position on an axis. */
    public static Expr isOn(Expr position, Dim extent) {
        Expr wide = position.type() == I32 ? position : position.to(I64);
        return wide.ge(0).and(wide.lt(extent.to(wide.type())));
    }

    /** The value at a position from data. The call fails where that is not on the axis, which may be empty. */
    public static Expr lookUp(GraphBuilder g, String name, Expr position, Dim extent, Function<Dim, Expr> element) {
        Expr value = element.apply(Dim.clamped(position, extent));
        Expr guarded = Expr.when(Dim.ZERO.lt(extent), () -> value, () -> value.constant(0));
        return g.checked(isOn(position, extent), guarded, name + " is out of range");
    }
}
