package dev.onward.formats.torch.values;

import dev.onward.ir.Dim;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The strides that PyTorch gives to tensors, in elements. */
public final class Strides {
    private Strides() {}

    public static List<Dim> dense(List<Dim> shape) {
        return IntStream.range(0, shape.size())
                .mapToObj(axis -> Dim.product(Indices.from(shape, axis + 1)))
                .toList();
    }

    public static boolean isDense(Handle tensor) {
        List<Dim> shape = tensor.type().shape();
        List<Dim> dense = dense(shape);
        return IntStream.range(0, shape.size())
                .allMatch(axis -> shape.get(axis).is(1)
                        || dense.get(axis).equals(tensor.strides().get(axis)));
    }

    /** The strides of a view of another shape, or null where a new axis would span a gap and so needs a copy. */
    public static @Nullable List<Dim> reshaped(Handle tensor, List<Dim> shape) {
        if (isDense(tensor)) {
            return dense(shape);
        }
        List<Dim> old = tensor.type().shape();
        List<Dim> strides = new ArrayList<>(Collections.nCopies(shape.size(), Dim.ONE));
        int next = shape.size() - 1;
        for (int axis = old.size() - 1; axis >= 0; ) {
            Dim step = Dim.ONE;
            Dim run = Dim.ONE;
            for (;
                    axis >= 0
                            && (run.is(1)
                                    || old.get(axis).is(1)
                                    || tensor.strides().get(axis).equals(step.times(run)));
                    axis--) {
                step = run.is(1) ? tensor.strides().get(axis) : step;
                run = run.times(old.get(axis));
            }
            for (Dim covered = Dim.ONE; !covered.equals(run); next--) {
                if (next < 0) {
                    return null;
                }
                strides.set(next, step.times(covered));
                covered = covered.times(shape.get(next));
            }
        }
        return strides;
    }
}
