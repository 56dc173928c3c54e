package dev.onward.cuda.matrix;

import dev.onward.ElementType;
import dev.onward.backend.Claim;
import dev.onward.backend.Launcher;
import dev.onward.kernel.ScalarFunction;
import java.util.List;

/** The offer of the portable template, which takes any shape and reads its operands with whatever strides they have. */
record PortableClaim(Products products, Product product, Format format) implements Claim {
    @Override
    public ElementType storage() {
        return format.storage();
    }

    @Override
    public int alignment() {
        return 1;
    }

    @Override
    public List<Input> inputs() {
        Input left = new Input(
                product.left(), product.isConvolution() || product.right().rank() == 2);
        return product.hasWeights() ? List.of(left) : List.of(left, new Input(product.right(), false));
    }

    @Override
    public boolean accepts(ScalarFunction epilogue) {
        return true;
    }

    @Override
    public Launcher compile(Site site) {
        return new PortableLauncher(products, product, format, site);
    }
}
