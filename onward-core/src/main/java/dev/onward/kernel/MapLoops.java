package dev.onward.kernel;

import dev.onward.ir.Atom;
import dev.onward.ir.Axes;
import dev.onward.ir.Dim;
import dev.onward.ir.Op;
import dev.onward.ir.Prim;
import dev.onward.ir.Rewriter;
import dev.onward.ir.Scalar;
import dev.onward.ir.Symbol;
import dev.onward.ir.Val;
import dev.onward.kernel.Operand.Local;
import dev.onward.ops.Indices;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** The schedule of a map for a few threads: a task is a loop over part of the output. */
final class MapLoops extends MapLowering {
    /** The work of a task of the loop schedule: enough to hide its set-up, and little enough to balance. */
    private static final int TASK_COST = 1 << 14;
    /** A task that can be vectorised has a multiple of this many elements, which fill a few of the widest vectors. */
    private static final int RUN_OF_VECTORS = 64;

    private static final int SHORTEST_RUN = 16;

    MapLoops(Op.Map map, View output, Function<Val, View> views) {
        super(map, output, views);
    }

    @Override
    Call lower() {
        splitLastAxis();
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

    /** Cuts the last axis into runs inside which no index is divided, as it is where a reshape has joined heads. */
    private void splitLastAxis() {
        if (axes.rank() == 0
                || !axes.extents().getLast().isConstant()
                || walksAlong(axes.symbols().getLast())) {
            return;
        }
        Symbol last = axes.symbols().getLast();
        long length = axes.extents().getLast().value();
        long run = positions().stream()
                .flatMap(position -> position.products().stream())
                .flatMap(product -> product.factors().stream())
                .mapToLong(atom -> atom instanceof Atom.Binary(Atom.Kind kind, Dim left, Dim right)
                                && (kind == Atom.Kind.FLOOR_DIV || kind == Atom.Kind.MOD)
                                && right.isConstant()
                                && left.symbols().contains(last)
                        ? right.value()
                        : length)
                .min()
                .orElse(length);
        if (run >= SHORTEST_RUN && run < length && length % run == 0) {
            Axes parts = Axes.over(Dim.list(length / run, run));
            substitute(new Rewriter().bind(last, Axes.flatten(parts.index(), parts.extents())));
            Axes outer = slice(0, axes.rank() - 1);
            axes = new Axes(
                    Indices.join(outer.symbols(), parts.symbols()), Indices.join(outer.extents(), parts.extents()));
        }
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

    private Axes slice(int from, int to) {
        return axes.select(IntStream.range(from, to).boxed().toList());
    }
}
