package dev.onward.cuda.matrix;

import dev.onward.ElementType;
import dev.onward.Precision;
import dev.onward.backend.Claim;
import dev.onward.backend.Joint;
import dev.onward.backend.Launch;
import dev.onward.cuda.compile.Choices;
import dev.onward.cuda.compile.Library;
import dev.onward.cuda.driver.Chip;
import dev.onward.cuda.runtime.Contest;
import dev.onward.cuda.runtime.KernelLaunch;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.passes.AttentionFusion;
import dev.onward.passes.GroupWidening;
import dev.onward.passes.Pass;
import dev.onward.passes.RowOrder;
import dev.onward.passes.SiblingProducts;
import dev.onward.passes.SpaceToDepthStem;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Chooses the template for each convolution and matrix product of a unit, and holds what the templates share. */
public final class Products {
    /** A system property that keeps to the portable templates on every GPU, so that a Hopper can test them. */
    public static final String PORTABLE = "onward.cuda.portable";

    /** In a shorter sum, fp32 as three products of tf32 would be less accurate than FMAs. */
    static final int SHALLOWEST_TRIPLE = 64;

    /** Both parts of a layer's fp32 weights are packed in one array, with padding. */
    private static final long MOST_SPLIT_WEIGHTS = 1 << 28;

    /** With fewer columns in a group, most of any tile of a product would be wasted. */
    private static final int FEWEST_COLUMNS_IN_A_GROUP = 4;

    /**
     * What stays the same for all the units of a model.
     *
     * @param gainsFromFixedSizes is set once a product is found that the Hopper template runs better at fixed sizes
     */
    public record Setting(Chip chip, Precision precision, Choices choices, AtomicBoolean gainsFromFixedSizes) {}

    private final Setting setting;
    private final Library library;
    private final ToLongFunction<MemorySegment> upload;
    private boolean reversed;

    /** The {@code upload} puts packed constants on the device, and returns their address. */
    public Products(Setting setting, Library library, ToLongFunction<MemorySegment> upload) {
        this.setting = setting;
        this.library = library;
        this.upload = upload;
    }

    /** The rewrites that suit the templates. */
    public static List<Pass> passes(Setting setting) {
        Predicate<ElementType> isNarrow = type -> {
            Format format = Format.of(type, setting.precision, setting.chip);
            return format != null && format.isNarrow();
        };
        return List.of(
                new SpaceToDepthStem(isNarrow),
                new GroupWidening(),
                new RowOrder(),
                new SiblingProducts(),
                new AttentionFusion(
                        attention -> isNarrow.test(attention.queries().element()) && AttentionClaim.suits(attention)));
    }

    public @Nullable Claim claim(Pattern pattern, Val output) {
        Product product = Product.of(pattern, output);
        Format format = Format.of(output.element(), pattern.exact() ? Precision.MODEL : setting.precision, chip());
        if (pattern instanceof Pattern.Attention attention && format != null) {
            return new AttentionClaim(this, attention, format);
        }
        if (product == null || format == null) {
            return null;
        }
        if (product.groups() > 1 && product.columns() < FEWEST_COLUMNS_IN_A_GROUP * product.groups()) {
            return DepthwiseClaim.suits(product, format) ? new DepthwiseClaim(this, product, format) : null;
        }
        boolean suitsHopper = usesHopper()
                && product.hasWeights()
                && (format.isNarrow() || suitsHopperIn32Bits(product, format, pattern.exact()));
        if (suitsHopper && !output.count().isConstant()) {
            setting.gainsFromFixedSizes.set(true);
        }
        HopperLayer layer = suitsHopper ? HopperLayer.of(product, format) : null;
        return layer != null
                ? new HopperClaim(this, product, format, layer)
                : new PortableClaim(this, product, format, pattern.exact());
    }

    /** Few channels would leave most of each step empty. */
    private static boolean suitsHopperIn32Bits(Product product, Format format, boolean exact) {
        return product.channels() >= 2 * format.width()
                && (format == Format.TF32
                        || (!exact
                                && product.right().count().value() <= MOST_SPLIT_WEIGHTS
                                && (long) product.channels() * product.taps() >= SHALLOWEST_TRIPLE
                                && product.hasFiniteWeights()));
    }

    public static @Nullable Joint join(List<Joint.Member> members) {
        Joint joint = DepthwiseClaim.join(members);
        return joint != null ? joint : HopperJoints.of(members);
    }

    Chip chip() {
        return setting.chip;
    }

    boolean usesHopper() {
        return chip().isHopper() && !Boolean.getBoolean(PORTABLE);
    }

    Choices choices() {
        return setting.choices;
    }

    Library library() {
        return library;
    }

    long upload(MemorySegment constants) {
        return upload.applyAsLong(constants);
    }

    /** Notes a kernel that can only walk forwards. */
    public void walksForwards() {
        reversed = false;
    }

    /** Whether the next kernel walks its rows backwards. They alternate, so each starts on what is still in L2. */
    boolean nextDirection() {
        reversed = !reversed;
        return reversed;
    }

    /** Options by their estimated time, least first. */
    static <T> List<T> rank(Collection<T> options, ToDoubleFunction<T> time) {
        // This runs for every layer and every new input size, mostly on three or four options.
        List<T> ranked = new ArrayList<>(options.size());
        double[] times = new double[options.size()];
        for (T option : options) {
            double own = time.applyAsDouble(option);
            int at = ranked.size();
            for (; at > 0 && times[at - 1] > own; at--) {
                times[at] = times[at - 1];
            }
            times[at] = own;
            ranked.add(at, option);
        }
        return ranked;
    }

    /** The launch of the option that is chosen for a layer, or while tuning a contest between several. */
    <T> Launch launch(Supplier<String> layer, List<T> ranked, Function<T, KernelLaunch> launch) {
        List<T> options = choices().shortlist(layer, ranked, ranked.size());
        if (options.size() == 1) {
            return launch.apply(options.getFirst());
        }
        SequencedMap<String, KernelLaunch> entries = new LinkedHashMap<>();
        options.forEach(option -> entries.put(option.toString(), launch.apply(option)));
        return new Contest(choices(), layer.get(), entries);
    }
}
