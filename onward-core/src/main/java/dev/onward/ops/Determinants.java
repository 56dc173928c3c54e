package dev.onward.ops;

import static dev.onward.ElementType.FLOAT64;
import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I32;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/** Determinants by Gaussian elimination with partial pivoting. */
public final class Determinants {
    /** Below this order a matrix is too little work to share among threads. */
    private static final int SHARED_ORDER = 16;

    private Determinants() {}

    /** The determinant of each matrix of [batch..., n, n]. */
    public static Val of(GraphBuilder g, Val x) {
        Operands.requireRankAtLeast("matrices", x, 2);
        Dim order = x.dim(-1);
        List<Dim> batch = x.shape().subList(0, x.rank() - 2);
        Operands.requireShape(g, "square matrices", x, Indices.join(batch, List.of(order, order)));
        return g.routine(batch, (r, task) -> {
                    var result = r.output(x.element(), batch);
                    var matrix =
                            r.output(FLOAT64, x.shape(), index -> x.at(index).to(F64));
                    BiFunction<Dim, Dim, List<Dim>> at = (row, column) -> Indices.join(task, List.of(row, column));
                    BiConsumer<Dim, Consumer<Dim>> each =
                            order.isBelow(Dim.of(SHARED_ORDER)) ? r::forEach : r::inParallel;
                    var product = r.variable(Expr.of(F64, 1));
                    r.forEach(order, k -> {
                        Dim rest = order.minus(k).minus(1);
                        var best = r.variable(k.to(I32));
                        var largest = r.variable(matrix.get(at.apply(k, k)));
                        r.forEach(rest, i -> {
                            Dim row = k.plus(i).plus(1);
                            Expr value = matrix.get(at.apply(row, k));
                            r.when(Sorts.less(largest.get().abs(), value.abs()), () -> {
                                best.set(row.to(I32));
                                largest.set(value);
                            });
                        });
                        Expr pivot = largest.get();
                        Expr swapped = best.get().ne(k.to(I32));
                        Dim pivotRow = Dim.clamped(best.get(), order);
                        product.set(product.get().mul(swapped.select(pivot.neg(), pivot)));
                        r.when(
                                swapped,
                                () -> each.accept(order, column -> {
                                    Expr moved = matrix.get(at.apply(k, column));
                                    matrix.set(at.apply(k, column), matrix.get(at.apply(pivotRow, column)));
                                    matrix.set(at.apply(pivotRow, column), moved);
                                }));
                        r.when(
                                pivot.ne(0),
                                () -> each.accept(rest, i -> {
                                    Dim row = k.plus(i).plus(1);
                                    Expr factor = matrix.get(at.apply(row, k)).div(pivot);
                                    r.forEach(rest, j -> {
                                        Dim column = k.plus(j).plus(1);
                                        Expr share = factor.mul(matrix.get(at.apply(k, column)));
                                        matrix.set(
                                                at.apply(row, column),
                                                matrix.get(at.apply(row, column))
                                                        .sub(share));
                                    });
                                }));
                    });
                    result.set(task, product.get().to(x.scalar()));
                })
                .getFirst();
    }
}
