package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.backend.HostBytes;
import dev.onward.backend.Probe;
import dev.onward.backend.Stream;
import dev.onward.backend.Stretches;
import dev.onward.ir.Elements;
import dev.onward.ir.Sizes;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Moves values between host and device during one call. Strings go there as handles, equal where the strings are and
 * 0 for the empty one, so every operator that only moves or compares elements works on them unchanged.
 */
final class Transfers {
    /** A tensor of this size takes little longer to fetch than one of its elements. */
    private static final int LARGEST_FETCHED_BYTES = 1 << 16;

    private final Stream stream;
    private final ChunkPool pool;
    private final List<String> strings = new ArrayList<>(List.of(""));
    private final Map<String, Integer> handles = new HashMap<>();

    Transfers(Stream stream, ChunkPool pool) {
        this.stream = stream;
        this.pool = pool;
    }

    Datum upload(Value value) {
        if (value instanceof Tensor tensor) {
            return upload(tensor);
        }
        if (value instanceof Value.Sequence(List<Value> items) && items.stream().allMatch(Tensor.class::isInstance)) {
            Datum.Items list = new Datum.Items();
            items.forEach(item -> list.arrays.add(upload((Tensor) item)));
            return list;
        }
        return new Datum.Host(value);
    }

    private Datum.Array upload(Tensor tensor) {
        HostBytes data = new HostBytes(
                tensor.type() == ElementType.STRING
                        ? List.of(MemorySegment.ofArray(
                                tensor.strings().stream().mapToInt(this::handle).toArray()))
                        : tensor.parts());
        Chunk chunk = pool.take(data.size());
        Stretches needed = tensor.rowsRead()
                .filter(_ -> tensor.count() > 0)
                .map(rows -> Stretches.ofRows(rows, data.size() / tensor.size(0)))
                .orElse(Stretches.ALL);
        stream.upload(data, needed, chunk.address);
        return new Datum.Array(chunk, tensor.type(), tensor.shape(), tensor);
    }

    private int handle(String string) {
        return string.isEmpty()
                ? 0
                : handles.computeIfAbsent(string, _ -> {
                    strings.add(string);
                    return strings.size() - 1;
                });
    }

    /** A copy that shares no memory with anything else. */
    Value download(Datum datum) {
        return switch (datum) {
            case Datum.Array array -> download(array);
            case Datum.Items list ->
                new Value.Sequence(
                        list.arrays.stream().<Value>map(this::download).toList());
            case Datum.Host(Value value) -> value;
        };
    }

    private Tensor download(Datum.Array array) {
        Probe.before(Probe.HEAP_ALLOCATION);
        MemorySegment data = Elements.allocate(array.type, Sizes.count(array.shape));
        stream.download(array.chunk.address, data);
        if (array.type != ElementType.STRING) {
            return Tensor.wrap(array.type, data, array.shape);
        }
        int[] found = data.toArray(ValueLayout.JAVA_INT);
        return Tensor.of(Arrays.stream(found).mapToObj(strings::get).toList(), array.shape);
    }

    /** The value on the host, without waiting for the device if it is there already. */
    Value peek(Datum datum) {
        Tensor known = datum instanceof Datum.Array array ? array.host : null;
        return known != null ? known : download(datum);
    }

    /** The bits of one element, or 0 outside the tensor. A small tensor stays on the host for the next. */
    long element(Datum.Array array, long[] index) {
        long position = 0;
        for (int axis = 0; axis < index.length; axis++) {
            if (index[axis] < 0 || index[axis] >= array.shape[axis]) {
                return 0;
            }
            position = position * array.shape[axis] + index[axis];
        }
        if (array.type == ElementType.STRING || (array.host == null && array.bytes() > LARGEST_FETCHED_BYTES)) {
            MemorySegment cell = Elements.allocate(array.type, 1);
            stream.download(array.chunk.address + position * array.type.bytes(), cell);
            return Elements.read(array.type, cell, 0);
        }
        Tensor whole = (Tensor) peek(array);
        array.host = whole;
        return Elements.read(array.type, whole.data(), position);
    }

    /** A copy on the device. */
    Datum.Array duplicate(Datum.Array array) {
        Chunk chunk = pool.take(array.bytes());
        stream.spread(array.chunk.address, chunk.address, array.bytes(), 1, array.bytes());
        return new Datum.Array(chunk, array.type, array.shape, null);
    }
}
