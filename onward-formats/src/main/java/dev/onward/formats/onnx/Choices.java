package dev.onward.formats.onnx;

import dev.onward.OnwardException;
import java.util.List;
import java.util.stream.LongStream;

/** Attributes that name one of a set of options. */
final class Choices {
    private Choices() {}

    /** The constant whose name an attribute spells, in either case. */
    static <T extends Enum<T>> T of(NodeContext n, String attribute, T absent) {
        String value = n.string(attribute, absent.name());
        List<T> options = List.of(absent.getDeclaringClass().getEnumConstants());
        return options.stream()
                .filter(option -> option.name().equalsIgnoreCase(value))
                .findFirst()
                .orElseThrow(() -> unknown(attribute, options, value));
    }

    /** The option that a number stands for, counting from 0. */
    static <T> T numbered(String attribute, long value, List<T> options) {
        if (value < 0 || value >= options.size()) {
            throw unknown(attribute, LongStream.range(0, options.size()).boxed().toList(), value);
        }
        return options.get((int) value);
    }

    static OnwardException unknown(String attribute, Object options, Object found) {
        return new OnwardException(
                "expected one of " + options + " as the attribute '" + attribute + "', but found '" + found + "'");
    }

    /** Fails for a node that switches on any of these options. */
    static void refuse(NodeContext n, String... attributes) {
        for (String attribute : attributes) {
            if (n.flag(attribute, false)) {
                throw new OnwardException("the attribute '" + attribute + "' is supported only as 0");
            }
        }
    }

    /** Fails for a node that has any of these inputs. */
    static void refuseInputs(NodeContext n, int... positions) {
        for (int position : positions) {
            if (n.hasInput(position)) {
                throw new OnwardException("the optional input at position " + position + " is not supported");
            }
        }
    }
}
