package dev.onward.ops;

import dev.onward.ir.Expr;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** An upright box, as x1, y1, x2, y2. */
public record Box(List<Expr> corners) {
    /** From four fields: the corners, or if {@code centred} the centre and the sizes. */
    public static Box of(IntFunction<Expr> field, boolean centred) {
        return new Box(IntStream.range(0, 4)
                .mapToObj(i -> centred
                        ? field.apply(i % 2).add(field.apply(2 + i % 2).mul(i < 2 ? -0.5 : 0.5))
                        : field.apply(i))
                .toList());
    }

    /** The width for axis 0 and the height for axis 1. */
    Expr size(int axis) {
        return corners.get(2 + axis).sub(corners.get(axis));
    }

    Expr centre(int axis) {
        return corners.get(axis).add(size(axis).mul(0.5));
    }

    /** Zero for a box that is turned inside out. */
    Expr area() {
        return size(0).max(0).mul(size(1).max(0));
    }

    List<Expr> centred() {
        return List.of(centre(0), centre(1), size(0), size(1));
    }

    /** Moves the high corner, to go between boxes that include their last pixel and boxes that do not. */
    Box grown(double by) {
        return by == 0 ? this : of(i -> i < 2 ? corners.get(i) : corners.get(i).add(by), false);
    }

    /** R-CNN's regression: two shifts in units of the sizes, then the logarithms of two factors, up to a limit. */
    public Box moved(IntFunction<Expr> delta, double limit) {
        return of(
                i -> i < 2
                        ? delta.apply(i).mul(size(i)).add(centre(i))
                        : delta.apply(i).min(limit).exp().mul(size(i - 2)),
                true);
    }

    Box clipped(Expr right, Expr bottom) {
        return of(i -> corners.get(i).min(i % 2 == 0 ? right : bottom).max(0), false);
    }
}
