package dev.onward.cuda.matrix;

import dev.onward.ElementType;
import dev.onward.Precision;
import dev.onward.backend.Claim;
import dev.onward.cuda.compile.Library;
import dev.onward.cuda.driver.Chip;
import dev.onward.ir.Pattern;
import dev.onward.ir.Val;
import dev.onward.passes.AttentionFusion;
import dev.onward.passes.Pass;
import dev.onward.passes.SiblingProducts;
import dev.onward.passes.SpaceToDepthStem;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the template for each convolution and matrix product of a unit.
 *
 * @param upload puts packed constants on the device, and returns their address
 * @param gainsFromFixedSizes is set once a product is found that only its free sizes keep from the Hopper template
 */
public record Products(
        Chip chip,
        Precision precision,
        Library library,
        ToLongFunction<MemorySegment> upload,
        AtomicBoolean gainsFromFixedSizes) {
    /** A system property that keeps to the portable template on every GPU, so that a Hopper can test it. */
    public static final String PORTABLE = "onward.cuda.portable";

    /** The rewrites that suit the templates. */
    public static List<Pass> passes(Chip chip, Precision precision) {
        Predicate<ElementType> isNarrow = type -> {
            Format format = Format.of(type, precision, chip);
            return format != null && format.isNarrow();
        };
        return List.of(
                new SpaceToDepthStem(isNarrow),
                new SiblingProducts(),
                new AttentionFusion(
                        attention -> isNarrow.test(attention.queries().element()) && AttentionClaim.suits(attention)));
    }

    public @Nullable Claim claim(Pattern pattern, Val output) {
        Product product = Product.of(pattern, output);
        Format format = Format.of(output.element(), pattern.exact() ? Precision.MODEL : precision, chip);
        if (pattern instanceof Pattern.Attention attention && format != null) {
            return new AttentionClaim(library, attention, format);
        }
        if (product == null || format == null) {
            return null;
        }
        boolean suitsHopper =
                chip.isHopper() && !Boolean.getBoolean(PORTABLE) && format.isNarrow() && product.hasWeights();
        if (suitsHopper && !output.count().isConstant()) {
            gainsFromFixedSizes.set(true);
        }
        HopperLayer layer = suitsHopper ? HopperLayer.of(product) : null;
        return layer != null ? new HopperClaim(this, product, format, layer) : new PortableClaim(this, product, format);
    }
}
