package dev.onward.ir;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What is known of a value when the graph is built. */
public sealed interface Type {
    record Array(ElementType element, List<Dim> shape) implements Type {
        /** Far more than can hold data, since 31 axes of two are too many elements. Work on shapes is cubic in it. */
        public static final int MOST_AXES = 128;

        public Array {
            if (shape.size() > MOST_AXES) {
                throw new OnwardException(
                        "expected a tensor of at most " + MOST_AXES + " axes, but found " + shape.size());
            }
            shape = List.copyOf(shape);
        }

        /** An array of which only the rank is known. */
        public static Array ofRank(ElementType element, int rank) {
            return new Array(
                    element,
                    Stream.generate(() -> Symbol.size("?").dim()).limit(rank).toList());
        }

        @Override
        public String toString() {
            return element + shape.toString();
        }
    }

    /**
     * A list of tensors, whose length and shapes are known at run time.
     *
     * @param element null for a list that is certainly empty
     * @param rank the rank of every item, or {@link #MIXED}
     */
    record Sequence(@Nullable ElementType element, int rank) implements Type {
        public static final int MIXED = -1;
        public static final Sequence EMPTY = new Sequence(null, MIXED);

        /** The type that covers the items of both lists, or null if their element types differ. */
        public @Nullable Sequence join(Sequence other) {
            if (element == null || other.element == null) {
                return element == null ? other : this;
            }
            return element != other.element ? null : new Sequence(element, rank == other.rank ? rank : MIXED);
        }

        @Override
        public String toString() {
            return element == null ? "an empty sequence" : "a sequence of " + element;
        }
    }

    enum Other implements Type {
        /** An absent optional value. */
        NONE,
        /** A tree that only host code can read, such as a dictionary. */
        HOST,
        /** Any of the others. Whatever uses such a value is built late, once its structure is known. */
        UNKNOWN
    }
}
