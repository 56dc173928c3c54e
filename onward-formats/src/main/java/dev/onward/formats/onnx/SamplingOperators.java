package dev.onward.formats.onnx;

import static dev.onward.ElementType.FLOAT32;
import static dev.onward.ElementType.INT64;
import static dev.onward.ir.Scalar.F32;
import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.Columns;
import dev.onward.ops.Extents;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.Regions;
import dev.onward.ops.Sampler;
import dev.onward.ops.Shapes;
import java.util.List;
import java.util.function.Function;

/** Operators that read an image at places that the data gives, and Col2Im. */
final class SamplingOperators {
    private SamplingOperators() {}

    static void register(Operators ops) {
        ops.add("GridSample", 16, SamplingOperators::gridSample);
        ops.add("AffineGrid", 20, SamplingOperators::affineGrid);
        ops.add("RoiAlign", 10, n -> roiAlign(n, false));
        ops.add(
                "RoiAlign",
                16,
                n -> roiAlign(
                        n,
                        n.choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel")
                                .equals("half_pixel")));
        ops.add("MaxRoiPool", 1, SamplingOperators::maxRoiPool);
        ops.add("DeformConv", 19, SamplingOperators::deformConv);
        ops.add("Col2Im", 18, SamplingOperators::col2Im);
    }

    private static Val gridSample(NodeContext n) {
        Sampler.Kernel kernel = switch (n.choice("mode", "linear", "nearest", "cubic", "bilinear", "bicubic")) {
            case "nearest" -> Sampler.Kernel.NEAREST;
            case "cubic", "bicubic" -> Sampler.Kernel.CUBIC;
            default -> Sampler.Kernel.LINEAR;
        };
        return new Sampler(kernel, Choices.of(n, "padding_mode", Sampler.Edge.ZEROS), n.flag("align_corners", false))
                .sample(n.g(), n.input(0), n.input(1));
    }

    private static Val affineGrid(NodeContext n) {
        List<Dim> size = Extents.sizes(n.g(), n.g().readDims(n.input(1)));
        return Sampler.affineGrid(
                n.g(), n.input(0), size.getFirst(), Indices.from(size, 2), n.flag("align_corners", false));
    }

    private static Regions.Bins bins(NodeContext n, Val boxes, Val images, long height, long width) {
        return new Regions.Bins(boxes, images, Expr.of(F32, n.real("spatial_scale", 1)), Dim.of(height), Dim.of(width));
    }

    private static Val roiAlign(NodeContext n, boolean halfPixel) {
        return Regions.align(
                n.g(),
                n.input(0),
                bins(n, n.input(1), n.input(2), n.positive("output_height", 1), n.positive("output_width", 1)),
                Math.toIntExact(n.integer("sampling_ratio", 0)),
                halfPixel,
                n.choice("mode", "avg", "max").equals("max"));
    }

    private static Val maxRoiPool(NodeContext n) {
        GraphBuilder g = n.g();
        Val rows = n.input(1);
        Operands.requireShape(g, "boxes", rows, rows.dim(0), Dim.of(5));
        Val images = g.map(
                INT64,
                List.of(rows.dim(0)),
                index -> rows.at(index.getFirst(), Dim.ZERO).to(I64));
        long[] size = n.integers("pooled_shape", 2, 1);
        return Regions.maxPool(
                g, n.input(0), bins(n, Shapes.narrow(g, rows, 1, Dim.ONE, Dim.of(4)), images, size[0], size[1]));
    }

    private static Val deformConv(NodeContext n) {
        var deformation = new Columns.Deformation(n.input(2), n.optional(4), n.positive("offset_group", 1));
        return Columns.deformedConv(
                n.g(),
                n.input(0),
                n.input(1),
                n.optional(3),
                WindowAttributes.ofFilter(n, n.input(0), n.input(1)),
                n.positive("group", 1),
                deformation);
    }

    private static Val col2Im(NodeContext n) {
        GraphBuilder g = n.g();
        List<Dim> image = Extents.sizes(g, g.readDims(n.input(1)));
        Function<List<Dim>, Val> shaped = sizes -> Val.of(new Type.Array(FLOAT32, Indices.join(Dim.list(1, 1), sizes)));
        Window window = WindowAttributes.ofFilter(n, shaped.apply(image), shaped.apply(g.readDims(n.input(2))));
        return Columns.toImage(g, n.input(0), image, window);
    }
}
