package dev.onward.ir;

import dev.onward.OnwardException;
import java.util.ArrayList;
import java.util.List;

/** How a filter slides over the spatial axes of an input. */
public record Window(List<Axis> axes) {
    /**
     * Output position {@code p} reads the inputs {@code p * stride + tap * dilation - before}, for each tap below
     * {@code size}. Padding may be negative.
     */
    public record Axis(int size, int stride, int dilation, Dim before, Dim after) {
        public Axis {
            if (size < 1 || stride < 1 || dilation < 1 || (size - 1L) * dilation >= Sizes.LIMIT) {
                throw new OnwardException("expected a positive window size, stride and dilation, but found " + size
                        + ", " + stride + " and " + dilation);
            }
        }

        /** The same padding on both sides. */
        public static Axis of(int size, int stride, int padding) {
            return new Axis(size, stride, 1, Dim.of(padding), Dim.of(padding));
        }

        /** The number of inputs from the first tap to the last. */
        public int span() {
            return (size - 1) * dilation + 1;
        }

        public Dim outputSize(Dim input) {
            return input.plus(before).plus(after).minus(span()).floorDiv(stride).plus(1);
        }

        public Dim source(Dim position, Dim tap) {
            return position.times(stride).plus(tap.times(dilation)).minus(before);
        }
    }

    public static Window of(Axis... axes) {
        return new Window(List.of(axes));
    }

    public int rank() {
        return axes.size();
    }

    public Axis axis(int axis) {
        return axes.get(axis);
    }

    public List<Dim> sizes() {
        return axes.stream().map(axis -> Dim.of(axis.size)).toList();
    }

    /** The input position that a tap of an output position reads, which may lie in the padding. */
    public List<Dim> source(List<Dim> position, List<Dim> tap) {
        List<Dim> source = new ArrayList<>();
        for (int axis = 0; axis < rank(); axis++) {
            source.add(axis(axis).source(position.get(axis), tap.get(axis)));
        }
        return source;
    }
}
