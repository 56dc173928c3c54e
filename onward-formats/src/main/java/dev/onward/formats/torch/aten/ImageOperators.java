package dev.onward.formats.torch.aten;

import static dev.onward.ir.Scalar.F64;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.formats.torch.values.Special;
import dev.onward.formats.torch.values.Tuple;
import dev.onward.formats.torch.values.Values;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Extents;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.Regions;
import dev.onward.ops.Resampling;
import dev.onward.ops.Resampling.Alignment;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Resizes;
import dev.onward.ops.Sampler;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import dev.onward.ops.Suppression;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Resizing, sampling and torchvision's operators on boxes. */
final class ImageOperators {
    static final String NMS_BY_CLASS = "torchvision._batched_nms_vanilla";

    private static final double CUBIC = -0.75;
    private static final double SMOOTH_CUBIC = -0.5;

    private ImageOperators() {}

    static void register(Table t) {
        t.add(
                "upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d",
                "self, output_size, scale_factors=None, *more",
                c -> resize(c, c.name(), false, scales(c, 2)));
        t.add(
                "upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d _upsample_bilinear2d_aa _upsample_bicubic2d_aa",
                "self, output_size, align_corners, scale_factors=None, *more",
                c -> resize(c, c.name(), c.flag(2), scales(c, 3)));
        t.add(
                "__interpolate",
                "input, size=None, scale_factor=None, mode=nearest, align_corners=None, recompute_scale_factor=None, antialias=False",
                c -> {
                    c.refuseIf(c.text(3).equals("area"), "the mode area");
                    List<Expr> scales = c.get(2) instanceof Expr scale
                            ? Collections.nCopies(c.self().rank() - 2, scale)
                            : c.numbers(2);
                    Val resized = resize(c, c.text(3) + (c.flag(6) ? "_aa" : ""), c.flag(4), scales);
                    // Until it was made an option, the scale was always worked out again from the sizes.
                    return scales.isEmpty() || (c.has(5) && !c.flag(5))
                            ? resized
                            : c.invoke(
                                    c.name(),
                                    c.get(0),
                                    c.context()
                                            .list(resized.shape().stream()
                                                    .skip(2)
                                                    .map(size -> size.to(I64))
                                                    .toList()),
                                    Values.NONE,
                                    c.get(3),
                                    c.get(4),
                                    false,
                                    c.get(6));
                });
        t.add(
                "grid_sampler grid_sampler_2d grid_sampler_3d",
                "input, grid, interpolation_mode, padding_mode, align_corners=True",
                c -> new Sampler(
                                List.of(Sampler.Kernel.LINEAR, Sampler.Kernel.NEAREST, Sampler.Kernel.CUBIC)
                                        .get(c.small(2)),
                                List.of(Sampler.Edge.ZEROS, Sampler.Edge.BORDER, Sampler.Edge.REFLECTION)
                                        .get(c.small(3)),
                                c.flag(4))
                        .sample(c.g(), c.self(), c.tensor(1)));
        t.add(
                "affine_grid_generator",
                "theta, size, align_corners=True",
                c -> Sampler.affineGrid(
                        c.g(),
                        c.self(),
                        c.sizes(1).getFirst(),
                        Extents.sizes(c.g(), Indices.from(c.sizes(1), 2)),
                        c.flag(2)));
        t.add("torchvision.nms", "dets, scores, iou_threshold", ImageOperators::suppress);
        t.add(
                NMS_BY_CLASS,
                "boxes, scores, idxs, iou_threshold",
                c -> Suppression.byLabel(c.g(), c.self(), c.tensor(1), c.tensor(2), c.number(3)));
        t.add(
                "torchvision.roi_align",
                "input, rois, spatial_scale, pooled_height, pooled_width, sampling_ratio, aligned=False",
                c -> Regions.align(c.g(), c.self(), bins(c), Math.max(0, c.small(5)), c.flag(6), false));
        t.add(
                "torchvision.roi_pool",
                "input, rois, spatial_scale, pooled_height, pooled_width",
                c -> Tuple.of(List.of(Regions.maxPool(c.g(), c.self(), bins(c)), Special.UNINITIALISED)));
        t.add("torchvision._cuda_version", "", _ -> -1);
    }

    /** The scales are a list, or else the remaining arguments. */
    private static List<Expr> scales(Call c, int first) {
        return IntStream.range(first, c.arguments().size())
                .boxed()
                .flatMap(at -> c.numbers(at).stream())
                .toList();
    }

    /** The mode is an operator's name, or Python's word for it. */
    private static Val resize(Call c, String mode, boolean corners, List<Expr> scales) {
        Val x = c.self();
        int rank = x.rank() - 2;
        boolean nearest = mode.contains("nearest");
        Alignment alignment = nearest
                ? (mode.contains("exact") ? Alignment.SHIFTED : Alignment.ORIGINS)
                : corners ? Alignment.CORNERS : Alignment.EDGES;
        List<Dim> sizes = c.get(1) instanceof Expr ? Collections.nCopies(rank, c.size(1)) : c.sizes(1);
        if (Math.max(sizes.size(), scales.size()) != rank) {
            throw new OnwardException(
                    "expected " + rank + " sizes or scales, but found " + Math.max(sizes.size(), scales.size()));
        }
        List<Resampling> axes = new ArrayList<>();
        for (int i = 0; i < rank; i++) {
            Dim size = sizes.isEmpty()
                    ? Resampling.byScale(c.g(), x, 2 + i, scales.get(i).to(F64), alignment)
                            .output()
                    : Extents.size(c.g(), sizes.get(i));
            axes.add(
                    scales.size() == rank && !corners
                            ? Resampling.of(c.g(), x, 2 + i, size, scales.get(i).to(F64), Expr.of(F64, 1), alignment)
                            : Resampling.toSize(c.g(), x, 2 + i, size, alignment));
        }
        if (nearest) {
            return Resizes.nearest(c.g(), x, axes, Resizes.Rounding.DOWN);
        }
        boolean smooth = mode.endsWith("_aa");
        return Resizes.interpolate(
                c.g(),
                x,
                axes,
                mode.contains("cubic")
                        ? Resizes.Filter.cubic(smooth ? SMOOTH_CUBIC : CUBIC, smooth, smooth)
                        : Resizes.Filter.linear(smooth, smooth));
    }

    private static Val suppress(Call c) {
        GraphBuilder g = c.g();
        Val boxes = Reshapes.unsqueeze(g, c.self(), List.of(0));
        Val scores = Reshapes.unsqueeze(g, c.tensor(1), List.of(0, 1));
        Val kept = Suppression.select(g, boxes, scores, false, new Suppression.Limits(boxes.dim(1), c.number(2), null));
        return Slices.select(g, kept, 1, Dim.of(2));
    }

    /** Each row is the number of an image, then the box. */
    private static Regions.Bins bins(Call c) {
        GraphBuilder g = c.g();
        Val rows = c.tensor(1);
        Operands.requireShape(g, "boxes", rows, rows.dim(0), Dim.of(5));
        Val images = Elementwise.cast(g, Slices.select(g, rows, 1, Dim.ZERO), ElementType.INT32);
        return new Regions.Bins(
                Shapes.narrow(g, rows, 1, Dim.ONE, Dim.of(4)),
                images,
                c.number(2),
                Extents.size(g, c.size(3)),
                Extents.size(g, c.size(4)));
    }
}
