package dev.onward.ops;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Matrix products. */
public final class MatMuls {
    private MatMuls() {}

    /** NumPy's {@code matmul}: batch axes broadcast, and a vector is a matrix whose extra axis is dropped again. */
    public static Val matmul(GraphBuilder g, Val a, Val b) {
        if (a.rank() == 0 || b.rank() == 0) {
            throw new OnwardException("expected vectors or matrices, but found " + a + " and " + b);
        }
        if (a.rank() == 1 || b.rank() == 1) {
            boolean column = b.rank() == 1;
            Val product = column
                    ? matmul(g, a, Shapes.reshape(g, b, List.of(b.dim(0), Dim.ONE)))
                    : matmul(g, Shapes.reshape(g, a, List.of(Dim.ONE, a.dim(0))), b);
            return Shapes.reshape(g, product, Indices.without(product.shape(), product.rank() - (column ? 1 : 2)));
        }
        if (b.rank() == 2) {
            return product(g, a, b, null);
        }
        List<Dim> batch = Broadcast.shape(g, batch(a), batch(b));
        return product(g, withBatch(g, a, batch), withBatch(g, b, batch), null);
    }

    private static List<Dim> batch(Val x) {
        return x.shape().subList(0, x.rank() - 2);
    }

    private static Val withBatch(GraphBuilder g, Val x, List<Dim> batch) {
        List<Dim> shape = Indices.join(batch, Indices.from(x.shape(), x.rank() - 2));
        return shape.equals(x.shape()) ? x : g.map(x.element(), shape, index -> Broadcast.at(x, index, shape));
    }

    /** Left [batch..., M, K] times right, which is [K, N] or has the same batch, plus a bias [N]. */
    public static Val product(GraphBuilder g, Val a, Val b, @Nullable Val bias) {
        ElementType type = Elementwise.commonType(a, b);
        g.check(
                a.dim(-1).eq(b.dim(-2)).and(b.rank() == 2 ? Expr.TRUE : Indices.same(batch(a), batch(b))),
                "cannot multiply matrices of shapes %s and %s",
                a.shape(),
                b.shape());
        requireBias(g, a, bias, b.dim(-1));
        int last = a.rank() - 1;
        return g.map(
                type,
                Indices.with(a.shape(), last, b.dim(-1)),
                index -> {
                    List<Dim> right = Indices.from(index, a.rank() - b.rank());
                    Expr sum = Fold.sum(
                            a.scalar(),
                            List.of(a.dim(-1)),
                            k -> a.at(Indices.with(index, last, k.getFirst()))
                                    .mul(b.at(Indices.with(right, b.rank() - 2, k.getFirst()))));
                    return bias == null ? sum : sum.add(bias.at(index.getLast()));
                },
                new Pattern.MatMul(a, b, bias));
    }

    /** {@code alpha * a * b + beta * c} for matrices, where {@code c} broadcasts to the result. */
    public static Val scaled(GraphBuilder g, Val a, Val b, double alpha, @Nullable Val c, double beta) {
        Val addend = beta == 0 ? null : c;
        if (alpha == 1 && beta == 1 && addend != null && addend.shape().equals(List.of(b.dim(-1)))) {
            return product(g, a, b, addend);
        }
        Val product = product(g, a, b, null);
        Val scaled = alpha == 1 ? product : Elementwise.unary(g, product, x -> times(x, alpha));
        if (addend == null) {
            return scaled;
        }
        Broadcast.require(g, addend, product.shape());
        return Elementwise.binary(g, scaled, addend, (x, y) -> x.add(times(y, beta)));
    }

    private static Expr times(Expr x, double factor) {
        return factor == Math.rint(factor) ? x.mul(factor) : Maths.inFloats(x, real -> real.mul(factor));
    }

    static void requireBias(GraphBuilder g, Val x, @Nullable Val bias, Dim channels) {
        if (bias != null) {
            Elementwise.commonType(x, bias);
            List<Dim> expected = List.of(channels);
            g.check(Indices.same(bias.shape(), expected), "expected a bias %s, but found %s", expected, bias.shape());
        }
    }
}
