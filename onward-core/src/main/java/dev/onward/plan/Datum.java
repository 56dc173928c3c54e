package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.Tensor;
import dev.onward.Value;
import dev.onward.ir.Sizes;
import dev.onward.ir.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A value while a plan runs. Whoever holds one holds a reference, and releases it. */
sealed interface Datum {
    default Datum retain() {
        return this;
    }

    default void release() {}

    /** What a graph can be built for: everything but the sizes. */
    Structure structure();

    /** A dense row-major tensor on the device. */
    final class Array implements Datum {
        final Chunk chunk;
        final ElementType type;
        final long[] shape;
        /** The same elements on the host, where they came from there or have been fetched. */
        volatile @Nullable Tensor host;

        Array(Chunk chunk, ElementType type, long[] shape, @Nullable Tensor host) {
            this.chunk = chunk;
            this.type = type;
            this.shape = shape;
            this.host = host;
        }

        long bytes() {
            return (long) Sizes.count(shape) * type.bytes();
        }

        @Override
        public Array retain() {
            chunk.retain();
            return this;
        }

        @Override
        public void release() {
            chunk.release();
        }

        @Override
        public Structure structure() {
            return new Structure.OfArray(type, shape.length);
        }

        @Override
        public String toString() {
            return type + Arrays.toString(shape);
        }
    }

    /** A list. It is changed in place only by its sole holder. */
    final class Items implements Datum {
        final List<Array> arrays = new ArrayList<>();
        private int references = 1;

        boolean isShared() {
            return references > 1;
        }

        @Override
        public Items retain() {
            references++;
            return this;
        }

        @Override
        public void release() {
            if (--references == 0) {
                arrays.forEach(Array::release);
            }
        }

        @Override
        public Structure structure() {
            if (arrays.isEmpty()) {
                return new Structure.Exactly(Type.Sequence.EMPTY);
            }
            Array first = arrays.getFirst();
            boolean oneRank = arrays.stream().allMatch(array -> array.shape.length == first.shape.length);
            return new Structure.Exactly(
                    new Type.Sequence(first.type, oneRank ? first.shape.length : Type.Sequence.MIXED));
        }
    }

    /** What never goes to a device: an absent value, or a tree with dictionaries. */
    record Host(Value value) implements Datum {
        @Override
        public Structure structure() {
            return new Structure.Exactly(value instanceof Value.None ? Type.Other.NONE : Type.Other.HOST);
        }
    }
}
