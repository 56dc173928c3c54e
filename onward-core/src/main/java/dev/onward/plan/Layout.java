package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.backend.Claim;
import dev.onward.ir.Dim;
import dev.onward.ir.Val;
import dev.onward.kernel.View;
import java.util.List;

/**
 * A way to store a tensor, or a tuned kernel's demand for one.
 *
 * @param rowAxis the contiguous axis, or in a looser demand {@link #ANY} or {@link #LINES}
 */
record Layout(ElementType type, int rowAxis, int alignment) {
    static final int ANY = -1;
    static final int LINES = -2;

    static Layout dense(ElementType type, Val value) {
        return new Layout(type, value.rank() - 1, 1);
    }

    static Layout rows(Claim claim, int rowAxis) {
        return new Layout(claim.storage(), rowAxis, claim.alignment());
    }

    View allocate(List<Dim> shape) {
        return rowAxis == ANY
                ? View.dense(type, shape)
                : View.rows(type, shape, rowAxis == LINES ? shape.size() - 1 : rowAxis, alignment);
    }

    boolean isMetBy(View view) {
        return view.type() == type
                && switch (rowAxis) {
                    case ANY -> true;
                    case LINES ->
                        view.strides().getLast().is(1)
                                && view.offset().isMultipleOf(alignment)
                                && view.strides().stream()
                                        .limit(view.rank() - 1)
                                        .allMatch(stride -> stride.isMultipleOf(alignment));
                    default -> view.pitch(rowAxis, alignment) != null;
                };
    }

    /** Whether a kernel that fills each row up to the alignment stays inside a view that it shares with others. */
    boolean canWrite(View view) {
        return isMetBy(view) && view.shape().get(rowAxis).isMultipleOf(alignment);
    }
}
