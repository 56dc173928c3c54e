package dev.onward.cuda.matrix;

import dev.onward.backend.Joint;
import dev.onward.backend.Launcher;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The offer of the depthwise template, which can also run the 1x1 convolution before it. */
record DepthwiseClaim(Products products, Product product, Format format) implements ProductClaim {
    /** The weights of the 1x1 convolution are kept in registers. */
    private static final int DEEPEST_FIRST = 192;

    static boolean suits(Product product, Format format) {
        return format.isNarrow()
                && product.window().size() <= 2
                && product.channels() == 1
                && product.columns() == product.groups()
                && !DepthwiseTile.fitting(product.window(2)).isEmpty();
    }

    static @Nullable Joint join(List<Joint.Member> members) {
        Joint.Member member = members.getFirst();
        if (members.size() == 2
                && members.getLast().claim() instanceof DepthwiseClaim second
                && second.product.left().equals(member.output())
                && !member.stored()
                && member.epilogue().others().isEmpty()
                && member.claim() instanceof ProductClaim first
                && first.format() == second.format
                && first.product().isConvolution()
                && first.product().isPointwise()
                && first.product().groups() == 1
                && first.product().channels() % 8 == 0
                && first.product().channels() <= DEEPEST_FIRST) {
            return sites -> new DepthwiseLauncher(second, sites.getLast(), first.product(), sites.getFirst());
        }
        return null;
    }

    @Override
    public boolean readsOthers() {
        return false;
    }

    @Override
    public Launcher compile(Site site) {
        return new DepthwiseLauncher(this, site, null, site);
    }
}
