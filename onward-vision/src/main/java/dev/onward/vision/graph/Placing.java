package dev.onward.vision.graph;

import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.F64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;

/**
 * Where a transformed image lies on the original, along one axis. Coordinates are continuous, with 0 at the outer edge
 * of the first pixel.
 *
 * @param length the size of the original
 * @param scale with {@code offset}, a 64-bit float on the host
 */
public record Placing(Dim length, Expr scale, Expr offset) {
    public static Placing of(Dim length) {
        return new Placing(length, Expr.of(F64, 1), Expr.of(F64, 0));
    }

    public Placing resized(Dim from, Dim to) {
        return new Placing(length, scale.mul(from.to(F64)).div(to.to(F64)), offset);
    }

    /** After a crop, or padding if {@code start} is negative. */
    public Placing from(Dim start) {
        return new Placing(length, scale, offset.add(scale.mul(start.to(F64))));
    }

    public Placing flipped(Dim size) {
        return new Placing(length, scale.neg(), from(size).offset);
    }

    /** The coordinate on the original, limited to it. */
    Expr original(Expr coordinate) {
        return coordinate.mul(scale.to(F32)).add(offset.to(F32)).max(0).min(length.to(F32));
    }

    /** Where the centre of a pixel of the original has gone. */
    Expr transformed(Dim pixel) {
        return transformed(pixel, 0.5);
    }

    /** The same for any point of the pixel, from 0 to 1. */
    Expr transformed(Dim pixel, double point) {
        return pixel.to(F32).add(point).sub(offset.to(F32)).div(scale.to(F32));
    }
}
