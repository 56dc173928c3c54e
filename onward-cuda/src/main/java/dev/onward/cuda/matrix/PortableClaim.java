package dev.onward.cuda.matrix;

import dev.onward.backend.Launcher;
import java.util.List;

/** The offer of the portable template, which takes any shape and reads its operands with whatever strides they have. */
record PortableClaim(Products products, Product product, Format format, boolean exact) implements ProductClaim {
    @Override
    public int alignment() {
        return product.hasWeights() && product.groups() == 1 ? format.width() : 1;
    }

    @Override
    public List<Input> inputs() {
        Input left = new Input(
                product.left(), product.isConvolution() || product.right().rank() == 2);
        return product.hasWeights() ? List.of(left) : List.of(left, new Input(product.right(), false));
    }

    @Override
    public Launcher compile(Site site) {
        return new PortableLauncher(this, site);
    }
}
