package dev.onward.kernel;

import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.Op;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.ir.Walker;
import dev.onward.kernel.Operand.Local;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;

/** The schedule of a map for very many threads: a task is a few adjacent elements, or a row that a team shares. */
final class MapThreads extends MapLowering {
    private static final int WARP = 32;
    private static final int BLOCK = 256;
    /** With this many outputs a GPU is busy at one thread for each. */
    private static final int MANY = 1 << 14;
    /** Beyond this a thread has enough to do with one element. */
    private static final int LARGEST_COST_IN_A_RUN = 1024;

    private static final int MOST_PARTS_IN_A_RUN = 100;
    private static final int FEWEST_TEAMS = 128;

    MapThreads(Op.Map map, View output, Function<Val, View> views) {
        super(map, output, views);
    }

    @Override
    Call lower() {
        int team = team();
        Lowering lowering = start(team);
        Local task = lowering.code().local(Scalar.I32);
        if (team > 1) {
            return inTeams(lowering, task, team);
        }
        int run = runLength();
        if (run == 1
                && folds.isEmpty()
                && axes.rank() > 1
                && index.getFirst().equals(Axes.flatten(axes.index(), axes.extents()))) {
            // Rows of odd length can still be written in aligned runs that go on from one row into the next.
            Axes flat = Axes.over(List.of(axes.count()));
            body = new Rewriter()
                    .bind(axes, Axes.unflatten(flat.index().getFirst(), axes.extents()))
                    .apply(body);
            axes = flat;
            index = flat.index();
            run = runLength();
        }
        Axes tasks = run > 1 ? axes.inRunsOf(run) : axes;
        List<Expr> values = inRuns(lowering, axes, tasks, run);
        lowering.bind(tasks, task);
        lowering.store(output, index, values);
        return finish(lowering, task, tasks);
    }

    /** A team reduces a row and then writes it, or else reduces a few adjacent results. */
    private Call inTeams(Lowering lowering, Local task, int team) {
        Axes rows = rowAxes(true);
        Axes rest = rowAxes(false);
        int foldRun = foldRun(team);
        if (rest.rank() > 0) {
            int run = Math.min(foldRun, widestRun(rest));
            Axes shared = run > 1 ? rest.inRunsOf(run) : rest;
            body = foldRun > 1 ? new FoldRuns(foldRun).apply(body) : body;
            List<Expr> values = inRuns(lowering, rest, shared, run);
            lowering.loadInRunsOf(foldRun);
            lowering.bind(rows, task);
            lowering.share(shared, () -> lowering.store(output, index, values));
            return finish(lowering, task, rows);
        }
        int run = folds.stream().allMatch(this::isContiguous) ? 1 : atLeastTasks(widestRun(rows), FEWEST_TEAMS);
        Axes tasks = run > 1 ? rows.inRunsOf(run) : rows;
        body = foldRun > 1 ? new FoldRuns(foldRun).apply(body) : body;
        List<Expr> values = inRuns(lowering, rows, tasks, run);
        lowering.loadInRunsOf(Math.max(run, foldRun));
        lowering.bind(tasks, task);
        lowering.evaluate(values);
        lowering.inOneLane(() -> lowering.store(output, index, values));
        return finish(lowering, task, tasks);
    }

    /** The body at each place of a run along the last of some axes. The index moves to the run's start. */
    private List<Expr> inRuns(Lowering lowering, Axes whole, Axes runs, int run) {
        if (run == 1) {
            return List.of(body);
        }
        Symbol inner = whole.symbols().getLast();
        Dim start = runs.index().getLast().times(run);
        index = new Rewriter().bind(inner, start).applyDims(index);
        lowering.loadInRunsOf(run);
        return IntStream.range(0, run)
                .mapToObj(i -> new Rewriter().bind(inner, start.plus(i)).apply(body))
                .toList();
    }

    /** How many adjacent elements each thread writes, so that its accesses are wide. */
    private int runLength() {
        return cost > LARGEST_COST_IN_A_RUN ? 1 : atLeastTasks(widestRun(axes), folds.isEmpty() ? MANY / 2 : 2 * MANY);
    }

    private int widestRun(Axes over) {
        if (over.rank() == 0
                || Walker.parts(body).size() > MOST_PARTS_IN_A_RUN
                || !Objects.equals(
                        Dim.ONE, index.getFirst().slope(over.symbols().getLast()))) {
            return 1;
        }
        int run = Math.min(8, 16 / (folds.isEmpty() ? output.type().bytes() : narrowestBytes()));
        while (!over.extents().getLast().isMultipleOf(run)) {
            run /= 2;
        }
        return run;
    }

    private int narrowestBytes() {
        return flatViews.values().stream()
                .mapToInt(view -> view.type().bytes())
                .reduce(output.type().bytes(), Math::min);
    }

    private int atLeastTasks(int widest, long tasks) {
        int run = widest;
        while (run > 1 && axes.count().isAtMost(Dim.of(run * tasks))) {
            run /= 2;
        }
        return run;
    }

    /** How many adjacent elements a lane takes in each step of the folds, with most lanes still busy. */
    private int foldRun(int team) {
        int run = Walker.parts(body).size() > MOST_PARTS_IN_A_RUN ? 1 : Math.min(8, 16 / narrowestBytes());
        for (Fold fold : folds) {
            while (run > 1
                    && !(isContiguous(fold)
                            && fold.axes().extents().getLast().isMultipleOf(run)
                            && 3 * fold.axes().typicalCount() >= 2.0 * team * run)) {
                run /= 2;
            }
        }
        return run;
    }

    /** How many threads share each row's folds. */
    private int team() {
        double longest = folds.stream()
                .mapToDouble(fold -> fold.axes().typicalCount())
                .max()
                .orElse(0);
        if (longest < WARP || !folds.stream().allMatch(Fold::isParallel)) {
            return 1;
        }
        double rows = rowAxes(true).typicalCount();
        if (rowAxes(false).rank() == 0 && rows >= MANY && !folds.stream().allMatch(this::isContiguous)) {
            return 1;
        }
        // A warp takes up to eight adjacent elements in each lane.
        return longest >= (folds.stream().allMatch(this::isContiguous) ? 6 : 2) * BLOCK && rows < MANY / 8.0
                ? BLOCK
                : WARP;
    }

    private boolean isContiguous(Fold fold) {
        Symbol inner = fold.axes().symbols().getLast();
        return fold.next().stream()
                .flatMap(next -> Walker.loads(next).stream())
                .map(load -> load.index().getFirst().slope(inner))
                .allMatch(slope -> slope != null && (slope.is(0) || slope.is(1)));
    }
}
