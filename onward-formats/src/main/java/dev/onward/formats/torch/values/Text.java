package dev.onward.formats.torch.values;

import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Dim;
import dev.onward.ir.Expr;
import dev.onward.ops.Indices;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A message with sizes in it, whose values only a call can tell. Its parts are strings and {@link Dim}s. */
public record Text(List<Object> parts) {
    /** A value as Python would print it, more or less. */
    public static Text of(Object value) {
        List<Object> parts = new ArrayList<>();
        add(parts, value, 0);
        return new Text(parts);
    }

    private static void add(List<Object> parts, Object value, int depth) {
        switch (value) {
            case Text text -> parts.addAll(text.parts);
            case Expr number when number.type() == I64 -> parts.add(Dim.of(number));
            case Items list
            when depth < 2 && list.isKnown() -> {
                parts.add("[");
                for (int i = 0; i < list.items().size(); i++) {
                    parts.add(i == 0 ? "" : ", ");
                    add(parts, list.items().get(i), depth + 1);
                }
                parts.add("]");
            }
            case Expr number -> parts.add(number.isLiteral() ? number.toString() : "?");
            case String text -> parts.add(text);
            default -> parts.add(Values.describe(value));
        }
    }

    public Text plus(Object value) {
        return new Text(Indices.join(parts, of(value).parts));
    }

    /** A plain string where nothing in this is unknown. */
    public Object simplified() {
        return parts.stream().allMatch(part -> !(part instanceof Dim size) || size.isConstant()) ? toString() : this;
    }

    @Override
    public String toString() {
        return parts.stream().map(Object::toString).collect(Collectors.joining());
    }
}
