package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.backend.Launch;
import dev.onward.backend.Launcher;
import dev.onward.backend.Stream;
import dev.onward.ir.Dim;
import dev.onward.ir.Pattern;
import dev.onward.ir.Window;
import java.util.ArrayList;
import java.util.List;

/** Any convolution of up to three spatial axes, as a matrix product for each group. */
final class ConvLauncher implements Launcher {
    static final int MOST_AXES = 3;

    /** From so many channels in a group, each tap is a product of its own. */
    private static final int DEEP_TAP = 64;

    /** The most positions of a line that {@link Patches} may copy for each one that a window reads. */
    private static final int SPARSEST = 8;

    final Epilogue epilogue;
    final List<MicroKernel> kernels;
    private final Toolbox tools;
    private final Claim.Site site;
    private final Window window;
    private final int groups;
    private final int taps;
    private final boolean byTaps;
    private final boolean planar;
    private final Multiplier multiplier;
    private final Weights weights;
    private final Weights bias;

    ConvLauncher(Toolbox tools, Pattern.Conv conv, boolean sparse, Claim.Site site) {
        this.tools = tools;
        this.site = site;
        window = conv.window();
        groups = conv.groups();
        taps = Math.toIntExact(Dim.product(window.sizes()).value());
        boolean channelsLast = site.inputs().getFirst().strides().get(1).is(1);
        Window.Axis last =
                window.rank() == 0 ? Window.Axis.of(1, 1, 0) : window.axes().getLast();
        byTaps = (channelsLast
                        && (taps == 1
                                || sparse
                                || Dim.of(DEEP_TAP).isAtMost(conv.weights().dim(1))))
                || Math.max(last.dilation(), last.stride() / last.size()) > SPARSEST;
        planar = !channelsLast && !byTaps;
        epilogue = new Epilogue(tools, site, 1);
        Dim columns = conv.weights().dim(0).floorDiv(groups);
        multiplier = multiplier(conv, sparse, columns);
        kernels = tools.prepare(epilogue, multiplier.kernels(columns));
        weights = Weights.right(tools, site, conv.weights(), this::arrange);
        bias = Weights.bias(tools, site, conv.bias(), groups);
    }

    private Multiplier multiplier(Pattern.Conv conv, boolean sparse, Dim columns) {
        if (!conv.weights().isConstant() || groups > 1) {
            return tools.gemm;
        }
        int count = Math.toIntExact(columns.value());
        // Zero times an infinite weight is not a term that could be skipped.
        if (sparse && Strided.borrow(conv.weights(), Strided::isFinite)) {
            return new SparseGemm(tools.target, count);
        }
        boolean inPlace =
                byTaps && isPointwise(window) && site.inputs().getFirst().pitch(1, 1) != null;
        if ((inPlace || !byTaps)
                && Epilogue.isBrief(site.epilogue())
                && ShallowGemm.suits(tools.target, conv.weights().dim(1).value() * taps, count)) {
            return new ShallowGemm(tools.target, count, inPlace, site.epilogue());
        }
        return tools.gemm;
    }

    /** Whether each output reads the input at its own position, whatever the sizes. */
    static boolean isPointwise(Window window) {
        return window.axes().stream().allMatch(Window.Axis.of(1, 1, 0)::equals);
    }

    /** Orders the weights as {@link Patches} or {@link Taps} orders the inputs. */
    private Weights.Arrangement arrange(Strided filters) {
        int channels = filters.size(1);
        int columns = filters.size(0) / groups;
        long[] offsets = new long[channels * taps];
        for (int tap = 0; tap < taps; tap++) {
            long offset = filters.offset(tap, 2, filters.rank());
            for (int channel = 0; channel < channels; channel++) {
                offsets[planar ? channel * taps + tap : tap * channels + channel] =
                        offset + channel * filters.stride(1);
            }
        }
        Panels.Unpacked panels = new Panels.Unpacked(
                tools,
                group -> filters.address + filters.stride(0) * group * columns,
                row -> offsets[row],
                filters.stride(0));
        return new Weights.Arrangement(panels, groups, depth(channels), columns, multiplier.panel());
    }

    private Depth depth(int channels) {
        return byTaps ? new Depth(taps, channels) : Depth.of(channels * taps);
    }

    @Override
    public Launch bind(Binding binding, Stream stream) {
        Product.Operands operands =
                operands(binding, Strided.of(site.inputs().getFirst(), binding), epilogue.bind(binding));
        return ProductTasks.schedule(
                tools.job(stream, binding, site, kernels, operands.shape().multiplications()), operands);
    }

    /** The product for an input and an output, which need not lie where the site has them. */
    Product.Operands operands(Binding binding, Strided input, Epilogue.Output output) {
        List<Slide> axes = new ArrayList<>();
        int rows = input.size(0);
        for (int axis = -MOST_AXES; axis < 0; axis++) {
            axes.add(Slide.of(window, axis, input, site.output(), binding));
            rows *= axes.getLast().outputs();
        }
        int channels = input.size(1) / groups;
        Product.Shape shape = new Product.Shape(
                1,
                groups,
                rows,
                depth(channels),
                binding.count(site.output().shape().get(1)) / groups);
        Dim pitch = site.inputs().getFirst().pitch(1, 1);
        Left left;
        if (pitch != null && axes.stream().allMatch(Slide::isIdentity)) {
            left = new Left.Even(_ -> input.address, binding.size(pitch) * Float.BYTES, (long) channels * Float.BYTES);
        } else {
            left = byTaps ? new Taps(input, axes, channels) : new Patches(tools, input, axes, groups, planar);
        }
        return new Product.Operands(tools, multiplier, shape, left, weights.bind(binding), bias.bind(binding), output);
    }
}
