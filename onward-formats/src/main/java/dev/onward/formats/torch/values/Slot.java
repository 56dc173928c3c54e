package dev.onward.formats.torch.values;

/** A place that can change: a variable, an attribute, or the contents of a list, a dict or a tensor's storage. */
public final class Slot {
    private final Heap heap;
    final long birth;
    Object value;

    Slot(Heap heap, long birth, Object value) {
        this.heap = heap;
        this.birth = birth;
        this.value = value;
    }

    public Object get() {
        return value;
    }

    public void set(Object next) {
        heap.willChange(this);
        value = next;
    }
}
