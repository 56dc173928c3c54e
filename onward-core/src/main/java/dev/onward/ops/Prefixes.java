package dev.onward.ops;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Running folds along an axis. Chunks are scanned in parallel, each from the running fold of the chunks before it. */
public final class Prefixes {
    private static final int CHUNK = 256;
    /** Two levels leave at most 2^15 totals to scan in one task. */
    private static final int LEVELS = 2;

    /** An associative operation and its identity. */
    public record Monoid(Expr identity, BinaryOperator<Expr> combine) {
        public static Monoid sum(Scalar type) {
            return new Monoid(Expr.of(type, 0), Expr::add);
        }

        public static Monoid product(Scalar type) {
            return new Monoid(Expr.of(type, 1), Expr::mul);
        }
    }

    private Prefixes() {}

    /**
     * Each element becomes the fold of those up to it.
     *
     * @param exclusive leaves the element itself out
     * @param reverse starts from the end of the axis
     */
    public static Val cumulative(GraphBuilder g, Val x, int axis, Monoid monoid, boolean exclusive, boolean reverse) {
        UnaryOperator<List<Dim>> directed = index -> reverse
                ? Indices.with(index, axis, x.dim(axis).minus(index.get(axis)).minus(1))
                : index;
        Val running = scan(g, x.shape(), axis, monoid, index -> {
            Dim source = index.get(axis).minus(exclusive ? 1 : 0);
            return Expr.when(
                    source.ge(Dim.ZERO),
                    () -> x.at(directed.apply(Indices.with(index, axis, source))),
                    monoid::identity);
        });
        return g.map(x.element(), x.shape(), index -> running.at(directed.apply(index)));
    }

    /** The inclusive running fold of a function of the index, stored in the type that it is computed in. */
    static Val scan(GraphBuilder g, List<Dim> shape, int axis, Monoid monoid, Function<List<Dim>, Expr> element) {
        return scan(g, shape, axis, monoid, element, LEVELS);
    }

    private static Val scan(
            GraphBuilder g, List<Dim> shape, int axis, Monoid monoid, Function<List<Dim>, Expr> element, int levels) {
        Dim length = shape.get(axis);
        if (levels == 0 || length.isAtMost(Dim.of(CHUNK))) {
            return scanChunks(g, shape, axis, length.max(1), monoid, element, _ -> monoid.identity);
        }
        // Only the chunks before the last one need a total, and they are all whole.
        List<Dim> whole = Indices.with(shape, axis, length.minus(1).max(0).floorDiv(CHUNK));
        Val totals = g.map(
                monoid.identity.type().storage(),
                whole,
                chunk -> Fold.serial(List.of(Dim.of(CHUNK)), List.of(monoid.identity), (step, total) -> {
                            Dim position = chunk.get(axis).times(CHUNK).plus(step.getFirst());
                            return List.of(monoid.combine.apply(
                                    total.getFirst(), element.apply(Indices.with(chunk, axis, position))));
                        })
                        .getFirst());
        Val running = scan(g, whole, axis, monoid, totals::at, levels - 1);
        return scanChunks(
                g,
                shape,
                axis,
                Dim.of(CHUNK),
                monoid,
                element,
                chunk -> Expr.when(
                        Dim.ZERO.lt(chunk.get(axis)),
                        () -> running.at(
                                Indices.with(chunk, axis, chunk.get(axis).minus(1))),
                        monoid::identity));
    }

    private static Val scanChunks(
            GraphBuilder g,
            List<Dim> shape,
            int axis,
            Dim size,
            Monoid monoid,
            Function<List<Dim>, Expr> element,
            Function<List<Dim>, Expr> start) {
        Dim length = shape.get(axis);
        Dim chunks = length.isAtMost(size) ? Dim.ONE : length.ceilDiv(size);
        return g.routine(Indices.with(shape, axis, chunks), (r, chunk) -> {
                    var running = r.output(monoid.identity.type().storage(), shape);
                    var total = r.variable(start.apply(chunk));
                    Dim first = chunk.get(axis).times(size);
                    r.forEach(length.minus(first).min(size), step -> {
                        List<Dim> index = Indices.with(chunk, axis, first.plus(step));
                        total.set(monoid.combine.apply(total.get(), element.apply(index)));
                        running.set(index, total.get());
                    });
                })
                .getFirst();
    }
}
