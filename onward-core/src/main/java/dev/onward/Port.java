package dev.onward;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An input or output as the model's file declares it.
 *
 * @param optional whether {@link Value.None} may stand in its place
 * @param type the element type of a tensor or of a sequence's tensors, if it is declared
 * @param shape the shape of a tensor, if it is declared
 */
public record Port(
        String name,
        Kind kind,
        boolean optional,
        @Nullable ElementType type,
        @Nullable List<Size> shape) {
    public enum Kind {
        TENSOR,
        SEQUENCE,
        /** A dictionary, or a tree that holds some. */
        OTHER
    }

    /** A fixed size, or a free one with a name that may be empty. */
    public record Size(long value, String name) {
        public static Size fixed(long value) {
            return new Size(value, "");
        }

        public static Size free(String name) {
            return new Size(-1, name);
        }

        public boolean isFixed() {
            return value >= 0;
        }

        @Override
        public String toString() {
            return isFixed() ? Long.toString(value) : name.isEmpty() ? "?" : name;
        }
    }

    /** A required tensor, in whose shape a negative size is free. */
    public static Port tensor(String name, ElementType type, long... shape) {
        List<Size> sizes = Arrays.stream(shape)
                .mapToObj(size -> size < 0 ? Size.free("") : Size.fixed(size))
                .toList();
        return new Port(name, Kind.TENSOR, false, type, sizes);
    }

    /** What this takes, such as {@code float32[batch, 3, 224, 224]}. */
    public String description() {
        String element = type == null ? "tensor" : type.toString();
        return (optional ? "optional " : "")
                + switch (kind) {
                    case TENSOR -> element + (shape == null ? " of any shape" : shape.toString());
                    case SEQUENCE -> "sequence of " + element;
                    case OTHER -> "dictionary";
                };
    }

    @Override
    public String toString() {
        return name + ": " + description();
    }
}
