package dev.onward.ir;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** An index space: a symbol for each axis, and the extent that it runs over. */
public record Axes(List<Symbol> symbols, List<Dim> extents) {
    /** What the cost models assume for a size that is known only at run time. */
    private static final double TYPICAL_SIZE = 64;

    public static Axes over(List<Dim> extents) {
        return new Axes(extents.stream().map(Symbol::index).toList(), List.copyOf(extents));
    }

    /** The general point of this space. Its coordinate on an axis of length 1 is 0. */
    public List<Dim> index() {
        return symbols.stream().map(Symbol::dim).toList();
    }

    public List<Dim> zeros() {
        return Collections.nCopies(rank(), Dim.ZERO);
    }

    public int rank() {
        return symbols.size();
    }

    public Dim count() {
        return Dim.product(extents);
    }

    /** The axes at these positions, in this order. */
    public Axes select(List<Integer> positions) {
        return new Axes(
                positions.stream().map(symbols::get).toList(),
                positions.stream().map(extents::get).toList());
    }

    /** These axes, with a new last one that counts runs of the old. */
    public Axes inRunsOf(int run) {
        List<Symbol> newSymbols = new ArrayList<>(symbols);
        List<Dim> newExtents = new ArrayList<>(extents);
        newExtents.set(rank() - 1, extents.getLast().floorDiv(run));
        newSymbols.set(rank() - 1, Symbol.index(newExtents.getLast()));
        return new Axes(newSymbols, newExtents);
    }

    /** A guess at the number of points, for cost models. */
    public double typicalCount() {
        return typicalCount(extents);
    }

    public static double typicalCount(List<Dim> extents) {
        double count = 1;
        for (Dim extent : extents) {
            Range range = extent.range();
            count *= Math.max(range.min(), Math.min(range.max(), TYPICAL_SIZE));
        }
        return count;
    }

    /** The row-major position of an index. */
    public static Dim flatten(List<Dim> index, List<Dim> shape) {
        Dim flat = Dim.ZERO;
        for (int axis = 0; axis < shape.size(); axis++) {
            flat = flat.times(shape.get(axis)).plus(index.get(axis));
        }
        return flat;
    }

    /** The index at a row-major position. */
    public static List<Dim> unflatten(Dim flat, List<Dim> shape) {
        List<Dim> index = new ArrayList<>();
        Dim rest = flat;
        for (int axis = shape.size() - 1; axis >= 0; axis--) {
            Dim size = shape.get(axis);
            boolean outermost = shape.subList(0, axis).stream().allMatch(outer -> outer.is(1));
            index.addFirst(size.is(1) ? Dim.ZERO : outermost ? rest : rest.mod(size));
            rest = rest.floorDiv(size);
        }
        return index;
    }
}
