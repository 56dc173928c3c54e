package dev.onward.formats.caffe2;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Scalar;
import dev.onward.ir.Val;
import dev.onward.ops.Casts;
import dev.onward.ops.Detectron;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Fills;
import dev.onward.ops.Indices;
import dev.onward.ops.Operands;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Regions;
import dev.onward.ops.Resampling;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Resizes;
import dev.onward.ops.Shapes;
import dev.onward.ops.Slices;
import dev.onward.ops.Suppression;
import java.util.List;
import java.util.stream.Stream;

/** Resizes, Detectron's operators, and the packing of pixels for style transfer. */
final class VisionOperators {
    static final String UNPACK_PIXELS = "PackedInt8BGRANHWCToNCHWCStylizerPreprocess";
    private static final int MOST_LEVELS = 32;

    private VisionOperators() {}

    static void register(Registry<Call> ops) {
        ops.add("ResizeNearest", n -> n.inOrder(x -> Resizes.nearest(n.g(), x, scaled(n, x), Resizes.Rounding.DOWN)));
        ops.add(
                "UpsampleNearest",
                n -> Rearrangements.repeat(
                        n.g(),
                        Rearrangements.repeat(n.g(), n.x(), n.x().axis(-1), n.positive("scale", 2)),
                        n.x().axis(-2),
                        n.positive("scale", 2)));
        ops.add("UpsampleBilinear", VisionOperators::bilinear);
        ops.add(
                "RoIAlign",
                n -> n.inOrder(x -> Regions.align(
                        n.g(),
                        x,
                        bins(n),
                        Math.max(0, n.integer("sampling_ratio", -1)),
                        n.flag("aligned", false),
                        false)));
        ops.add("RoIPool RoIPoolF", n -> n.inOrder(x -> Regions.maxPool(n.g(), x, bins(n))));
        ops.addMany("GenerateProposals GenerateProposalsCPP", VisionOperators::propose);
        ops.addMany("BBoxTransform", VisionOperators::transform);
        ops.addMany("BoxWithNMSLimit", VisionOperators::select);
        ops.add("CollectRpnProposals", VisionOperators::collect);
        ops.addMany("DistributeFpnProposals", n -> distribute(n, n.x()));
        ops.addMany("CollectAndDistributeFpnRpnProposals", VisionOperators::collectAndDistribute);
        ops.add(UNPACK_PIXELS, VisionOperators::unpack);
        ops.add("BRGNCHWCToPackedInt8BGRAStylizerDeprocess", VisionOperators::pack);
    }

    private static List<Resampling> scaled(Call n, Val x) {
        Operands.requireRank("an input", x, 4);
        List<Expr> scales = n.optional(1) != null
                ? n.g().read(n.input(1))
                : Stream.of("height_scale", "width_scale")
                        .map(name -> Expr.of(Scalar.F32, n.real(name, 1)))
                        .toList();
        return Indices.zip(
                List.of(2, 3),
                scales,
                (axis, scale) -> Resampling.byScale(n.g(), x, axis, scale, Resampling.Alignment.ORIGINS));
    }

    private static Val bilinear(Call n) {
        List<Resampling> sizes = scaled(n, n.x());
        return Resizes.interpolate(
                n.g(),
                n.x(),
                Resampling.ofImages(
                        n.g(), n.x(), sizes.get(0).output(), sizes.get(1).output(), Resampling.Alignment.CORNERS),
                Resizes.Filter.linear(false, false));
    }

    private static Regions.Bins bins(Call n) {
        return Regions.Bins.ofRows(
                n.g(), n.input(1), n.real("spatial_scale", 1), n.positive("pooled_h", 1), n.positive("pooled_w", 1));
    }

    private static Detectron detectron(Call n) {
        n.refuse("rotated", "soft_nms_enabled");
        return new Detectron(n.g(), n.flag("legacy_plus_one", true));
    }

    private static List<Val> propose(Call n) {
        Detectron.Proposing how = new Detectron.Proposing(
                1 / n.real("spatial_scale", 1.0 / 16),
                n.integer("pre_nms_topN", 6000),
                n.integer("post_nms_topN", 300),
                n.real("nms_thresh", 0.7),
                n.real("min_size", 16));
        return detectron(n).propose(n.x(), n.input(1), n.input(2), n.input(3), how);
    }

    private static List<Val> transform(Call n) {
        return detectron(n)
                .transform(
                        n.x(),
                        n.input(1),
                        n.input(2),
                        n.has("weights") ? n.reals("weights") : new double[] {1, 1, 1, 1},
                        n.flag("apply_scale", true));
    }

    /** The first class is the background. */
    private static List<Val> select(Call n) {
        GraphBuilder g = n.g();
        if (!n.flag("input_boxes_include_bg_cls", true)) {
            throw new OnwardException("boxes without the background class are not supported");
        }
        Val scores = Reshapes.toMatrix(g, n.x(), 1);
        Val boxes = Reshapes.toMatrix(g, n.input(1), 1);
        Dim classes = scores.dim(1).minus(1);
        Val own = n.flag("cls_agnostic_bbox_reg", false)
                ? Slices.tile(g, boxes, List.of(Dim.ONE, classes))
                : Slices.within(g, boxes, 1, Dim.of(4), boxes.dim(1).minus(4));
        Val splits = n.optional(2) != null ? n.input(2) : Fills.vector(g, List.of(scores.dim(0)));
        int most = n.integer("detections_per_im", 100);
        Suppression.Limits limits = new Suppression.Limits(
                most > 0 ? Dim.of(most) : scores.count(),
                Expr.of(scores.scalar(), n.real("nms", 0.3)),
                Expr.of(scores.scalar(), n.real("score_thresh", 0.05)));
        return detectron(n)
                .select(
                        Slices.within(g, scores, 1, Dim.ONE, classes),
                        own,
                        splits,
                        limits,
                        n.flag("output_classes_include_bg_cls", true) ? 1 : 0);
    }

    private static Val collect(Call n) {
        int levels = n.inputs().size() / 2;
        return detectron(n)
                .collect(
                        n.inputs().subList(0, levels),
                        Indices.from(n.inputs(), levels),
                        n.integer("rpn_post_nms_topN", 2000));
    }

    private static List<Val> collectAndDistribute(Call n) {
        Val regions = collect(n);
        return Indices.inserted(distribute(n, regions), 0, regions);
    }

    private static List<Val> distribute(Call n, Val regions) {
        int lowest = n.integer("roi_min_level", 2);
        int highest = n.integer("roi_max_level", 5);
        if (lowest < 0 || highest < lowest || highest > MOST_LEVELS) {
            throw new OnwardException(
                    "expected levels from 0 to " + MOST_LEVELS + ", but found " + lowest + " to " + highest);
        }
        return detectron(n)
                .distribute(
                        regions,
                        lowest,
                        highest,
                        n.positive("roi_canonical_scale", 224),
                        n.integer("roi_canonical_level", 4));
    }

    /** Caffe2 also adds noise that differs from one run to the next. It is left out. */
    private static Val unpack(Call n) {
        Val x = n.x();
        Val mean = mean(n);
        Operands.requireShape(n.g(), "pixels", x, x.dim(0), x.dim(1), x.dim(2), Dim.of(4));
        return n.g().map(
                        mean.element(),
                        List.of(x.dim(0), Dim.of(3), x.dim(1), x.dim(2)),
                        at -> x.at(at.get(0), at.get(2), at.get(3), at.get(1))
                                .to(mean.scalar())
                                .sub(mean.at(at.get(1))));
    }

    private static Val pack(Call n) {
        Val x = n.x();
        Val mean = mean(n);
        Elementwise.commonType(x, mean);
        Operands.requireShape(n.g(), "planes", x, x.dim(0), Dim.of(3), x.dim(2), x.dim(3));
        return n.g().map(ElementType.UINT8, List.of(x.dim(0), x.dim(2), x.dim(3), Dim.of(4)), at -> {
            Dim channel = at.get(3).min(2);
            Expr value = x.at(at.get(0), channel, at.get(1), at.get(2)).add(mean.at(channel));
            return Casts.convert(
                    at.get(3)
                            .eq(Dim.of(3))
                            .select(value.constant(255), value.max(0).min(255)),
                    ElementType.UINT8);
        });
    }

    private static Val mean(Call n) {
        return Shapes.reshape(n.g(), n.input(1), Dim.list(3));
    }
}
