package dev.onward.plan;

import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.HostValues;
import dev.onward.ir.Symbol;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The live values and symbols of one call. All its regions share them. */
final class Frame {
    private final Map<Val, Datum> values = new HashMap<>();
    private final HostValues host = new HostValues();

    HostValues host() {
        return host;
    }

    Datum get(Val value) {
        Datum datum = values.get(value);
        if (datum == null) {
            throw new IllegalStateException("a value of type " + value + " is not live");
        }
        return datum;
    }

    Datum.Array array(Val value) {
        return (Datum.Array) get(value);
    }

    /** Takes over a reference to a datum whose shape follows from symbols that are set already. */
    void put(Val value, Datum datum) {
        values.put(value, datum);
    }

    /** Takes over a reference, and sets each symbol of the value's shape to the size that it turned out to have. */
    void define(Val value, Datum datum) {
        if (value.type() instanceof Type.Array type) {
            List<Dim> shape = type.shape();
            if (!(datum instanceof Datum.Array array)
                    || array.type != type.element()
                    || array.shape.length != shape.size()) {
                throw new OnwardException("expected " + type + ", but found " + datum);
            }
            for (int axis = 0; axis < shape.size(); axis++) {
                if (shape.get(axis).asAtom() instanceof Symbol symbol) {
                    host.set(symbol, array.shape[axis]);
                }
            }
            // Kernels trust the type, so a host function that broke it must not get further.
            if (!Arrays.equals(host.evaluate(shape), array.shape)) {
                throw new OnwardException("expected " + type + ", but found " + datum);
            }
        }
        values.put(value, datum);
    }

    void drop(Val value) {
        Datum datum = values.remove(value);
        if (datum != null) {
            datum.release();
        }
    }
}
