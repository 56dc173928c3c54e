package dev.onward.cuda.matrix;

import dev.onward.ElementType;
import dev.onward.backend.Claim;
import dev.onward.kernel.ScalarFunction;
import java.util.List;

/** An offer to run a convolution or a matrix product. Each thread reads the epilogue's tensors just where it writes. */
sealed interface ProductClaim extends Claim permits HopperClaim, PortableClaim, DepthwiseClaim {
    Product product();

    Format format();

    @Override
    default ElementType storage() {
        return format().storage();
    }

    @Override
    default int alignment() {
        return format().width();
    }

    @Override
    default List<Input> inputs() {
        return List.of(new Input(product().left(), true));
    }

    @Override
    default boolean accepts(ScalarFunction epilogue) {
        return true;
    }

    @Override
    default boolean overwritesOthers() {
        return true;
    }
}
