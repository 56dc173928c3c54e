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

    private final String unit;

    @SuppressWarnings("ImmutableEnumChecker") // Each is a getter.
    private final ToLongFunction<Limits> value;

    Limit(String unit, ToLongFunction<Limits> value) {
        this.unit = unit;
        this.value = value;
    }

    /** @param what is too large if {@code found} is, such as {@code the archive}. It becomes text only then */
    public void require(Limits limits, long found, Object what) {
        long most = value.applyAsLong(limits);
        if (found > most) {
            throw new OnwardException(
                    what + " is past the limit '" + this + "': expected at most " + most + " " + unit + ", but found "
                            + (this == NESTING || this == NODES ? "more" : found));
        }
    }

    /** The name on the command line. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
