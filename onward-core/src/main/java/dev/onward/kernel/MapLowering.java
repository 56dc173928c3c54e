package dev.onward.kernel;

import dev.onward.ir.Axes;
import dev.onward.ir.Cost;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.Op;
import dev.onward.ir.Prim;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Term;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ir.Walker;
import dev.onward.kernel.Operand.Local;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Cuts a map into tasks, in the order of its output's memory. */
public final class MapLowering {
    private static final int WARP = 32;
    private static final int BLOCK = 256;
    /** The work of a task of the loop schedule: enough to hide its set-up, and little enough to balance. */
    private static final int TASK_COST = 1 << 14;
    /** A task that can be vectorised has a multiple of this many elements, which fill a few of the widest vectors. */
    private static final int RUN_OF_VECTORS = 64;
    /** With this many outputs a GPU is busy at one thread for each. */
    private static final int MANY = 1 << 14;

    /** Beyond this a thread has enough to do with one element. */
    private static final int LARGEST_COST_IN_A_RUN = 1024;

    private static final int MOST_PARTS_IN_A_RUN = 100;
    private static final int FEWEST_TEAMS = 128;

    private final Map<Val, View> flatViews = new HashMap<>();
    private final List<Dim> shape;
    private final View output;
    private final List<Fold> folds;
    private final long cost;
    private Axes axes;
    private List<Dim> index;
    private Expr body;

    private MapLowering(Op.Map map, View output, Function<Val, View> views) {
        this.shape = map.axes().extents();
        this.output = output.flat();
        this.index = List.of(output.position(map.axes().index()));
        this.body = withFlatLoads(map.body(), views);
        this.folds = Cost.outerFolds(body);
        this.cost = (long) Math.min(1 + Cost.of(body), 1 << 24);
        this.axes = map.axes()
                .select(output.order().stream()
                        .filter(axis -> !map.axes().extents().get(axis).is(1))
                        .toList());
    }

    /** The kernel that writes a map to a view. */
    public static Call lower(Op.Map map, View output, Function<Val, View> storage, Schedule schedule) {
        MapLowering lowering = new MapLowering(map, output, storage);
        lowering.mergeAxes();
        return schedule == Schedule.LOOPS ? lowering.inLoops() : lowering.inThreads();
    }

    /** Indices were simplified for their axes' ranges, so axes can be joined only once each index is one position. */
    private Expr withFlatLoads(Expr expr, Function<Val, View> views) {
        Map<Val, Val> flatValues = new HashMap<>();
        return new Rewriter() {
            @Override
            protected Expr load(Term.Load load) {
                View view = views.apply(load.tensor());
                Val flat = flatValues.computeIfAbsent(
                        load.tensor(),
                        tensor -> Val.of(
                                new Type.Array(tensor.element(), view.flat().shape())));
                flatViews.put(flat, view.flat());
                return flat.at(view.position(applyDims(load.index())));
            }
        }.apply(expr);
    }

    /** Joins neighbouring axes that every access walks through as one. */
    private void mergeAxes() {
        for (int inner = axes.rank() - 1; inner > 0; inner--) {
            Symbol high = axes.symbols().get(inner - 1);
            Symbol low = axes.symbols().get(inner);
            Dim length = axes.extents().get(inner);
            if (positions().stream().allMatch(position -> continues(position, high, low, length))) {
                Dim extent = axes.extents().get(inner - 1).times(length);
                Symbol both = Symbol.index(extent);
                substitute(new Rewriter().bind(high, Dim.ZERO).bind(low, both.dim()));
                axes = new Axes(
                        Indices.with(Indices.without(axes.symbols(), inner), inner - 1, both),
                        Indices.with(Indices.without(axes.extents(), inner), inner - 1, extent));
            }
        }
    }

    private void substitute(Rewriter rewriter) {
        body = rewriter.apply(body);
        index = rewriter.applyDims(index);
    }

    private static boolean continues(Dim position, Symbol high, Symbol low, Dim length) {
        Dim step = position.slope(low);
        return step != null && Objects.equals(step.times(length), position.slope(high));
    }

    /** Every address and every other use of the index. */
    private List<Dim> positions() {
        List<Dim> positions = new ArrayList<>(index);
        for (Expr part : Walker.parts(body)) {
            switch (part.term()) {
                case Term.Load load -> positions.add(load.index().getFirst());
                case Term.Size size -> positions.add(size.dim());
                case Term.Result result -> positions.addAll(result.fold().axes().extents());
                default -> {}
            }
        }
        return positions;
    }

    /** The axes on which the folds depend, or the others. Each fold runs once for all points of the others. */
    private Axes rowAxes(boolean ofFolds) {
        List<Expr> results = folds.isEmpty() ? List.of() : Cost.outerResults(body);
        return axes.select(IntStream.range(0, axes.rank())
                .filter(axis -> ofFolds
                        == results.stream()
                                .anyMatch(result ->
                                        result.symbols().contains(axes.symbols().get(axis))))
                .boxed()
                .toList());
    }

    private Lowering start(int team) {
        Lowering lowering = new Lowering(tensor -> Objects.requireNonNull(flatViews.get(tensor)), team);
        lowering.assumePositive(axes.extents());
        lowering.assumePositive(shape);
        return lowering;
    }

    private Call finish(Lowering lowering, Local task, Axes tasks) {
        // No task runs for an empty output, even where the empty axis is one that tasks loop over.
        Dim count = Dim.product(shape);
        return lowering.finish(task, tasks.count().min(count), count.times(cost));
    }

    private Axes slice(int from, int to) {
        return axes.select(IntStream.range(from, to).boxed().toList());
    }

    private Call inLoops() {
        Lowering lowering = start(1);
        Local task = lowering.code().local(Scalar.I32);
        Runnable store = () -> lowering.store(output, index, List.of(body));
        if (axes.rank() == 0 || (!folds.isEmpty() && rowAxes(false).rank() > 0)) {
            lowering.bind(rowAxes(true), task);
            lowering.loops(rowAxes(false), store);
            return finish(lowering, task, rowAxes(true));
        }
        int first = axes.rank() - 1;
        long chunk = Math.max(1, TASK_COST / cost);
        if (walksAlong(axes.symbols().getLast())) {
            chunk = Math.ceilDiv(chunk, RUN_OF_VECTORS) * RUN_OF_VECTORS;
        }
        Dim last = axes.extents().getLast();
        if (last.isAtMost(Dim.of(chunk))) {
            while (first > 0 && slice(first, axes.rank()).typicalCount() < 32 && fits(first - 1, chunk)) {
                first--;
            }
            lowering.bind(slice(0, first), task);
            lowering.loops(slice(first, axes.rank()), store);
            return finish(lowering, task, slice(0, first));
        }
        Dim chunks = last.ceilDiv(chunk);
        Symbol part = Symbol.index(chunks);
        Axes tasks = new Axes(Indices.with(axes.symbols(), first, part), Indices.with(axes.extents(), first, chunks));
        lowering.bind(tasks, task);
        Operand from = lowering.value(part.dim().times(chunk));
        Operand end = lowering.value(part.dim().plus(1).times(chunk));
        Operand to = lowering.code().compute(Prim.MIN, Scalar.I32, end, lowering.value(last));
        lowering.loop(axes.symbols().getLast(), from, to, store);
        return finish(lowering, task, tasks);
    }

    /** Whether neighbours along an axis read neighbouring elements, so that they can share vectors. */
    private boolean walksAlong(Symbol axis) {
        return positions().stream()
                .map(position -> position.slope(axis))
                .allMatch(slope -> slope != null && (slope.is(0) || slope.is(1)));
    }

    private boolean fits(int firstAxis, long chunk) {
        return slice(firstAxis, axes.rank()).count().isAtMost(Dim.of(chunk));
    }

    private Call inThreads() {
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
