package dev.onward.formats.mxnet;

import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.AdaptivePools;
import dev.onward.ops.Box;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.PaddedDetections;
import dev.onward.ops.Regions;
import dev.onward.ops.Resampling;
import dev.onward.ops.Resizes;
import dev.onward.ops.Shapes;
import dev.onward.ops.TransposedConvolutions;
import dev.onward.ops.Tuples;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Resizes, and the operators on boxes. */
final class VisionOperators {
    private VisionOperators() {}

    static void register(Registry<Call> ops) {
        ops.add(
                "UpSampling",
                n -> n.choice("sample_type", "nearest", "bilinear").equals("nearest")
                        ? upsample(n)
                        : upsampleByFilter(n));
        ops.add("_contrib_BilinearResize2D", VisionOperators::resize);
        ops.add(
                "_contrib_AdaptiveAvgPooling2D",
                n -> AdaptivePools.average(n.g(), n.x(), Dim.list(n.integers("output_size", 2, 1))));
        ops.add("ROIPooling", n -> inRegions(n, bins -> Regions.maxPool(n.g(), n.x(), bins)));
        ops.add(
                "_contrib_ROIAlign",
                n -> inRegions(
                        n,
                        bins -> Regions.align(
                                n.g(),
                                n.x(),
                                bins,
                                Math.max(0, n.integer("sample_ratio", -1)),
                                n.flag("aligned", false),
                                false)));
        ops.add("_contrib_box_nms _contrib_box_non_maximum_suppression", VisionOperators::suppress);
        ops.add("_contrib_box_decode", VisionOperators::decode);
    }

    /** Every input is enlarged to the size that the first gets. */
    private static Val upsample(Call n) {
        GraphBuilder g = n.g();
        int scale = n.positive("scale");
        List<Val> parts = n.inputs().stream()
                .map(x -> Resizes.nearest(
                        g,
                        x,
                        Resampling.ofImages(
                                g,
                                x,
                                n.x().dim(2).times(scale),
                                n.x().dim(3).times(scale),
                                Resampling.Alignment.ORIGINS),
                        Resizes.Rounding.DOWN))
                .toList();
        return parts.size() == 1
                        || n.choice("multi_input_mode", "concat", "sum").equals("sum")
                ? parts.stream()
                        .reduce((a, b) -> Elementwise.binary(g, a, b, Expr::add))
                        .orElseThrow()
                : Shapes.concat(g, parts, 1);
    }

    private static Val upsampleByFilter(Call n) {
        int scale = n.positive("scale");
        Window.Axis axis = Window.Axis.of(2 * scale - scale % 2, scale, scale / 2);
        return TransposedConvolutions.apply(
                n.g(), n.x(), n.input(1), null, Window.of(axis, axis), n.positive("num_filter"));
    }

    private static Val resize(Call n) {
        Resampling.Alignment alignment =
                n.flag("align_corners", true) ? Resampling.Alignment.CORNERS : Resampling.Alignment.EDGES;
        return Resizes.interpolate(
                n.g(),
                n.x(),
                Resampling.ofImages(n.g(), n.x(), resized(n, 2, "height"), resized(n, 3, "width"), alignment),
                Resizes.Filter.linear(false, false));
    }

    private static Dim resized(Call n, int axis, String side) {
        Dim size = n.x().dim(axis);
        UnaryOperator<Dim> scaled = length ->
                Dim.of(length.to(Scalar.F32).mul(n.real("scale_" + side)).floor());
        return switch (n.choice(
                "mode", "size", "like", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up")) {
            case "size" -> n.has("scale_" + side) ? scaled.apply(size) : Dim.of(n.positive(side, 1));
            case "like" -> n.input(1).dim(axis);
            case "odd_scale" -> scaled.apply(size.minus(size.mod(2))).plus(size.mod(2));
            case "to_even_down" -> size.minus(size.mod(2));
            case "to_even_up" -> size.plus(size.mod(2));
            case "to_odd_down" -> size.minus(size.plus(1).mod(2));
            default -> size.plus(size.plus(1).mod(2));
        };
    }

    /** A region whose image is negative is padding, and gives zeros. */
    private static Val inRegions(Call n, Function<Regions.Bins, Val> pool) {
        n.refuse("position_sensitive");
        GraphBuilder g = n.g();
        long[] size = n.integers("pooled_size", 2, 0);
        Regions.Bins bins = Regions.Bins.ofRows(g, n.input(1), n.real("spatial_scale"), size[0], size[1]);
        Val pooled = pool.apply(new Regions.Bins(
                bins.boxes(),
                Elementwise.unary(g, bins.images(), image -> image.max(0)),
                bins.scale(),
                bins.height(),
                bins.width()));
        return g.map(
                pooled.element(),
                pooled.shape(),
                index ->
                        bins.images().at(index.getFirst()).lt(0).select(Expr.of(pooled.scalar(), 0), pooled.at(index)));
    }

    private static boolean isCentred(Call n, String attribute, String absent) {
        return n.choice(attribute, absent, "corner", "center").equals("center");
    }

    private static Val suppress(Call n) {
        PaddedDetections.Columns columns = new PaddedDetections.Columns(
                n.integer("id_index", -1),
                n.integer("score_index", 1),
                n.integer("coord_start", 2),
                isCentred(n, "in_format", "corner"));
        PaddedDetections.Rule rule = new PaddedDetections.Rule(
                n.real("valid_thresh", 0),
                n.integer("background_id", -1),
                n.integer("topk", -1),
                n.real("overlap_thresh", 0.5),
                n.flag("force_suppress", false));
        return PaddedDetections.suppress(n.g(), n.x(), columns, rule, isCentred(n, "out_format", "corner"));
    }

    /** Offsets [batch, boxes, 4] from anchors [1, boxes, 4] become corners. */
    private static Val decode(Call n) {
        Val offsets = n.x();
        Val anchors = n.input(1);
        Elementwise.commonType(offsets, anchors);
        Operands.requireShape(n.g(), "offsets", offsets, offsets.dim(0), offsets.dim(1), Dim.of(4));
        Operands.requireShape(n.g(), "anchors", anchors, Dim.ONE, offsets.dim(1), Dim.of(4));
        double clip = n.real("clip", -1);
        return n.g().map(offsets.element(), offsets.shape(), index -> {
            Box anchor = Box.of(
                    field -> anchors.at(Dim.ZERO, index.get(1), Dim.of(field)), isCentred(n, "format", "center"));
            Box moved = anchor.moved(
                    field -> offsets.at(Indices.with(index, 2, Dim.of(field))).mul(n.real("std" + field, 1)),
                    clip > 0 ? clip : Double.POSITIVE_INFINITY);
            return Tuples.pick(index.get(2), moved.corners());
        });
    }
}
