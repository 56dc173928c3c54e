package dev.onward.backend;

import dev.onward.ElementType;
import dev.onward.ir.Val;
import dev.onward.kernel.ScalarFunction;
import dev.onward.kernel.View;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A back end's offer to run a pattern with a tuned kernel. The planner then stores the kernel's tensors as it asks,
 * and copies only those that it cannot. "Rows" run along {@link dev.onward.ir.Pattern#channelAxis}, as {@link
 * View#pitch} defines them.
 */
public interface Claim {
    enum Arrangement {
        ROWS,
        /** The last axis is contiguous and starts at multiples of the alignment; the others have any strides. */
        LINES,
        /** Any strides, zero included. */
        STRIDED,
        /** As {@link #STRIDED}, and stored in the tensor's own type whatever the claim's is. */
        UNCONVERTED
    }

    /** A tensor that the kernel reads at run time. */
    record Input(Val tensor, Arrangement arrangement) {
        public Input(Val tensor, boolean inRows) {
            this(tensor, inRows ? Arrangement.ROWS : Arrangement.STRIDED);
        }
    }

    /**
     * Where everything lies. Take sizes from these views, not from the pattern's values.
     *
     * @param output in rows; the kernel may overwrite each row's padding up to the alignment
     * @param epilogue applied to each element before it is stored; its parameters are the element, then those of
     *     {@code others}, then those of {@code perChannel}
     * @param others in rows, and of the output's shape
     * @param sumsRead the dense {@link dev.onward.ir.Pointwise#rowSums} that give the epilogue's last two parameters
     * @param sumsWritten where those of the output belong
     */
    record Site(
            List<View> inputs,
            View output,
            ScalarFunction epilogue,
            List<View> others,
            List<float[]> perChannel,
            @Nullable View sumsRead,
            @Nullable View sumsWritten) {
        public Site(
                List<View> inputs, View output, ScalarFunction epilogue, List<View> others, List<float[]> perChannel) {
            this(inputs, output, epilogue, others, perChannel, null, null);
        }
    }

    /** The type in which the inputs, the epilogue's tensors and the output are all stored. */
    ElementType storage();

    /** Rows start at multiples of this many elements. Their padding holds arbitrary bits. */
    int alignment();

    /** The elements to leave unused after each row of a length, where rows that far apart would crowd the cache. */
    default int gapAfter(long length) {
        return 0;
    }

    /** The pattern's operands, less the constants that the claim packs for itself. */
    List<Input> inputs();

    /** Whether the kernel can apply this to its results. The identity is never asked about. */
    boolean accepts(ScalarFunction epilogue);

    /** Whether its epilogue may read other tensors. */
    default boolean readsOthers() {
        return true;
    }

    /** Whether the kernel can read and write row sums. */
    default boolean sumsRows() {
        return false;
    }

    /** Whether the output may take the memory of one of the epilogue's tensors, which keeps less in the cache. */
    default boolean overwritesOthers() {
        return false;
    }

    /** Packs the weights and returns the launcher, usable after {@link Unit#link}. */
    Launcher compile(Site site);
}
