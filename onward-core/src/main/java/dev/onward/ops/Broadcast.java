package dev.onward.ops;

import dev.onward.ir.Atom;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.List;

/** NumPy's broadcasting. Where a size may or may not be 1, the choice becomes a stride passed at run time. */
public final class Broadcast {
    private Broadcast() {}

    /** The shape to which two broadcast, with a check that they do. */
    public static List<Dim> shape(GraphBuilder g, List<Dim> a, List<Dim> b) {
        List<Dim> result = new ArrayList<>();
        Expr compatible = Expr.TRUE;
        for (int back = Math.max(a.size(), b.size()); back > 0; back--) {
            Dim x = back > a.size() ? Dim.ONE : a.get(a.size() - back);
            Dim y = back > b.size() ? Dim.ONE : b.get(b.size() - back);
            compatible = compatible.and(x.eq(y).or(x.eq(Dim.ONE)).or(y.eq(Dim.ONE)));
            result.add(isCapped(y, x) ? x : isCapped(x, y) ? y : x.broadcast(y));
        }
        g.check(compatible, "expected shapes that broadcast, but found %s and %s", a, b);
        return result;
    }

    /**
     * Whether a size is another one capped at 2 or more, as a table of positions is when cut to a sequence's length.
     * One is then 1 only if both are, so they broadcast only by being equal.
     */
    private static boolean isCapped(Dim size, Dim other) {
        return size.asAtom() instanceof Atom.Binary(Atom.Kind kind, Dim cap, Dim capped)
                && kind == Atom.Kind.MIN
                && cap.range().min() >= 2
                && capped.equals(other);
    }

    /** Requires that {@code x} broadcasts to exactly {@code shape}. */
    public static void require(GraphBuilder g, Val x, List<Dim> shape) {
        Expr fits = Expr.of(x.rank() <= shape.size());
        for (int back = 1; back <= Math.min(x.rank(), shape.size()); back++) {
            fits = fits.and(x.dim(-back).eq(Dim.ONE).or(x.dim(-back).eq(shape.get(shape.size() - back))));
        }
        g.check(fits, "expected a shape that broadcasts to %s, but found %s", shape, x.shape());
    }

    /** The element of {@code x} that lies at an index of the {@code shape} it broadcasts to. */
    public static Expr at(Val x, List<Dim> index, List<Dim> shape) {
        List<Dim> own = new ArrayList<>();
        for (int axis = shape.size() - x.rank(); axis < shape.size(); axis++) {
            Dim size = x.dim(own.size());
            boolean whole = size.equals(shape.get(axis))
                    || isCapped(size, shape.get(axis))
                    || size.eq(Dim.ONE).isFalse();
            own.add(
                    whole
                            ? index.get(axis)
                            : index.get(axis).times(size.minus(1).min(1).max(0)));
        }
        return x.at(own);
    }

    /** Repeats {@code x} to the shape to which it and {@code target} broadcast. */
    public static Val expand(GraphBuilder g, Val x, List<Dim> target) {
        List<Dim> shape = shape(g, x.shape(), target);
        return shape.equals(x.shape()) ? x : g.map(x.element(), shape, index -> at(x, index, shape));
    }
}
