package dev.onward.cpu;

import dev.onward.ElementType;
import dev.onward.backend.Claim;
import dev.onward.backend.Launcher;
import dev.onward.ir.Dim;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.ir.Window;
import dev.onward.kernel.ScalarFunction;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The offer of a tuned kernel. All of them store float32, in rows of whole vectors. */
record CpuClaim(
        int alignment, List<Input> inputs, boolean hasEpilogue, Chain.Link link, Function<Site, Launcher> launcher)
        implements Claim {
    private static final int CROWDED_ROW = 512;
    private static final int FEWEST_LINES = 4;

    CpuClaim(int alignment, List<Input> inputs, Function<Site, Launcher> launcher) {
        this(alignment, inputs, true, Chain.Link.NONE, launcher);
    }

    static boolean isFloat(Val value) {
        ElementType type = value.element();
        return type == ElementType.FLOAT32 || type == ElementType.FLOAT16 || type == ElementType.BFLOAT16;
    }

    /** The kernel for a pattern, if there is one. */
    static @Nullable Claim of(
            Pattern pattern, Val output, Rectified rectified, Target target, Supplier<Toolbox> tools) {
        if (!isFloat(output)) {
            return null;
        }
        int lanes = target.lanes();
        return switch (pattern) {
            case Pattern.MatMul product ->
                new CpuClaim(
                        lanes,
                        Weights.inputs(new Input(product.left(), false), product.right(), product.bias()),
                        site -> new MatMulLauncher(tools.get(), product, site));
            case Pattern.Conv conv
            when conv.window().rank() <= ConvLauncher.MOST_AXES ->
                ofConv(conv, output, rectified.contains(conv.input()), target, tools);
            case Pattern.MaxPool(Val input, Window window)
            when suitsStencil(window, output) ->
                new CpuClaim(
                        lanes,
                        List.of(new Input(input, true)),
                        true,
                        stencilLink(window, output),
                        site -> new StencilLauncher(tools.get(), window, null, site));
            case Pattern.Attention attention
            when AttentionLauncher.suits(attention) ->
                new CpuClaim(
                        lanes,
                        AttentionLauncher.inputs(attention),
                        false,
                        Chain.Link.NONE,
                        site -> new AttentionLauncher(tools.get(), attention, site));
            default -> null;
        };
    }

    private static Claim ofConv(
            Pattern.Conv conv, Val output, boolean rectified, Target target, Supplier<Toolbox> tools) {
        List<Input> inRows = List.of(new Input(conv.input(), true));
        boolean sparse = rectified && ConvCosts.skipsZeros(conv, output.shape(), target);
        if (hasConstants(conv)) {
            boolean depthwise = conv.groups() > 1
                    && conv.weights().dim(1).is(1)
                    && output.dim(1).is(conv.groups());
            if (depthwise && suitsStencil(conv.window(), output)) {
                return new CpuClaim(
                        target.lanes(),
                        inRows,
                        true,
                        stencilLink(conv.window(), output),
                        site -> new StencilLauncher(tools.get(), conv.window(), conv, site));
            }
            if (StemLauncher.suits(conv)) {
                return new CpuClaim(
                        target.lanes(),
                        List.of(new Input(conv.input(), false)),
                        site -> StemLauncher.of(tools.get(), conv, site));
            }
            Winograd form = ConvCosts.choose(conv, output.shape(), sparse, target);
            if (form != null) {
                return new CpuClaim(
                        target.lanes(), inRows, site -> new WinogradLauncher(tools.get(), conv, form, site));
            }
        }
        // An image of a few channels is read as it lies, since its rows would be mostly padding.
        boolean fewChannels = conv.weights().dim(1).times(conv.groups()).isBelow(Dim.of(target.lanes()));
        return new CpuClaim(
                target.lanes(),
                Weights.inputs(new Input(conv.input(), !fewChannels), conv.weights(), conv.bias()),
                true,
                productLink(conv),
                site -> new ConvLauncher(tools.get(), conv, sparse, site));
    }

    /** An image of a few lines has too few bands. */
    private static Chain.Link stencilLink(Window window, Val output) {
        return window.rank() == 2 && !output.dim(2).isBelow(Dim.of(FEWEST_LINES))
                ? Chain.Link.STENCIL
                : Chain.Link.NONE;
    }

    private static Chain.Link productLink(Pattern.Conv conv) {
        if (conv.window().rank() != 2 || conv.groups() > 1 || !hasConstants(conv)) {
            return Chain.Link.NONE;
        }
        return ConvLauncher.isPointwise(conv.window()) ? Chain.Link.POINTWISE : Chain.Link.CONVOLUTION;
    }

    private static boolean hasConstants(Pattern.Conv conv) {
        return conv.weights().isConstant()
                && (conv.bias() == null || conv.bias().isConstant());
    }

    private static boolean suitsStencil(Window window, Val output) {
        return window.rank() <= StencilLauncher.MOST_AXES
                && output.dim(1).isConstant()
                && output.dim(1).value() <= Code.LONGEST_SWEEP;
    }

    @Override
    public ElementType storage() {
        return ElementType.FLOAT32;
    }

    /** The rows of a tile would share one or two sets of the first-level cache if they were half pages apart. */
    @Override
    public int gapAfter(long length) {
        return length % CROWDED_ROW == 0 ? Native.LINE / Float.BYTES : 0;
    }

    @Override
    public boolean accepts(ScalarFunction epilogue) {
        return hasEpilogue && VectorInstructions.supports(epilogue);
    }

    @Override
    public Launcher compile(Site site) {
        return launcher.apply(site);
    }
}
