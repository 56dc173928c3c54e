package dev.onward.formats.onnx;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Extents;
import dev.onward.ops.Indices;
import dev.onward.ops.Resampling;
import dev.onward.ops.Resampling.Alignment;
import dev.onward.ops.Resizes;
import java.util.List;
import java.util.stream.IntStream;

/** Resize, and Upsample that it replaced. */
final class ResizeOperators {
    private ResizeOperators() {}

    static void register(Operators ops) {
        ops.add("Upsample", 1, n -> legacy(n, literals(1, 1, n.real("height_scale"), n.real("width_scale"))));
        ops.add("Upsample", 7, n -> legacy(n, literals(n.reals("scales"))));
        ops.add("Upsample", 9, n -> legacy(n, n.g().read(n.input(1))));
        ops.add("Resize", 10, n -> legacy(n, n.g().read(n.input(1))));
        ops.add("Resize", 11, ResizeOperators::resize);
    }

    private static List<Expr> literals(float... values) {
        return IntStream.range(0, values.length)
                .mapToObj(i -> Expr.of(Scalar.F32, values[i]))
                .toList();
    }

    private static Val legacy(NodeContext n, List<Expr> scales) {
        List<Resampling> axes = byScales(n, Indices.range(0, n.input(0).rank()), scales, Alignment.ORIGINS);
        return n.choice("mode", "nearest", "linear", "bilinear").equals("nearest")
                ? Resizes.nearest(n.g(), n.input(0), axes, Resizes.Rounding.BY_SCALE)
                : Resizes.interpolate(n.g(), n.input(0), axes, Resizes.Filter.linear(false, false));
    }

    private static Val resize(NodeContext n) {
        GraphBuilder g = n.g();
        List<Integer> which = n.axesOrAll(4);
        Alignment alignment = alignment(n);
        // An empty tensor stands for an input that is left out.
        List<Expr> scales = n.hasInput(2) ? g.read(n.input(2)) : List.of();
        List<Dim> sizes = n.hasInput(3) ? n.dims(3) : List.of();
        if (scales.isEmpty() == sizes.isEmpty()) {
            throw new OnwardException(
                    "expected either scales or sizes, but found " + (sizes.isEmpty() ? "neither" : "both"));
        }
        List<Resampling> axes =
                sizes.isEmpty() ? byScales(n, which, scales, alignment) : toSizes(n, which, sizes, alignment);
        if (alignment != Alignment.CROP) {
            return sample(n, axes);
        }
        List<Expr> region = g.read(n.input(1));
        requireCount("bounds of the region", region, 2 * axes.size());
        List<Resampling> crops = IntStream.range(0, axes.size())
                .mapToObj(i -> axes.get(i).cropped(region.get(i), region.get(axes.size() + i)))
                .toList();
        Expr outside = Expr.of(n.input(0).scalar(), n.real("extrapolation_value", 0));
        return Resizes.fillOutside(g, sample(n, crops), crops, outside);
    }

    private static Val sample(NodeContext n, List<Resampling> axes) {
        boolean antialias = n.flag("antialias", false);
        boolean exclude = n.flag("exclude_outside", false);
        return switch (n.choice("mode", "nearest", "linear", "cubic")) {
            case "nearest" -> Resizes.nearest(n.g(), n.input(0), axes, rounding(n));
            case "linear" -> Resizes.interpolate(n.g(), n.input(0), axes, Resizes.Filter.linear(antialias, exclude));
            default ->
                Resizes.interpolate(
                        n.g(),
                        n.input(0),
                        axes,
                        Resizes.Filter.cubic(n.real("cubic_coeff_a", -0.75f), antialias, exclude));
        };
    }

    private static Alignment alignment(NodeContext n) {
        String mode = n.string("coordinate_transformation_mode", "half_pixel");
        return switch (mode) {
            case "half_pixel" -> Alignment.EDGES;
            case "pytorch_half_pixel" -> Alignment.EDGES_OR_FIRST;
            case "half_pixel_symmetric" -> Alignment.CENTRES;
            case "align_corners" -> Alignment.CORNERS;
            case "asymmetric" -> Alignment.ORIGINS;
            case "tf_half_pixel_for_nn" -> Alignment.SHIFTED;
            case "tf_crop_and_resize" -> Alignment.CROP;
            default -> throw new OnwardException("the coordinate transformation '" + mode + "' is not supported");
        };
    }

    private static Resizes.Rounding rounding(NodeContext n) {
        return switch (n.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")) {
            case "round_prefer_floor" -> Resizes.Rounding.HALF_DOWN;
            case "round_prefer_ceil" -> Resizes.Rounding.HALF_UP;
            case "floor" -> Resizes.Rounding.DOWN;
            default -> Resizes.Rounding.UP;
        };
    }

    private static List<Resampling> byScales(
            NodeContext n, List<Integer> axes, List<Expr> scales, Alignment alignment) {
        requireCount("scales", scales, axes.size());
        return Indices.zip(
                axes, scales, (axis, scale) -> Resampling.byScale(n.g(), n.input(0), axis, scale, alignment));
    }

    private static List<Resampling> toSizes(NodeContext n, List<Integer> axes, List<Dim> sizes, Alignment alignment) {
        GraphBuilder g = n.g();
        Val x = n.input(0);
        requireCount("sizes", sizes, axes.size());
        List<Resampling> stretched =
                Indices.zip(axes, sizes, (axis, size) -> Resampling.toSize(g, x, axis, size, alignment));
        String policy = n.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
        if (policy.equals("stretch")) {
            return stretched;
        }
        Expr scale = stretched.stream()
                .map(axis -> axis.to().div(axis.from()))
                .reduce(policy.equals("not_larger") ? Expr::min : Expr::max)
                .orElseThrow();
        return axes.stream()
                .map(axis -> {
                    Dim size = Dim.of(x.dim(axis).to(Scalar.F64).mul(scale).add(0.5));
                    return Resampling.of(g, x, axis, Extents.size(g, size), scale, scale.constant(1), alignment);
                })
                .toList();
    }

    private static void requireCount(String what, List<?> values, int count) {
        if (values.size() != count) {
            throw new OnwardException("expected " + count + " " + what + ", but found " + values.size());
        }
    }
}
