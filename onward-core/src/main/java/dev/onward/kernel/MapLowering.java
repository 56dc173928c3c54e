package dev.onward.kernel;

import dev.onward.ir.Axes;
import dev.onward.ir.Cost;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.Fold;
import dev.onward.ir.Op;
import dev.onward.ir.Rewriter;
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
public abstract sealed class MapLowering permits MapLoops, MapThreads {
    final Map<Val, View> flatViews = new HashMap<>();
    private final List<Dim> shape;
    final View output;
    final List<Fold> folds;
    final long cost;
    Axes axes;
    List<Dim> index;
    Expr body;

    MapLowering(Op.Map map, View output, Function<Val, View> views) {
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
        MapLowering lowering =
                schedule == Schedule.LOOPS ? new MapLoops(map, output, storage) : new MapThreads(map, output, storage);
        lowering.mergeAxes();
        return lowering.lower();
    }

    abstract Call lower();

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

    final void substitute(Rewriter rewriter) {
        body = rewriter.apply(body);
        index = rewriter.applyDims(index);
    }

    private static boolean continues(Dim position, Symbol high, Symbol low, Dim length) {
        Dim step = position.slope(low);
        return step != null && Objects.equals(step.times(length), position.slope(high));
    }

    /** Every address and every other use of the index. */
    final List<Dim> positions() {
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
    final Axes rowAxes(boolean ofFolds) {
        List<Expr> results = folds.isEmpty() ? List.of() : Cost.outerResults(body);
        return axes.select(IntStream.range(0, axes.rank())
                .filter(axis -> ofFolds
                        == results.stream()
                                .anyMatch(result ->
                                        result.symbols().contains(axes.symbols().get(axis))))
                .boxed()
                .toList());
    }

    final Lowering start(int team) {
        Lowering lowering = new Lowering(tensor -> Objects.requireNonNull(flatViews.get(tensor)), team);
        lowering.assumePositive(axes.extents());
        lowering.assumePositive(shape);
        return lowering;
    }

    final Call finish(Lowering lowering, Local task, Axes tasks) {
        // No task runs for an empty output, even where the empty axis is one that tasks loop over.
        Dim count = Dim.product(shape);
        return lowering.finish(task, tasks.count().min(count), count.times(cost));
    }
}
