package dev.onward.plan;

import dev.onward.OnwardException;
import dev.onward.backend.Stream;
import dev.onward.ir.Expr;
import dev.onward.ir.HostValues;
import dev.onward.ir.Op;
import dev.onward.ir.Sizes;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Runs the operations on lists. Items are shared between lists, and only joining copies them. */
record ListSteps(Stream stream, ChunkPool pool, HostValues host) {
    /** Leaves the inputs' references with the caller. A list that has no other holder is changed in place. */
    List<Datum> run(Op.OnList op, List<Datum> inputs) {
        return switch (op) {
            case Op.ListOf _ -> {
                Datum.Items list = new Datum.Items();
                inputs.forEach(item -> list.arrays.add(array(item).retain()));
                yield List.of(list);
            }
            case Op.ListLength length -> {
                host.set(length.length(), arrays(inputs).size());
                yield List.of();
            }
            case Op.ListAt(Expr position) ->
                List.of(arrays(inputs)
                        .get(position(position, arrays(inputs), 0))
                        .retain());
            case Op.ListInsert(Expr position) -> {
                int at = position == null ? arrays(inputs).size() : position(position, arrays(inputs), 1);
                Datum.Array item = array(inputs.get(1));
                Datum.Items list = writable(inputs);
                if (!list.arrays.isEmpty() && list.arrays.getFirst().type != item.type) {
                    throw new OnwardException(
                            "expected an item of " + list.arrays.getFirst().type + ", but found " + item);
                }
                list.arrays.add(at, item.retain());
                yield List.of(list);
            }
            case Op.ListErase(Expr position) -> {
                int at = position(position, arrays(inputs), 0);
                Datum.Items list = writable(inputs);
                list.arrays.remove(at).release();
                yield List.of(list);
            }
            case Op.ListJoin join -> List.of(join(join, arrays(inputs)));
        };
    }

    private static Datum.Array array(Datum datum) {
        if (datum instanceof Datum.Array array) {
            return array;
        }
        throw new OnwardException(
                "expected a tensor, but found " + datum.structure().type());
    }

    private static List<Datum.Array> arrays(List<Datum> inputs) {
        if (inputs.getFirst() instanceof Datum.Items list) {
            return list.arrays;
        }
        throw new OnwardException("expected a sequence, but found "
                + inputs.getFirst().structure().type());
    }

    private static Datum.Items writable(List<Datum> inputs) {
        if (inputs.getFirst() instanceof Datum.Items list && !list.isShared()) {
            return list.retain();
        }
        Datum.Items copy = new Datum.Items();
        arrays(inputs).forEach(item -> copy.arrays.add(item.retain()));
        return copy;
    }

    private int position(Expr position, List<Datum.Array> items, int pastTheEnd) {
        long at = host.evaluate(position);
        if (at < -items.size() || at >= items.size() + pastTheEnd) {
            throw new OnwardException("the position " + at + " is outside a sequence of " + items.size() + " items");
        }
        return (int) (at < 0 ? at + items.size() : at);
    }

    private Datum.Array join(Op.ListJoin join, List<Datum.Array> items) {
        if (items.isEmpty()) {
            Type.Array type = join.whenEmpty();
            if (type == null) {
                throw new OnwardException(Op.ListJoin.EMPTY);
            }
            return new Datum.Array(pool.take(0), type.element(), host.evaluate(type.shape()), null);
        }
        Datum.Array first = items.getFirst();
        int axis = Val.axis(join.axis(), first.shape.length + (join.stack() ? 1 : 0));
        int rest = join.stack() ? axis : axis + 1;
        long total = 0;
        for (Datum.Array item : items) {
            int rank = item.shape.length;
            if (rank != first.shape.length
                    || !Arrays.equals(item.shape, 0, axis, first.shape, 0, axis)
                    || !Arrays.equals(item.shape, rest, rank, first.shape, rest, rank)) {
                throw new OnwardException("cannot join " + first + " and " + item + " along axis " + axis);
            }
            total += join.stack() ? 1 : item.shape[axis];
        }
        List<Long> sizes = new ArrayList<>(Arrays.stream(first.shape).boxed().toList());
        sizes.subList(axis, rest).clear();
        sizes.add(axis, total);
        long[] shape = sizes.stream().mapToLong(Long::longValue).toArray();
        long bytes = (long) Sizes.count(shape) * first.type.bytes();
        Chunk chunk = pool.take(bytes);
        long rows = bytes == 0 ? 0 : Sizes.count(Arrays.copyOf(shape, axis));
        long target = chunk.address;
        for (Datum.Array item : items) {
            if (item.bytes() > 0) {
                stream.spread(item.chunk.address, target, item.bytes() / rows, rows, bytes / rows);
                target += item.bytes() / rows;
            }
        }
        return new Datum.Array(chunk, first.type, shape, null);
    }
}
