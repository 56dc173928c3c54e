package dev.onward.cuda.matrix;

import dev.onward.backend.Launcher;
import java.util.List;

/** The offer of the Hopper template, which is compiled for a convolution's exact sizes, or for any rows of a matrix. */
record HopperClaim(Products products, Product product, Format format, HopperLayer layer) implements ProductClaim {
    @Override
    public boolean sumsRows() {
        // A variance from sums of squares would cost 32-bit results their accuracy.
        return !product.isConvolution() && format.isNarrow();
    }

    @Override
    public Launcher compile(Site site) {
        return new HopperLauncher(
                new HopperGroup<>(null, List.of(this), List.of()),
                new HopperGroup<>(null, List.of(site), List.of()),
                List.of(true));
    }
}
