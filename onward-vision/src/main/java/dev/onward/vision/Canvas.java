package dev.onward.vision;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ir.Scalar.F32;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Images;
import dev.onward.ops.Indices;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Sampler;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import dev.onward.ops.Tuples;
import dev.onward.vision.graph.Geometry;
import dev.onward.vision.graph.Placing;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/**
 * An image on its way through the steps, while the graph is built.
 *
 * @param pixels [1, channels, height, width]
 * @param isWarped whether the placings have lost track of the original
 */
record Canvas(
        GraphBuilder g,
        Val pixels,
        PixelFormat format,
        Placing columns,
        Placing rows,
        boolean isWarped,
        boolean isPlanar) {
    /** From pixels as an {@link Image} holds them. NV12 becomes RGB. */
    static Canvas of(GraphBuilder g, Val image, PixelFormat format) {
        Val pixels = format == PixelFormat.NV12
                ? Colours.fromNv12(g, image)
                : Reshapes.unsqueeze(g, Shapes.transpose(g, image, List.of(2, 0, 1)), List.of(0));
        PixelFormat shown = format == PixelFormat.NV12 ? PixelFormat.RGB : format;
        return new Canvas(g, pixels, shown, Placing.of(pixels.dim(3)), Placing.of(pixels.dim(2)), false, false);
    }

    Dim width() {
        return pixels.dim(3);
    }

    Dim height() {
        return pixels.dim(2);
    }

    /** [height, width, channels], or if planar [channels, height, width]. */
    Val result() {
        Val planes = Slices.select(g, pixels, 0, Dim.ZERO);
        return isPlanar ? planes : Shapes.transpose(g, planes, List.of(1, 2, 0));
    }

    Geometry geometry() {
        if (isWarped) {
            throw new OnwardException("results cannot be taken back through a warp; warp the image beforehand");
        }
        return new Geometry(width(), height(), columns, rows);
    }

    private Canvas with(Val values, PixelFormat channels) {
        return new Canvas(g, values, channels, columns, rows, isWarped, isPlanar);
    }

    private Canvas moved(Val values, Placing across, Placing down) {
        return new Canvas(g, values, format, across, down, isWarped, isPlanar);
    }

    Canvas planar(boolean planar) {
        return new Canvas(g, pixels, format, columns, rows, isWarped, planar);
    }

    Canvas resized(Dim width, Dim height, Resampler resampler) {
        return moved(
                resampler.resize(g, pixels, height, width),
                columns.resized(width(), width),
                rows.resized(height(), height));
    }

    /** A rectangle in this image's coordinates. Wherever it reaches outside, it is filled. */
    Canvas window(Dim left, Dim top, Dim width, Dim height, double fill) {
        Val values = g.map(pixels.element(), sized(width, height), index -> {
            List<Dim> source = List.of(
                    index.get(0),
                    index.get(1),
                    index.get(2).plus(top),
                    index.get(3).plus(left));
            return Expr.when(
                    Indices.inside(source, pixels.shape()), () -> pixels.at(source), () -> sample(Expr.of(F32, fill)));
        });
        return moved(values, columns.from(left), rows.from(top));
    }

    Canvas flipped(boolean horizontally) {
        int axis = horizontally ? 3 : 2;
        Val values = g.map(
                pixels.element(),
                pixels.shape(),
                index -> pixels.at(
                        Indices.with(index, axis, pixels.dim(axis).minus(1).minus(index.get(axis)))));
        return horizontally
                ? moved(values, columns.flipped(width()), rows)
                : moved(values, columns, rows.flipped(height()));
    }

    /** @param inverse the two rows of the matrix that takes an output pixel to its source */
    Canvas warped(double[] inverse, Dim width, Dim height, double fill) {
        Val raised = Elementwise.apply(
                g, FLOAT32, List.of(pixels), value -> value.getFirst().to(F32).sub(fill));
        Val values = g.map(pixels.element(), sized(width, height), index -> {
            Expr x = index.get(3).to(F32);
            Expr y = index.get(2).to(F32);
            Expr column = x.mul(inverse[0]).add(y.mul(inverse[1]).add(inverse[2]));
            Expr row = x.mul(inverse[3]).add(y.mul(inverse[4]).add(inverse[5]));
            return sample(
                    Images.sample(raised, Sampler.Kernel.LINEAR, Sampler.Edge.ZEROS, index.subList(0, 2), row, column)
                            .add(fill));
        });
        return new Canvas(g, values, format, columns, rows, true, isPlanar);
    }

    Canvas coloured(PixelFormat target) {
        return target == format ? this : with(Colours.convert(g, pixels, format, target), target);
    }

    Canvas normalised(double[] mean, double[] deviation) {
        for (double[] values : List.of(mean, deviation)) {
            if (values.length != 1 && values.length != format.channels()) {
                throw new OnwardException("expected one mean and deviation, or one for each of " + format.channels()
                        + " channels, but found " + values.length);
            }
        }
        double white = Colours.white(pixels.element());
        Val values = g.map(FLOAT32, pixels.shape(), index -> {
            Function<double[], Expr> own = all -> Tuples.pick(
                    index.get(1),
                    Arrays.stream(all)
                            .mapToObj(value -> Expr.of(F32, value * white))
                            .toList());
            return pixels.at(index).to(F32).sub(own.apply(mean)).div(own.apply(deviation));
        });
        return with(values, format);
    }

    Canvas converted(ElementType type) {
        return type == pixels.element()
                ? this
                : with(
                        Elementwise.apply(
                                g,
                                type,
                                List.of(pixels),
                                value -> Images.quantise(value.getFirst().to(F32), type)),
                        format);
    }

    private Expr sample(Expr value) {
        return Images.quantise(value, pixels.element());
    }

    private List<Dim> sized(Dim width, Dim height) {
        return List.of(Dim.ONE, pixels.dim(1), height, width);
    }
}
