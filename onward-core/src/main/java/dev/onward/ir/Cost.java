package dev.onward.ir;

import java.util.ArrayList;
import java.util.List;

/** Estimates of what an expression takes to evaluate. */
public final class Cost {
    private Cost() {}

    /** Roughly how many simple instructions one evaluation takes. */
    public static double of(Expr root) {
        var counter = new Walker() {
            double total;

            @Override
            protected void visit(Expr expr) {
                if (!expr.isHost()) {
                    total += repeats()
                            * (expr.term() instanceof Term.Apply apply
                                    ? apply.prim().cost()
                                    : 1);
                }
            }
        };
        counter.walk(root);
        return counter.total;
    }

    /** The results of the folds that need no enclosing fold's index, so that they run once for an element at most. */
    public static List<Expr> outerResults(Expr root) {
        List<Symbol> inner = new ArrayList<>();
        List<Expr> results = new ArrayList<>();
        for (Expr part : root.hasFold() ? Walker.parts(root) : List.<Expr>of()) {
            if (part.term() instanceof Term.Result(Fold fold, var _)) {
                inner.addAll(fold.axes().symbols());
                inner.addAll(fold.accumulators());
                results.add(part);
            }
        }
        results.removeIf(result -> inner.stream().anyMatch(result.symbols()::contains));
        return results;
    }

    public static List<Fold> outerFolds(Expr root) {
        return outerResults(root).stream()
                .map(result -> ((Term.Result) result.term()).fold())
                .distinct()
                .toList();
    }
}
