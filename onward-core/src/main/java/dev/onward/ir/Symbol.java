package dev.onward.ir;

import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * An unknown, compared by identity. A host symbol has its value before a kernel starts; a local one is a loop index
 * or a variable inside a kernel.
 */
public final class Symbol implements Atom {
    private static final AtomicLong SERIALS = new AtomicLong();

    private final long serial = SERIALS.getAndIncrement();
    private final String name;
    private final boolean host;
    private final Range range;
    private final @Nullable Dim extent;

    private Symbol(String name, boolean host, Range range, @Nullable Dim extent) {
        this.name = name;
        this.host = host;
        this.range = range;
        this.extent = extent;
    }

    /** The length of an axis or a list. */
    public static Symbol size(String name) {
        return new Symbol(name, true, new Range(0, Sizes.LIMIT), null);
    }

    /** Any 64 bits known to the host. */
    public static Symbol hostValue(String name) {
        return new Symbol(name, true, Range.ALL, null);
    }

    /** A loop index that runs from 0 to below {@code extent}. */
    public static Symbol index(Dim extent) {
        return new Symbol("i", false, Range.below(extent), extent.isHost() ? extent : null);
    }

    public static Symbol variable() {
        return new Symbol("v", false, Range.ALL, null);
    }

    /** Symbols made later have greater serials. */
    public long serial() {
        return serial;
    }

    public boolean isHost() {
        return host;
    }

    @Override
    public Range range() {
        return range;
    }

    @Override
    public @Nullable Dim extent() {
        return extent;
    }

    public Dim dim() {
        return Dim.of(this);
    }

    @Override
    public String toString() {
        return host ? name : name + serial;
    }
}
