package dev.onward.plan;

import dev.onward.ElementType;
import dev.onward.ir.Type;

/** A type without its sizes, which is what compiled code is looked up by. */
sealed interface Structure {
    /** The type with a new symbol for each size. */
    Type type();

    record OfArray(ElementType element, int rank) implements Structure {
        @Override
        public Type type() {
            return Type.Array.ofRank(element, rank);
        }
    }

    record Exactly(Type type) implements Structure {}
}
