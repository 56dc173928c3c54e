package dev.onward.ops;

import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.ir.Window;

/** Pooling over the spatial axes of an input [N, C, spatial...]. */
public final class Pools {
    private Pools() {}

    public static Val max(GraphBuilder g, Val x, Window window) {
        Expr lowest = Expr.of(x.scalar(), Double.NEGATIVE_INFINITY);
        return g.map(
                x.element(),
                Windows.outputShape(g, x, x.dim(1), window),
                index -> Fold.reduce(
                        window.sizes(),
                        lowest,
                        tap -> Windows.tap(x, window, index, index.get(1), tap, lowest),
                        Expr::max),
                new Pattern.MaxPool(x, window));
    }
}
