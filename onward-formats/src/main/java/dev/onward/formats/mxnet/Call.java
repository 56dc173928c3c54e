package dev.onward.formats.mxnet;

import dev.onward.ElementType;
import dev.onward.formats.graphs.Operation;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Val;
import dev.onward.ops.Shapes;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A node with its inputs. Its attributes are Python's spellings of numbers, booleans and tuples. */
final class Call extends Operation {
    private final Map<String, String> attributes;

    Call(GraphBuilder g, List<@Nullable Val> inputs, Map<String, String> attributes) {
        super(g, inputs);
        this.attributes = attributes;
    }

    @Override
    public boolean has(String name) {
        return !string(name).equals("None");
    }

    @Override
    protected String string(String name) {
        return attributes.getOrDefault(name, "None").strip();
    }

    @Override
    protected double[] numbers(String name) {
        return parse(name, string(name));
    }

    /** A None inside a tuple becomes NaN. */
    static double[] parse(String name, String text) {
        try {
            return Stream.of(text.toLowerCase(Locale.ROOT).split("[\\s,()\\[\\]]+", -1))
                    .filter(word -> !word.isEmpty())
                    .mapToDouble(word -> switch (word) {
                        case "true" -> 1;
                        case "false" -> 0;
                        case "none", "nan" -> Double.NaN;
                        case "inf" -> Double.POSITIVE_INFINITY;
                        case "-inf" -> Double.NEGATIVE_INFINITY;
                        default -> Double.parseDouble(word.replaceFirst("l$", ""));
                    })
                    .toArray();
        } catch (NumberFormatException e) {
            throw unexpected(name, "numbers", text);
        }
    }

    ElementType type(ElementType absent) {
        String name = text("dtype", absent.toString());
        return ArrayFile.TYPES.stream()
                .filter(type -> type.toString().equals(name))
                .findFirst()
                .orElseThrow(() -> unexpected("dtype", "one of " + ArrayFile.TYPES, name));
    }

    /** The first input as a vector, unless the node names an axis. */
    Val flatUnlessAxis() {
        return has("axis") ? x() : Shapes.reshape(g(), x(), List.of(x().count()));
    }

    /** Whether an attribute is given as None, where that differs from its default. */
    boolean isNone(String name) {
        return attributes.containsKey(name) && !has(name);
    }
}
