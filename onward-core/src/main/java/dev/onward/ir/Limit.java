package dev.onward.ir;

import dev.onward.Limits;
import dev.onward.OnwardException;
import java.util.Locale;
import java.util.function.ToLongFunction;

/** One of the {@link Limits} on a size, and how whatever is past it is refused. */
public enum Limit {
    TENSOR("bytes in a tensor", Limits::tensorBytes),
    MEMORY("bytes of memory", limits -> limits.memoryBytes().orElse(Long.MAX_VALUE)),
    NESTING("levels of nesting", Limits::nesting),
    NODES("nodes", Limits::nodes),
    UNPACKED("unpacked bytes", Limits::unpackedBytes),
    PIXELS("pixels", Limits::imagePixels);

    /** Ends the whole build of a graph, where another error would fail only the arm of a branch that it is in. */
    public static final class Runaway extends OnwardException {
        private static final long serialVersionUID = 1;

        private Runaway(String message) {
            super(message);
        }
    }

    private final String unit;

    @SuppressWarnings("ImmutableEnumChecker") // Each is a getter.
    private final ToLongFunction<Limits> value;

    Limit(String unit, ToLongFunction<Limits> value) {
        this.unit = unit;
        this.value = value;
    }

    /** Refuses {@code what}, such as {@code the archive}, if it is past this limit. It becomes text only then. */
    public void require(Limits limits, long found, Object what) {
        require(limits, found, what, 1, unit);
    }

    /** For parts that are smaller than the limit's unit, such as the tokens of a node, and may be so many times more. */
    public void require(Limits limits, long found, Object what, int factor, String parts) {
        long most = Math.multiplyExact(value.applyAsLong(limits), factor);
        if (found > most) {
            String message =
                    what + " is past the limit '" + this + "': expected at most " + most + " " + parts + ", but found ";
            // Counting ends at the limit.
            throw this == NESTING || this == NODES
                    ? new Runaway(message + "more")
                    : new OnwardException(message + found);
        }
    }

    /** The name on the command line. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
