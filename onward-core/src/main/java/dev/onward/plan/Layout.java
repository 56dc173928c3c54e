package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.backend.Claim;
import dev.onward.ir.Dim;
import dev.onward.ir.Val;
import dev.onward.kernel.View;
import dev.onward.ops.Indices;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A way to store a tensor, or a tuned kernel's demand for one.
 *
 * @param rowAxis the contiguous axis, or in a looser demand {@link #ANY} or {@link #LINES}
 * @param claim the kernel that asks for it, if that decides the gaps between new rows
 */
record Layout(
        ElementType type,
        int rowAxis,
        int alignment,
        @Nullable Claim claim) {
    static final int ANY = -1;
    static final int LINES = -2;

    Layout(ElementType type, int rowAxis, int alignment) {
        this(type, rowAxis, alignment, null);
    }

    /** This as a demand, which is the same whoever makes it. */
    Layout anonymous() {
        return new Layout(type, rowAxis, alignment);
    }

    static Layout dense(ElementType type, Val value) {
        return new Layout(type, value.rank() - 1, 1);
    }

    static Layout rows(Claim claim, int rowAxis) {
        return new Layout(claim.storage(), rowAxis, claim.alignment(), claim);
    }

    View allocate(List<Dim> shape) {
        if (rowAxis == ANY) {
            return View.dense(type, shape);
        }
        int axis = rowAxis == LINES ? shape.size() - 1 : rowAxis;
        Dim length = shape.get(axis);
        int gap = claim != null && length.isConstant() ? claim.gapAfter(length.value()) : 0;
        return View.rows(type, Indices.with(shape, axis, length.plus(gap)), axis, alignment)
                .narrow(axis, Dim.ZERO, length);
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
