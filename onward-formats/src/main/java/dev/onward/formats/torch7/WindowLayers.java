package dev.onward.formats.torch7;

import dev.onward.formats.graphs.Registry;
import dev.onward.ir.Dim;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.ops.AdaptivePools;
import dev.onward.ops.Convolutions;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Indices;
import dev.onward.ops.Normalisations;
import dev.onward.ops.Pools;
import dev.onward.ops.Rearrangements;
import dev.onward.ops.Resampling;
import dev.onward.ops.Reshapes;
import dev.onward.ops.Resizes;
import dev.onward.ops.TransposedConvolutions;
import dev.onward.ops.Windows;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;

/** Convolutions, pools and resizes. A field's last letter names its axis: T, H or W. */
final class WindowLayers {
    private static final List<String> PLANE = List.of("H", "W");
    private static final List<String> VOLUME = List.of("T", "H", "W");

    private WindowLayers() {}

    static void register(Registry<Call> layers) {
        layers.add("SpatialConvolution SpatialConvolutionMM SpatialDilatedConvolution", n -> conv(n, PLANE));
        layers.add("VolumetricConvolution VolumetricDilatedConvolution", n -> conv(n, VOLUME));
        layers.add("SpatialFullConvolution", n -> fullConv(n, PLANE));
        layers.add("VolumetricFullConvolution", n -> fullConv(n, VOLUME));
        layers.add("TemporalConvolution", WindowLayers::temporalConv);
        layers.add("SpatialMaxPooling SpatialDilatedMaxPooling", n -> n.batched(2, x -> max(n, x, PLANE)));
        layers.add("VolumetricMaxPooling", n -> n.batched(3, x -> max(n, x, VOLUME)));
        layers.add("TemporalMaxPooling", n -> overTime(n, x -> max(n, x, List.of("W"))));
        layers.add("SpatialAveragePooling", n -> n.batched(2, x -> average(n, x, PLANE, n.flag("divide", true))));
        layers.add("VolumetricAveragePooling", n -> n.batched(3, x -> average(n, x, VOLUME, true)));
        layers.add(
                "SpatialSubSampling",
                n -> n.batched(
                        2,
                        x -> Normalisations.perChannel(
                                n.g(), average(n, x, PLANE, false), n.weight("weight"), n.weight("bias"))));
        layers.add(
                "SpatialAdaptiveMaxPooling",
                n -> AdaptivePools.max(n.g(), n.x(), Dim.list(n.positive("H"), n.positive("W"))));
        layers.add(
                "SpatialAdaptiveAveragePooling",
                n -> AdaptivePools.average(n.g(), n.x(), Dim.list(n.positive("H"), n.positive("W"))));
        layers.add(
                "SpatialUpSamplingNearest",
                n -> n.batched(
                        2,
                        x -> Resizes.nearest(
                                n.g(), x, enlarged(n, x, Resampling.Alignment.ORIGINS), Resizes.Rounding.DOWN)));
        layers.add(
                "SpatialUpSamplingBilinear",
                n -> n.batched(
                        2,
                        x -> Resizes.interpolate(
                                n.g(),
                                x,
                                enlarged(n, x, Resampling.Alignment.CORNERS),
                                Resizes.Filter.linear(false, false))));
    }

    /** Old files have one {@code padding} for both axes. What {@code adj} adds is cut less from the end. */
    private static Window window(Call n, List<String> axes) {
        return new Window(axes.stream()
                .map(axis -> {
                    Dim pad = Dim.of(n.integer("pad" + axis, n.integer("padding", 0)));
                    return new Window.Axis(
                            n.integer("k" + axis),
                            n.integer("d" + axis, 1),
                            n.integer("dilation" + axis, 1),
                            pad,
                            pad.minus(n.integer("adj" + axis, 0)));
                })
                .toList());
    }

    /** Some layers keep their filters as the rows of a matrix. */
    private static Val conv(Call n, List<String> axes) {
        Window window = window(n, axes);
        Val filters = Reshapes.toRequest(
                n.g(),
                n.weight("weight"),
                Indices.join(Dim.list(n.positive("nOutputPlane"), -1), window.sizes()),
                false);
        return n.batched(
                axes.size(), x -> Convolutions.conv(n.g(), x, filters, n.bias(), window, n.positive("groups", 1)));
    }

    private static Val fullConv(Call n, List<String> axes) {
        return n.batched(
                axes.size(),
                x -> TransposedConvolutions.apply(
                        n.g(), x, n.weight("weight"), n.bias(), window(n, axes), n.positive("groups", 1)));
    }

    /** Sequences are [batch, steps, features]. */
    private static Val overTime(Call n, UnaryOperator<Val> layer) {
        return n.batched(1, x -> Rearrangements.channelsLast(n.g(), x, layer));
    }

    private static Val temporalConv(Call n) {
        n.refuse("padH");
        Val frames = Reshapes.toRequest(
                n.g(),
                n.weight("weight"),
                Dim.list(n.positive("outputFrameSize"), -1, n.positive("inputFrameSize")),
                false);
        return overTime(
                n,
                x -> Convolutions.conv(
                        n.g(), x, Rearrangements.swapAxes(n.g(), frames, 1, 2), n.bias(), window(n, List.of("W")), 1));
    }

    private static Val max(Call n, Val x, List<String> axes) {
        Window window = window(n, axes);
        return Pools.max(n.g(), x, n.flag("ceil_mode", false) ? Windows.roundingUp(window) : window);
    }

    private static Val average(Call n, Val x, List<String> axes, boolean divides) {
        Window window = window(n, axes);
        boolean countsPadding = n.flag("count_include_pad", !n.text("mode", "").endsWith("EXCLUDE_PADDING"));
        Val means = Pools.average(n.g(), x, window, n.flag("ceil_mode", false), countsPadding);
        return divides
                ? means
                : Elementwise.unary(
                        n.g(),
                        means,
                        mean -> mean.mul(Dim.product(window.sizes()).to(mean.type())));
    }

    private static List<Resampling> enlarged(Call n, Val x, Resampling.Alignment alignment) {
        BiFunction<Integer, String, Dim> size = (axis, field) ->
                n.has("scale_factor") ? x.dim(axis).times(n.positive("scale_factor")) : Dim.of(n.positive(field));
        return Resampling.ofImages(n.g(), x, size.apply(2, "oheight"), size.apply(3, "owidth"), alignment);
    }
}
