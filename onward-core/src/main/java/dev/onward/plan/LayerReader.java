package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.backend.Binding;
import dev.onward.backend.Launch;
import dev.onward.backend.Stream;
import dev.onward.ir.Cell;
import dev.onward.ir.Elements;
import dev.onward.ir.Sizes;
import dev.onward.ir.Stop;
import dev.onward.kernel.View;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.function.Supplier;

/** Runs a call's kernels one by one, and offers each output of a node as soon as it is written. */
final class LayerReader implements Observer {
    /** An output, and how many times a loop has yielded it before. */
    record Key(Layers.Output output, int repeat) {}

    interface Listener {
        void restart();

        /** Until this returns, {@code read} copies the tensor from the device, in the type that it is stored in. */
        void yielded(Key key, Provenance.Part part, Supplier<Tensor> read);
    }

    private final Layers layers;
    private final Listener listener;
    private final Map<Layers.Output, Integer> counts = new HashMap<>();

    LayerReader(Layers layers, Listener listener) {
        this.layers = layers;
        this.listener = listener;
    }

    @Override
    public void restart() {
        counts.clear();
        listener.restart();
    }

    @Override
    public void launch(Segment segment, SortedMap<Integer, Launch> launches, Binding binding, Stream stream) {
        Set<View> seen = new HashSet<>();
        int done = 0;
        for (Provenance.Part part : segment.parts()) {
            launches.subMap(done, part.end()).values().forEach(Launch::run);
            done = part.end();
            for (View view : part.outputs()) {
                for (Layers.Output output : seen.add(view) ? layers.at(view) : List.<Layers.Output>of()) {
                    Key key = new Key(output, counts.merge(output, 1, Integer::sum) - 1);
                    listener.yielded(key, part, () -> read(view, binding, stream));
                }
            }
            Stop.check();
        }
        launches.tailMap(done).values().forEach(Launch::run);
    }

    private static Tensor read(View view, Binding binding, Stream stream) {
        ElementType type = view.type();
        long[] shape = view.shape().stream().mapToLong(binding::size).toArray();
        long[] strides = view.strides().stream().mapToLong(binding::size).toArray();
        int count = Sizes.count(shape);
        MemorySegment dense = Elements.allocate(type, count);
        if (count > 0) {
            Binding.Extent extent = binding.extent(view);
            MemorySegment buffer = Elements.allocate(type, (extent.end() - extent.start()) / type.bytes());
            stream.download(extent.start(), buffer);
            Cell cell = Cell.of(type);
            long[] index = new long[shape.length];
            long position = binding.size(view.offset());
            for (int i = 0; i < count; i++) {
                cell.write(dense, i, cell.read(buffer, position));
                position += advance(index, shape, strides);
            }
        }
        return Tensor.wrap(type, dense, shape);
    }

    /** Steps an index in row-major order, and returns how far that moves in the buffer. */
    private static long advance(long[] index, long[] shape, long[] strides) {
        long moved = 0;
        for (int axis = shape.length - 1; axis >= 0; axis--) {
            if (++index[axis] < shape[axis]) {
                return moved + strides[axis];
            }
            moved -= (shape[axis] - 1) * strides[axis];
            index[axis] = 0;
        }
        return moved;
    }
}
