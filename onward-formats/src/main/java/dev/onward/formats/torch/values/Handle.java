package dev.onward.formats.torch.values;

import dev.onward.ElementType;
import dev.onward.OnwardException;
import dev.onward.ir.Dim;
import dev.onward.ir.GraphBuilder;
import dev.onward.ir.Type;
import dev.onward.ir.Val;
import dev.onward.ops.Broadcast;
import dev.onward.ops.Elementwise;
import dev.onward.ops.Quantiser;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A tensor: a storage, and a chain of views onto it. A write makes a new value of the whole storage, which every other
 * handle on it then reads. The strides are those that PyTorch would have, and decide only whether a reshape copies.
 */
public final class Handle {
    /** A quantised tensor holds the floats that its codes stand for, and this tells the codes. */
    public record Coding(ElementType type, Quantiser quantiser) {}

    private final Slot storage;
    private final Set<Slot> possibleAliases;
    private final @Nullable Handle parent;
    private final @Nullable View view;
    private final Type.Array type;
    private final List<Dim> strides;
    private @Nullable Coding coding;

    private @Nullable Object readFrom;
    private @Nullable GraphBuilder readIn;
    private Val lastRead;

    private Handle(
            Slot storage,
            Set<Slot> aliases,
            @Nullable Handle parent,
            @Nullable View view,
            Val value,
            List<Dim> strides) {
        this.storage = storage;
        this.possibleAliases = aliases;
        this.parent = parent;
        this.view = view;
        this.type = value.array();
        this.strides = strides;
        this.lastRead = value;
    }

    static Handle fresh(Context context, Val value) {
        return new Handle(context.heap().slot(value), new HashSet<>(), null, null, value, Strides.dense(value.shape()));
    }

    /** Another handle on the same storage, whose strides follow from the view's shape. */
    public Handle view(Context context, View through, UnaryOperator<List<Dim>> viewStrides) {
        Val value = through.read(context.g(), read(context));
        Handle handle = new Handle(storage, possibleAliases, this, through, value, viewStrides.apply(value.shape()));
        handle.readFrom = storage.get();
        handle.readIn = context.g();
        return handle.coded(coding);
    }

    /** Marks a handle that has just been made as quantised. */
    public Handle coded(@Nullable Coding codes) {
        coding = codes;
        return this;
    }

    public @Nullable Coding coding() {
        return coding;
    }

    public Type.Array type() {
        return type;
    }

    public List<Dim> strides() {
        return strides;
    }

    public Slot storage() {
        return storage;
    }

    /** Notes that this shares memory with another tensor on some paths. A write to either then spoils the other. */
    public void mayAlias(Handle other) {
        if (other.storage != storage) {
            possibleAliases.add(other.storage);
            possibleAliases.addAll(other.possibleAliases);
            possibleAliases.remove(storage);
            other.possibleAliases.add(storage);
        }
    }

    public Val read(Context context) {
        if (!(storage.get() instanceof Val whole)) {
            throw new OnwardException(
                    "cannot tell whether an in-place write has changed this tensor: "
                            + "it shares memory with the written one on some paths of a run-time branch or loop, and not on others");
        }
        if (parent == null || view == null) {
            return whole;
        }
        if (!whole.equals(readFrom) || readIn == null || !context.sees(readIn)) {
            lastRead = view.read(context.g(), parent.read(context));
            readFrom = whole;
            readIn = context.g();
        }
        return lastRead;
    }

    /** Replaces the elements by a value that converts and broadcasts to them. */
    public void write(Context context, Val value) {
        GraphBuilder g = context.g();
        Val converted = Elementwise.cast(g, value, type.element());
        Broadcast.require(g, converted, type.shape());
        store(
                context,
                converted.shape().equals(type.shape())
                        ? converted
                        : g.map(type.element(), type.shape(), index -> Broadcast.at(converted, index, type.shape())));
        possibleAliases.forEach(alias -> alias.set(Special.STALE));
    }

    private void store(Context context, Val value) {
        if (parent == null || view == null) {
            storage.set(value);
        } else {
            parent.store(context, view.write(context.g(), parent.read(context), value));
        }
    }
}
