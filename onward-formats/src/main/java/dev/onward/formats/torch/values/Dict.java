package dev.onward.formats.torch.values;

import static dev.onward.ir.Scalar.I64;

import dev.onward.ir.Expr;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A dict whose keys are strings or literal numbers. */
public record Dict(Slot slot) {
    /** Equal only with the keys in the same order. */
    record Entries(List<Object> keys, Map<Object, Object> values) {}

    public Map<Object, Object> entries() {
        return Collections.unmodifiableMap(((Entries) slot.get()).values);
    }

    public void edit(Consumer<Map<Object, Object>> change) {
        Map<Object, Object> copy = new LinkedHashMap<>(entries());
        change.accept(copy);
        slot.set(new Entries(List.copyOf(copy.keySet()), copy));
    }

    /** A key as it is looked up. A number that is known only at run time is assumed. */
    public static Object key(Context context, Object key) {
        if (key instanceof Expr number) {
            return number.type().isFloat() && number.isLiteral() ? number : Expr.of(I64, context.pin(number.to(I64)));
        }
        return Values.as(String.class, key, "a string or a number as a key");
    }
}
