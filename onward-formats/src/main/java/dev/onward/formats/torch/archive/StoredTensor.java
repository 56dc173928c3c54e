package dev.onward.formats.torch.archive;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.Tensor;
import dev.onward.ir.Dim;
import dev.onward.ir.Elements;
import dev.onward.ir.Sizes;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** A strided view of a storage in the file. It becomes a dense constant, which is copied only if it is not one. */
public record StoredTensor(Pickled.Storage storage, long offset, List<Long> sizes, List<Long> strides)
        implements Pickled {
    private static final int HIGHEST_RANK = 64;

    public StoredTensor {
        if (sizes.size() != strides.size() || sizes.size() > HIGHEST_RANK) {
            throw new OnwardException("expected a stride for each of at most " + HIGHEST_RANK + " sizes, but found "
                    + strides.size() + " for " + sizes.size());
        }
        double farthest = offset;
        for (int axis = 0; axis < sizes.size(); axis++) {
            farthest += strides.get(axis) < 0 ? Double.POSITIVE_INFINITY : (sizes.get(axis) - 1.0) * strides.get(axis);
        }
        long capacity = storage.bytes().byteSize() / storage.dtype().type().bytes();
        if (Sizes.count(shape(sizes)) > 0 && (offset < 0 || farthest >= capacity)) {
            throw new OnwardException("a tensor of sizes " + sizes + ", strides " + strides + " and offset " + offset
                    + " does not fit in its storage of " + capacity + " elements");
        }
    }

    private static long[] shape(List<Long> sizes) {
        return sizes.stream().mapToLong(Long::longValue).toArray();
    }

    public ElementType type() {
        return storage.dtype().type();
    }

    public long count() {
        return Sizes.count(shape(sizes));
    }

    public Val constant() {
        return Val.deferred(new Type.Array(type(), Dim.list(shape(sizes))), this::dense);
    }

    private Tensor dense() {
        long[] shape = shape(sizes);
        long count = count();
        int bytes = type().bytes();
        int outer = shape.length;
        long run = 1;
        while (outer > 0 && (shape[outer - 1] == 1 || strides.get(outer - 1) == run)) {
            run *= shape[--outer];
        }
        if (outer == 0 || count == 0) {
            return Tensor.wrap(type(), storage.bytes().asSlice(count == 0 ? 0 : offset * bytes, count * bytes), shape);
        }
        MemorySegment target = Elements.allocate(type(), count);
        long[] index = new long[outer];
        long[] steps = shape(strides);
        long source = offset;
        for (long done = 0; done < count; done += run) {
            MemorySegment.copy(storage.bytes(), source * bytes, target, done * bytes, run * bytes);
            for (int axis = outer - 1; axis >= 0; axis--) {
                source += steps[axis];
                if (++index[axis] < shape[axis]) {
                    break;
                }
                source -= steps[axis] * shape[axis];
                index[axis] = 0;
            }
        }
        return Tensor.wrap(type(), target, shape);
    }
}
