package dev.onward.kernel;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.Rewriter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Makes each step of a fold take several adjacent elements, so that a thread loads them at once. */
final class FoldRuns extends Rewriter {
    private final int run;
    private final Map<Fold, List<Expr>> done = new HashMap<>();

    FoldRuns(int run) {
        this.run = run;
    }

    @Override
    protected List<Expr> fold(Fold fold) {
        List<Expr> results = done.get(fold);
        if (results == null) {
            results = fold.isParallel() && fold.axes().extents().getLast().isMultipleOf(run)
                    ? inRuns(fold)
                    : super.fold(fold);
            done.put(fold, results);
        }
        return results;
    }

    private List<Expr> inRuns(Fold fold) {
        Axes axes = fold.axes().inRunsOf(run);
        Dim start = axes.index().getLast().times(run);
        List<Expr> step = applyAll(fold.next());
        List<Expr> totals = List.of();
        for (int i = 0; i < run; i++) {
            Rewriter next = new Rewriter().bind(fold.axes().symbols().getLast(), start.plus(i));
            for (int j = 0; j < totals.size(); j++) {
                next.bind(fold.accumulators().get(j), totals.get(j));
            }
            totals = next.applyAll(step);
        }
        return new Fold(
                        axes,
                        fold.accumulators(),
                        applyAll(fold.initial()),
                        totals,
                        fold.others(),
                        applyAll(fold.merged()))
                .results();
    }
}
