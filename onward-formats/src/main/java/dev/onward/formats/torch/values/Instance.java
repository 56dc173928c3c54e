package dev.onward.formats.torch.values;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** An object of a script's class, such as a module. */
public final class Instance {
    private final String className;
    private final Slot identity;
    private final Map<String, Slot> attributes = new LinkedHashMap<>();

    public Instance(Heap heap, String className) {
        this.className = className;
        this.identity = heap.slot(className);
    }

    public String className() {
        return className;
    }

    /** A slot that is as old as this. */
    public Slot identity() {
        return identity;
    }

    public Map<String, Slot> attributes() {
        return Collections.unmodifiableMap(attributes);
    }

    public void set(Heap heap, String name, Object value) {
        attributes.computeIfAbsent(name, _ -> heap.slot(Special.UNSET)).set(value);
    }
}
